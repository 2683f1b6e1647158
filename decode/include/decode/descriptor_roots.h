/* What keeps a libhrt heap's objects alive, and the threads that change it. */
#ifndef DECODE_DESCRIPTOR_ROOTS_H
#define DECODE_DESCRIPTOR_ROOTS_H

#include <decode/descriptor_cell.h>

/* Named slots outside the heap: `count` of them, or as many as lie below the pointer at `end`. */
struct decode_root {
    decode_cell slots; /* stored last and cleared first; 0 in an unused record */
    decode_cell name;
    decode_cell count;
    decode_cell end; /* 0, or the address of a pointer just past the last slot in use */
    uint32_t scheme;
    uint32_t padding;
};

/* A pinned object neither moves nor dies. The table is a hash table, so records may be unused. */
struct decode_pin {
    decode_cell object; /* 0 in an unused record */
    decode_cell count;
    decode_cell site; /* the return address of the first call that pinned it */
};

struct decode_finalizer {
    decode_cell object;
    decode_cell function;
    decode_cell data;
    decode_cell external_bytes; /* what the object holds outside the heap */
    decode_cell immediate;      /* not 0 if it runs within the collection and is never queued */
};

enum {
    DECODE_SHADOW_SCHEME_SHIFT = 56
};

/*
 * An entry of a shadow stack. The top byte of `origin` is the value's scheme. The rest is the
 * canonical frame address, as DWARF defines it, of the native frame that pushed the entry.
 */
struct decode_shadow_entry {
    decode_cell value;
    uint64_t origin;
};

/*
 * A slot of an old object that may refer to a young one. The barrier adds the entry before it
 * stores, and adds none if the slot already refers to a young object. So an entry may be stale or
 * repeated, and may be in the set of another mutator than the one that stored last.
 */
struct decode_remembered {
    decode_cell slot;
    uint32_t scheme;
    uint32_t padding;
};

enum decode_mutator_state {
    DECODE_MUTATOR_RUNNING,
    DECODE_MUTATOR_STOPPED,  /* at a safepoint, perhaps collecting or taking a snapshot */
    DECODE_MUTATOR_ASIDE,    /* in a blocking call, away from the heap */
    DECODE_MUTATOR_DETACHED, /* no thread has it; only `remembered` still counts */
};

/*
 * To open a run, a mutator brings the last one's `used` up to date, clears `run`,
 * and sets `cursor` and then `run`. To allocate, it writes the header and then moves
 * `cursor`.
 */
struct decode_mutator {
    decode_cell cursor;
    decode_cell limit;              /* 0 when the next allocation must take the slow path */
    decode_cell shadow_top;         /* just past the newest struct decode_shadow_entry */
    decode_cell shadow_base;        /* the oldest */
    decode_cell run;                /* the address of the open struct decode_run, or 0 */
    decode_cell next;               /* the next mutator, or 0 */
    decode_cell state;              /* enum decode_mutator_state */
    decode_cell thread_id;          /* as the thread's own gettid() gives it */
    decode_cell locals;             /* its struct decode_locals */
    decode_cell cursor_may_lag;     /* not 0 once the thread has kept the cursor in a register */
    struct decode_table remembered; /* struct decode_remembered */
};

static_assert(sizeof(struct decode_root) == 40, "the layout is the same on every machine");
static_assert(sizeof(struct decode_shadow_entry) == 16, "the layout is the same on every machine");
static_assert(sizeof(struct decode_mutator) == 96, "the layout is the same on every machine");

#endif
