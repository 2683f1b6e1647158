/*
 * The shape of binary-trees, which every allocator's version shares: a stretch tree, a long-lived
 * tree, and then short-lived trees of each even depth that together have the same number of nodes.
 */
#ifndef BENCH_TREES_H
#define BENCH_TREES_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MIN_DEPTH = 4,
    MAX_DEPTH = 30,
};

static inline long trees_of_depth(int depth, int max_depth) {
    return 1L << (max_depth - depth + MIN_DEPTH);
}

static inline bool parse_between(const char *text, long least, long most, long *number) {
    char *end;
    *number = strtol(text, &end, 10);
    return end != text && *end == '\0' && *number >= least && *number <= most;
}

static inline __attribute__((noreturn, cold)) void out_of_memory(void) {
    fputs("out of memory\n", stderr);
    exit(1);
}

#endif
