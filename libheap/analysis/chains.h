/* Chains: like cells, each dominating the next by the same field, or through a wrapper or two. */
#ifndef ANALYSIS_CHAINS_H
#define ANALYSIS_CHAINS_H

#include "dominators.h"

/*
 * Counts the cells from `head` on, giving 1 if they are too few to be a chain. Adds the numbers of
 * the others, and of what lies between them, to the bits `folded` unless that is NULL.
 */
bool chains_follow(struct heap *heap, struct dominators *tree, heap_id head, uint64_t *folded,
                   uint64_t *cells, struct heap_error *error);

#endif
