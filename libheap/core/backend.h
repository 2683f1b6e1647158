/*
 * What libheap needs from a runtime. Everything above this interface is written once.
 *
 * Opening goes: recognize, is_settled (a process only), find_areas, find_objects, find_roots.
 * Damage is no reason for any of them to fail: record it and go on.
 */
#ifndef CORE_BACKEND_H
#define CORE_BACKEND_H

#include <dump/dump.h>
#include <heap/roots.h>

struct area;
struct checker;
struct heap_block;
struct heap_frame;
struct root;
struct sift;

/* An indexed object. All of it, header included, lies in saved memory around `bytes`. */
struct object_ref {
    heap_addr address;
    const uint8_t *bytes;
};

enum {
    SCAN_OBJECTS = 64,
    SCAN_TARGETS = 512,
};

/*
 * A scan starts at objects[next], at the place `resume` (0 for its beginning, otherwise whatever
 * the back end left there). It sets target_count, and returns when next == count or `targets` is
 * too full to go on.
 */
struct scan_batch {
    size_t count;
    size_t next;
    uint64_t resume;
    size_t target_count;
    bool wants_flags; /* only the validator does, and finding them may cost a cache miss */
    uint64_t flagged; /* a scan may set bit i to have the validator look at objects[i] */
    struct object_ref objects[SCAN_OBJECTS];
    heap_addr
        targets[SCAN_TARGETS];     /* strong references, untagged and unverified; no legal nulls */
    uint8_t holders[SCAN_TARGETS]; /* for each, the index in `objects` of its holder */
};

enum recognition {
    RECOGNITION_NOT_MINE,
    RECOGNITION_MINE,
    RECOGNITION_FAILED, /* mine but unreadable; the error says why */
};

enum resolution {
    RESOLUTION_MOVED,    /* it stands for another object: an infix pointer, a forwarded copy */
    RESOLUTION_HARMLESS, /* no object of ours, and legal or undecidable */
    RESOLUTION_BROKEN,
};

struct backend {
    unsigned header_offset; /* how far before its address an object's extent starts */

    /* Sets heap->state. A process is still running, so use dump_read and symbols, not spans. */
    enum recognition (*recognize)(struct heap *heap, struct heap_error *error);
    /* Frees heap->state, at whatever stage opening ended. */
    void (*release)(void *state);
    /* Whether a stopped process is worth copying now. `context` is the heap. */
    dump_settled_test *is_settled;

    /* Fills in heap->info (runtime, version, state, collections), the spaces and the areas. */
    bool (*find_areas)(struct heap *heap, struct heap_error *error);
    /* Calls index_add_object for each object, and adds it to its space's `all`. */
    bool (*find_objects)(struct heap *heap, struct heap_error *error);
    /* Adds roots and ephemerons. Objects have their ids by now. */
    bool (*find_roots)(struct heap *heap, struct heap_error *error);
    /* Adds external buffers; called once, and only if someone asks. */
    bool (*find_externals)(struct heap *heap, struct heap_error *error);

    /* The hot four. They change nothing, and may run on two threads at once. */
    void (*scan)(const struct heap *heap, struct scan_batch *batch);
    void (*measure)(const struct heap *heap, const struct object_ref *objects, size_t count,
                    uint64_t *bytes);
    /* The contents of each string, in our memory. Any other object gets NULL. */
    void (*find_texts)(const struct heap *heap, const struct object_ref *objects, size_t count,
                       struct dump_span *texts);
    /* Asked about a target at which no object starts. RESOLUTION_MOVED rewrites `target`. */
    enum resolution (*resolve)(const struct heap *heap, heap_addr *target);

    /* Names from heap->names, so that equal names are equal pointers. False when out of memory. */
    bool (*name_types)(struct heap *heap, const struct object_ref *objects, size_t count,
                       const char **types);
    /* Likewise, with NULL for an unknown site. NULL if the runtime records none. */
    bool (*name_sites)(struct heap *heap, const struct object_ref *objects, size_t count,
                       const char **sites);

    /* Fills in a zeroed `out`, but for address, type, space and site. */
    void (*describe)(struct heap *heap, struct object_ref object, struct heap_object *out);
    /* Fills in a zeroed `out`, but for `object`. It has a field for every target of a scan. */
    void (*field)(struct heap *heap, struct object_ref object, uint64_t index,
                  struct heap_field *out);
    /* Fills in out->name (from heap->names) and out->value likewise. False when out of memory. */
    bool (*describe_root)(struct heap *heap, const struct root *root, struct heap_root *out);

    /* An address in the native frame that keeps a stack root. NULL if its slot is always one. */
    heap_addr (*frame_of_root)(const struct root *root);
    /* Restates a native frame at `site` in the language's terms. False when out of memory. */
    bool (*name_frame)(struct heap *heap, heap_addr site, struct heap_frame *frame); /* or NULL */

    /* The runtime's own rules, and its own detail on an area. libheap/check defines the types. */
    bool (*check)(struct heap *heap, struct checker *checker, struct heap_error *error);
    /* Calls sift_unsettle on all objects but the old. Returns each sift's `nursery`. */
    struct heap_range (*prepare_sift)(struct heap *heap);
    /* Spares most sound objects a scan, on two threads at once. False if it cannot be done. */
    bool (*sift)(struct sift *sift);
    void (*describe_block)(struct heap *heap, const struct area *area, struct heap_block *out);
};

extern const struct backend backend_hrt;
extern const struct backend backend_ocaml;

#endif
