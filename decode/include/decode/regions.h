/*
 * A thread's local stack and region stack, as the inspector finds them in memory. Every field has
 * a fixed width and is in the target's byte order. A site is the address of a NUL-terminated
 * string, "function (file.c:line)", in written memory.
 *
 * The stack is a row of arenas, oldest first. The one that holds `cursor` is in use up to there;
 * those before it are in use up to their `top`. Objects lie end to end, apart from alignment
 * padding and, in checking mode, the poison of ended regions. An address never equals an arena's
 * end, so it names one arena, and (arena, address) orders locals by age.
 *
 * One store publishes each change: `cursor` an object or a change of arena, `depth` a begin or an
 * end, `ended_count` an entry of the history, and `kind` a fault. An end lowers `cursor` before
 * `depth`, so in between the innermost region is open and empty.
 */
#ifndef DECODE_REGIONS_H
#define DECODE_REGIONS_H

#include <assert.h>
#include <stdint.h>

enum {
    DECODE_MAX_ARENAS = 16,
    DECODE_MAX_SITE_BYTES = 256, /* with the NUL */
};

/* An arena keeps its addresses for as long as the thread lives, even when its pages are gone. */
struct decode_arena {
    uint64_t base; /* 0 if never needed */
    uint64_t size;
    uint64_t top;
    uint64_t resident; /* bytes from `base` that have memory behind them */
};

/* An open region. It owns the locals from `mark` up to the next region's mark or the cursor. */
struct decode_region {
    uint64_t mark;
    uint64_t site;
    uint64_t serial; /* counts the thread's regions from 1 */
};

/* An ended region that held something, from `start` up to `end`, perhaps in a later arena. */
struct decode_ended_region {
    uint64_t start;
    uint64_t end;
    uint64_t site;
    uint64_t end_site;
};

enum decode_region_fault_kind {
    DECODE_REGION_FAULT_NONE,
    DECODE_REGION_FAULT_OUT_OF_ORDER,  /* `other_site` began an inner region that was still open */
    DECODE_REGION_FAULT_ENDED_TWICE,   /* the region was no longer open */
    DECODE_REGION_FAULT_WRONG_THREAD,  /* another thread began it */
    DECODE_REGION_FAULT_NOT_OPEN,      /* an end or an exclave with no region at all */
    DECODE_REGION_FAULT_NEVER_ENDED,   /* it was open when the thread detached */
    DECODE_REGION_FAULT_HEAP_ESCAPE,   /* one of its locals was stored in the heap */
    DECODE_REGION_FAULT_OUTER_ESCAPE,  /* or in a local of the older region from `other_site` */
    DECODE_REGION_FAULT_THREAD_ESCAPE, /* or in a local of another thread */
    DECODE_REGION_FAULT_DANGLING,      /* a store used one of its locals after its end */
};

/* The thread's first misuse of regions, which may leave no other trace. Unknown parts are 0. */
struct decode_region_fault {
    uint64_t kind;
    uint64_t site;        /* where the misuse happened */
    uint64_t region_site; /* where the misused region began */
    uint64_t other_site;
    uint64_t slot;  /* for a store: the address written */
    uint64_t value; /* and the local concerned */
};

struct decode_locals {
    uint64_t cursor;  /* 0 until the first arena exists */
    uint64_t regions; /* struct decode_region[depth], outermost first */
    uint64_t ended;   /* a ring of struct decode_ended_region; entry n is at n & ended_mask */
    uint64_t ended_count;
    uint64_t last_serial;
    uint32_t depth;
    uint32_t ended_mask;
    uint32_t checking;
    uint32_t padding;
    uint64_t ended_bytes; /* all that ended regions held */
    uint64_t high_water;  /* the most bytes in use at the end of any region */
    uint64_t fault_count;
    struct decode_region_fault fault;
    struct decode_arena arenas[DECODE_MAX_ARENAS];
};

static_assert(sizeof(struct decode_locals) == 640, "the layout is the same on every machine");

#endif
