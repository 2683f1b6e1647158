/*
 * A depth-first spanning tree of the graph. Vertices are numbered in the order of their visits,
 * and number 0 is an imaginary one that holds the roots and the static data.
 */
#ifndef ANALYSIS_SPANNING_H
#define ANALYSIS_SPANNING_H

#include "graph.h"

struct spanning {
    uint32_t count;
    /* The whole tree in two bits a vertex: number N at depth D sets bit 2N - D. */
    uint64_t *shape;
    /* The edges outside the tree, each from a number to a vertex. */
    struct edge *others;
    size_t other_count;
    /* Numbers from here on are static objects that no root leads to, which hold nothing. */
    uint32_t first_unrooted;
};

/* Leaves each visited vertex's number in its head. Release the result even on failure. */
bool spanning_search(struct spanning *spanning, struct graph *graph, const struct heap *heap,
                     struct heap_error *error);
void spanning_deinit(struct spanning *spanning);

/* Gives the depth of each number in turn. */
struct depth_reader {
    const uint64_t *shape;
    uint64_t word;
    uint64_t unread;
};

static inline struct depth_reader spanning_depths(const struct spanning *spanning) {
    return (struct depth_reader){.shape = spanning->shape, .unread = spanning->shape[0]};
}

/* `number` goes up by one from 1. */
static inline uint32_t spanning_next_depth(struct depth_reader *reader, uint32_t number) {
    while (reader->unread == 0) {
        reader->unread = reader->shape[++reader->word];
    }
    uint64_t bit = reader->word * 64 + (uint64_t)__builtin_ctzll(reader->unread);
    reader->unread &= reader->unread - 1;
    return (uint32_t)(2 * (uint64_t)number - bit);
}

#endif
