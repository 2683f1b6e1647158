/* External buffers, numbered after the objects so that they can be vertices of the same graph. */
#ifndef ANALYSIS_BUFFERS_H
#define ANALYSIS_BUFFERS_H

#include "core/model.h"

struct buffers {
    VECTOR(uint64_t) bytes;
    VECTOR(struct edge) edges; /* from holders, in their order */
};

/* Release them even on failure. */
bool buffers_init(struct buffers *buffers, struct heap *heap, struct heap_error *error);
void buffers_deinit(struct buffers *buffers);

/* The place of the first edge whose holder is `holder` or a later one. */
size_t buffers_first_edge(const struct edge *edges, size_t count, heap_id holder);

#endif
