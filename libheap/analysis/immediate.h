/*
 * Immediate dominators by the Semi-NCA algorithm. Each stage frees what the one before needed,
 * which is what keeps the peak low.
 */
#ifndef ANALYSIS_IMMEDIATE_H
#define ANALYSIS_IMMEDIATE_H

#include "spanning.h"

/*
 * The number of each number's immediate dominator; release it with pages_free. Uses up
 * spanning->others. `numbers` gives the number of each visited vertex.
 */
uint32_t *immediate_dominators(struct spanning *spanning, const uint32_t *numbers,
                               const struct heap *heap, struct heap_error *error);

#endif
