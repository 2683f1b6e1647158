/* An open heap, as back ends fill it in and analyses read it. */
#ifndef CORE_MODEL_H
#define CORE_MODEL_H

#include "index.h"

#include <heap/summary.h>
#include <support/string_pool.h>

/* Kept small and nameless: there may be a million, and few are ever shown. */
struct root {
    heap_addr slot;   /* 0 for a register */
    heap_addr target; /* untagged; 0 if the root holds no reference */
    uint64_t raw;
    uint64_t detail[2]; /* the back end's own, for describe_root */
    pid_t thread;
    enum heap_root_kind kind;
    bool is_conservative;
};

/* Holds `data` while it is itself alive and so is each of its keys. Scans report none of them. */
struct ephemeron {
    heap_addr object;
    heap_addr data;
    size_t first_key; /* in heap->ephemeron_keys */
    size_t key_count;
};

struct external {
    heap_id holder;
    uint64_t buffer; /* the same for every holder of one buffer */
    uint64_t bytes;
};

/* A word that should have been a header, and what was passed over to find the next object. */
struct damage {
    heap_addr address;
    uint64_t raw;
    heap_addr object;   /* whose header it would be */
    heap_addr previous; /* the object that ends here, or 0 */
    uint64_t skipped_bytes;
    const char *reason; /* "its size runs past the end of the pool" */
};

struct edge {
    heap_id from;
    heap_id to;
};

typedef VECTOR(heap_id) id_vector;

/* Results that other modules keep with the heap. */
enum attachment_kind {
    ATTACHMENT_PATHS,
    ATTACHMENT_DOMINATORS,
    ATTACHMENT_CHECK,
    ATTACHMENT_REGIONS,
    ATTACHMENT_UNTRACED_REGIONS,
    ATTACHMENT_THREADS,
    ATTACHMENT_COUNT,
};

struct attachment {
    void *data;
    void (*release)(void *data);
};

struct heap {
    struct dump *dump;
    const struct backend *backend;
    void *state; /* the back end's */
    struct string_pool names;
    heap_progress *progress;
    void *progress_context;

    /* From the back end. */
    struct heap_info info;
    VECTOR(const char *) notes;
    struct heap_space spaces[HEAP_MAX_SPACES];
    size_t space_count;
    uint64_t immortal_spaces; /* a bit for each space whose objects are never garbage */
    uint64_t idle_bytes;      /* held for objects, but in no area; counted as free */
    struct index index;
    VECTOR(struct root) roots;
    VECTOR(struct ephemeron) ephemerons;
    VECTOR(heap_addr) ephemeron_keys;
    VECTOR(struct damage) damage;
    VECTOR(struct external) externals; /* by buffer and holder, after heap_find_externals */
    bool has_externals;

    /* From heap_trace, which also sets the index's `reached` bits. */
    bool is_traced;
    id_vector broken_holders;            /* reachable, with a RESOLUTION_BROKEN target; sorted */
    VECTOR(struct edge) ephemeron_edges; /* to the data that is alive; sorted */

    id_vector flagged_holders; /* while rules run: reachable, and flagged by their scan; sorted */

    struct heap_amount reachable; /* left by any analysis that has counted it; otherwise 0 */

    struct attachment attachments[ATTACHMENT_COUNT];
};

/* Takes over `dump`, even on failure. NULL passes through, so a dump_open call can go here. */
struct heap *heap_open_dump(struct dump *dump, const struct heap_options *options,
                            struct heap_error *error);

/* The same, trying only `backend` unless that is NULL. */
struct heap *heap_open_as(const struct backend *backend, struct dump *dump,
                          const struct heap_options *options, struct heap_error *error);

/* Tells the user of a limit on this view. The same sentence is kept once. */
bool heap_add_note(struct heap *heap, struct heap_error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

bool heap_find_externals(struct heap *heap, struct heap_error *error);

static inline void heap_amount_add(struct heap_amount *sum, struct heap_amount amount) {
    sum->objects += amount.objects;
    sum->bytes += amount.bytes;
}

/* Adds up to SCAN_OBJECTS objects and their bytes to `amount`. */
void heap_add_measured(const struct heap *heap, const struct object_ref *objects, size_t count,
                       struct heap_amount *amount);

/* Call it every 20 ms or so, on the caller's thread. Fails if the user cancelled. */
bool heap_report_progress(const struct heap *heap, const char *activity, uint64_t done,
                          uint64_t total, struct heap_error *error);

/* Undoes what a trace that did not finish has marked and gathered. */
void heap_forget_trace(struct heap *heap);

/* The rare half of heap_locate. */
uint64_t heap_locate_indirect(const struct heap *heap, heap_addr *target,
                              const struct extent **extent, enum resolution *resolution);

/* index_find that also follows RESOLUTION_MOVED, rewriting `target`. */
static inline uint64_t heap_locate(const struct heap *heap, heap_addr *target,
                                   const struct extent **extent) {
    uint64_t position = index_find(&heap->index, *target, extent);
    if (__builtin_expect(position == INDEX_NOWHERE, 0)) {
        enum resolution resolution;
        position = heap_locate_indirect(heap, target, extent, &resolution);
    }
    return position;
}

/* The object that a reference to `target` keeps alive, or HEAP_NO_OBJECT. */
heap_id heap_referent(const struct heap *heap, heap_addr target);

#endif
