/* Questions about objects that several analyses ask. */
#ifndef ANALYSIS_OBJECTS_H
#define ANALYSIS_OBJECTS_H

#include "core/edges.h"

#include <heap/retained.h>
#include <support/text.h>

/* The ids from `first` up to but not including `end`. */
struct id_range {
    heap_id first;
    heap_id end;
};

/* The objects of `area` if they are never garbage; otherwise none. */
struct id_range objects_immortal_in(const struct heap *heap, const struct area *area);

bool objects_is_immortal(const struct heap *heap, heap_addr object);

/* NULL when out of memory. */
const char *objects_type_of(struct heap *heap, struct object_ref object);

/* Up to SCAN_OBJECTS objects, and what has been asked about them. */
struct object_batch {
    size_t count;
    heap_id ids[SCAN_OBJECTS];
    struct object_ref refs[SCAN_OBJECTS];
    uint64_t bytes[SCAN_OBJECTS];
    const char *types[SCAN_OBJECTS];
    const char *sites[SCAN_OBJECTS];
    struct dump_span texts[SCAN_OBJECTS];
};

/* Fills in count, ids and refs. False at the end. */
static inline bool objects_next(struct index_cursor *cursor, struct object_batch *batch) {
    batch->count = index_cursor_next(cursor, batch->refs, batch->ids);
    return batch->count > 0;
}

static inline void objects_measure(const struct heap *heap, struct object_batch *batch) {
    heap->backend->measure(heap, batch->refs, batch->count, batch->bytes);
}

static inline void objects_find_texts(const struct heap *heap, struct object_batch *batch) {
    heap->backend->find_texts(heap, batch->refs, batch->count, batch->texts);
}

static inline void objects_start_walk(const struct object_batch *batch, struct edge_walk *walk) {
    for (size_t i = 0; i < batch->count; i++) {
        walk->ids[i] = batch->ids[i];
        walk->batch.objects[i] = batch->refs[i];
    }
    edge_walk_start(walk, batch->count);
}

bool objects_name_types(struct heap *heap, struct object_batch *batch, struct heap_error *error);
bool objects_name_sites(struct heap *heap, struct object_batch *batch, struct heap_error *error);

static inline bool objects_is_closure(const char *type) {
    return text_starts_with(type, "closure");
}

/* Without its type, space and site, and so much sooner than heap_describe. */
void objects_describe(struct heap *heap, struct object_ref object, struct heap_object *out);

/* The contents of a string or of raw data, where they lie in our memory. */
static inline const uint8_t *objects_contents(struct object_ref object,
                                              const struct heap_object *description) {
    return object.bytes + (ptrdiff_t)(description->contents.start.raw - object.address.raw);
}

#endif
