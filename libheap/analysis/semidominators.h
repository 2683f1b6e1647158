/* The first half of the Semi-NCA algorithm. */
#ifndef ANALYSIS_SEMIDOMINATORS_H
#define ANALYSIS_SEMIDOMINATORS_H

#include "joins.h"
#include "spanning.h"

/*
 * For each number, 1 + its semidominator, or 0 if that is its parent; release them with pages_free.
 * `numbers` has that of each visited vertex. Uses up spanning->others, and fills in `joins`.
 */
uint32_t *semidominators_find(struct spanning *spanning, const uint32_t *numbers,
                              struct joins *joins, const struct heap *heap,
                              struct heap_error *error);

#endif
