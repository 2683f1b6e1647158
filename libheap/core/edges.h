/* Strong references as pairs of ids, a batch at a time. Several walks may run at once. */
#ifndef CORE_EDGES_H
#define CORE_EDGES_H

#include "model.h"

/*
 * Put up to SCAN_OBJECTS objects in batch.objects and their ids in `ids`, call edge_walk_start,
 * then read `edges` after each edge_walk_next that returns true. Edges come in the order of the
 * objects and of their fields. Once the heap is traced, those of live ephemerons come last.
 * batch.holders and batch.targets run beside `edges`; the target of an ephemeron is 0.
 */
struct edge_walk {
    struct scan_batch batch;
    heap_id ids[SCAN_OBJECTS];
    struct edge edges[SCAN_TARGETS];
    size_t edge_count;

    const struct heap *heap;
    bool ephemerons_pending;
};

void edge_walk_init(struct edge_walk *walk, const struct heap *heap);
void edge_walk_start(struct edge_walk *walk, size_t count);
/* Fills in the objects from their ids, and starts. */
void edge_walk_start_at(struct edge_walk *walk, const heap_id *ids, size_t count);
bool edge_walk_next(struct edge_walk *walk);

/* Orders edges by `from`, for qsort and bsearch. */
int edge_compare_sources(const void *left, const void *right);

#endif
