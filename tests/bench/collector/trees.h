/*
 * The shape of binary-trees, which every allocator's version shares: a stretch tree, a long-lived
 * tree, and then short-lived trees of each even depth that together have the same number of nodes.
 */
#ifndef BENCH_TREES_H
#define BENCH_TREES_H

#include "bench.h"

enum {
    MIN_DEPTH = 4,
    MAX_DEPTH = 30,
};

static inline long trees_of_depth(int depth, int max_depth) {
    return 1L << (max_depth - depth + MIN_DEPTH);
}

#endif
