/* Turns what a search has found into paths, remembering enough that many cost little more. */
#ifndef ANALYSIS_TRAIL_H
#define ANALYSIS_TRAIL_H

#include "fold.h"
#include "search.h"

struct trail {
    struct search search;
    int64_t allowance;     /* of steps backwards, after which searching forwards is the cheaper */
    struct map milestones; /* from an object to the place in `folds` of the path that ends there */
    VECTOR(struct fold *) folds;
    struct map array_lookups; /* from a large holder to how often it has been looked through */
    uint32_t *slots;          /* of objects, plus 1, in holders that were looked through often */
};

/* Takes a zeroed trail. Release it even on failure. */
bool trail_init(struct trail *trail, struct heap *heap, struct search_options options,
                struct heap_error *error);
void trail_deinit(struct trail *trail);

/* Seeks the object, and gives no steps if it is not found. */
bool trail_path_to(struct trail *trail, heap_id object, struct heap_path *out,
                   struct heap_error *error);

#endif
