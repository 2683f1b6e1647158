/* Objects in order of retained size. */
#ifndef ANALYSIS_RANKING_H
#define ANALYSIS_RANKING_H

#include "dominators.h"

typedef VECTOR(uint32_t) ranked_vector;

/*
 * Moves the objects with these numbers to `out`, largest first, keeping the order of equals. Takes
 * time in proportion to the count.
 */
bool ranking_publish(const struct dominators *tree, ranked_vector *numbers,
                     struct heap_objects *out, struct heap_error *error);

#endif
