/* A breadth-first search from the roots, which can stop and go on later. */
#ifndef ANALYSIS_SEARCH_H
#define ANALYSIS_SEARCH_H

#include "core/edges.h"
#include "ignore.h"
#include "pace.h"

struct search_options {
    struct ignore_list *ignored; /* may be NULL; must outlive the search */
    bool without_static_data;    /* that no root leads to */
};

/* Each begins when the one before has nowhere left to go. */
enum search_stage {
    SEARCH_ROOTS,
    SEARCH_STATIC_DATA,
    SEARCH_OVER,
};

struct search {
    struct heap *heap;
    struct search_options options;
    enum search_stage next_stage;
    uint32_t *origins; /* of each object, as search_origin decodes it; 0 until it is found */
    VECTOR(heap_id) queue;
    size_t queue_head;
    struct pace pace;
    struct edge_walk walk;
};

/* How an object was first reached. */
struct origin {
    heap_id holder; /* HEAP_NO_OBJECT at the start of a path */
    uint64_t root;  /* there, an index or HEAP_NO_ROOT */
};

/* After any failure but a cancellation, a search is good only for search_deinit. */
bool search_init(struct search *search, struct heap *heap, struct search_options options,
                 struct heap_error *error);
void search_deinit(struct search *search);

bool search_advance(struct search *search, struct heap_error *error);

/* Goes on until it has found `object` or is over. */
bool search_seek(struct search *search, heap_id object, struct heap_error *error);

static inline bool search_has_found(const struct search *search, heap_id object) {
    return search->origins[object] != 0;
}

static inline struct origin search_origin(const struct search *search, heap_id object) {
    uint32_t origin = search->origins[object];
    uint32_t object_count = search->heap->index.object_count;
    if (origin <= object_count) {
        return (struct origin){.holder = origin - 1};
    }
    return (struct origin){
        .holder = HEAP_NO_OBJECT,
        .root = origin == UINT32_MAX ? HEAP_NO_ROOT : origin - object_count - 1,
    };
}

#endif
