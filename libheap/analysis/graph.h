/*
 * The object graph, copied into as few bytes as a depth-first search can use. Garbage is copied
 * too, since that costs less than finding out what is garbage.
 */
#ifndef ANALYSIS_GRAPH_H
#define ANALYSIS_GRAPH_H

#include "buffers.h"
#include "chunks.h"

/* In a head, the lane; in a lane, the mark of a vertex's last edge. */
#define GRAPH_FLAG (UINT32_C(1) << 31)
#define GRAPH_MAX_VERTICES (GRAPH_FLAG - 2)

/* Two bits a vertex. */
enum vertex_state {
    VERTEX_LEAF,
    VERTEX_ONE_EDGE,   /* its head is the target */
    VERTEX_MANY_EDGES, /* its head is a place in a lane */
    VERTEX_VISITED,    /* its head is its number in the search */
};

struct graph_lane {
    uint32_t *targets;
    size_t count;
    size_t capacity;
    uint64_t edge_count; /* with those that are kept in heads */
};

enum {
    GRAPH_GROUP_SPAN = 32
};

/* A run of vertices. Knowing roughly where their edges lie lets those be fetched with a head. */
struct graph_group {
    uint64_t states;
    uint32_t place;
    uint32_t edge_count;
};

struct graph {
    uint32_t vertex_count;
    uint32_t *heads;
    struct graph_group *groups;
    struct graph_lane lanes[CHUNK_LANES];
};

/* Release it even on failure. */
bool graph_build(struct graph *graph, const struct heap *heap, const struct buffers *buffers,
                 struct heap_error *error);
void graph_drop_edges(struct graph *graph);
void graph_deinit(struct graph *graph);

static inline enum vertex_state graph_state(const struct graph_group *groups, uint32_t vertex) {
    uint64_t states = groups[vertex / GRAPH_GROUP_SPAN].states;
    return (enum vertex_state)(states >> (vertex % GRAPH_GROUP_SPAN * 2) & 3);
}

/* Only ever from VERTEX_LEAF, or to VERTEX_VISITED. */
static inline void graph_set_state(struct graph_group *groups, uint32_t vertex,
                                   enum vertex_state state) {
    groups[vertex / GRAPH_GROUP_SPAN].states |= (uint64_t)state << (vertex % GRAPH_GROUP_SPAN * 2);
}

#endif
