/*
 * The edges into each vertex that is not simply held by its dominator. They fall out of finding
 * dominators, and let a path be found by searching backwards from its end.
 */
#ifndef ANALYSIS_JOINS_H
#define ANALYSIS_JOINS_H

#include "core/model.h"

/* The source of an edge that stands for too many to keep. */
#define JOINS_CROWDED UINT32_MAX

enum {
    BIN_SIZE = 1 << 13 /* numbers whose incoming edges are handled together, in the cache */
};

/* Edges between numbers, in bins by target. Bin N runs from bounds[N + 1] up to bounds[N]. */
struct joins {
    VECTOR(struct edge) edges;
    size_t *bounds; /* NULL if the graph has too many joins for them to be worth keeping */
};

struct edge_run {
    const struct edge *edges;
    size_t count;
};

/* The edges into `number`, among those into its neighbours. */
static inline struct edge_run joins_near(const struct joins *joins, uint32_t number) {
    if (!joins->bounds) {
        return (struct edge_run){0};
    }
    const size_t *bounds = &joins->bounds[number / BIN_SIZE];
    return (struct edge_run){joins->edges.items + bounds[1], bounds[0] - bounds[1]};
}

static inline void joins_deinit(struct joins *joins) {
    free(joins->edges.items);
    free(joins->bounds);
    *joins = (struct joins){0};
}

#endif
