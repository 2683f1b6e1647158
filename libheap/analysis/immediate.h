/* The second half of the Semi-NCA algorithm. */
#ifndef ANALYSIS_IMMEDIATE_H
#define ANALYSIS_IMMEDIATE_H

#include "spanning.h"

/* Turns the result of semidominators_find into the number of each number's dominator. */
bool immediate_dominators(uint32_t *semis, const struct spanning *spanning, const struct heap *heap,
                          struct heap_error *error);

#endif
