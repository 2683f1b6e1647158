/* Questions about objects that several analyses ask. */
#ifndef ANALYSIS_OBJECTS_H
#define ANALYSIS_OBJECTS_H

#include "core/model.h"

#include <heap/retained.h>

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

/* index_ref for each, which also starts to fetch it. */
void objects_locate(const struct heap *heap, const heap_id *ids, size_t count,
                    struct object_ref *refs);

/* Up to SCAN_OBJECTS objects, and what has been asked about them. */
struct object_batch {
    size_t count;
    heap_id ids[SCAN_OBJECTS];
    struct object_ref refs[SCAN_OBJECTS];
    uint64_t bytes[SCAN_OBJECTS];
    const char *types[SCAN_OBJECTS];
    const char *sites[SCAN_OBJECTS];
};

/* Each fills in count, ids, refs and bytes. One takes the first of `ids`, as many as fit. */
void objects_load(const struct heap *heap, const heap_id *ids, size_t count,
                  struct object_batch *batch);
bool objects_load_next(const struct heap *heap, struct index_cursor *cursor,
                       struct object_batch *batch);

bool objects_name_types(struct heap *heap, struct object_batch *batch, struct heap_error *error);
bool objects_name_sites(struct heap *heap, struct object_batch *batch, struct heap_error *error);

static inline bool objects_is_closure(const char *type) {
    return strncmp(type, "closure", strlen("closure")) == 0;
}

/* Without its type, space and site, and so much sooner than heap_describe. */
void objects_describe(struct heap *heap, struct object_ref object, struct heap_object *out);

/* The contents of a string or of raw data, where they lie in our memory. */
static inline const uint8_t *objects_contents(struct object_ref object,
                                              const struct heap_object *description) {
    return object.bytes + (ptrdiff_t)(description->contents.start.raw - object.address.raw);
}

#endif
