/* Objects in order of retained size. */
#ifndef ANALYSIS_RANKING_H
#define ANALYSIS_RANKING_H

#include "dominators.h"

/* Largest first, keeping the order of equals. Takes time in proportion to the count. */
bool ranking_sort(const struct dominators *tree, heap_id *objects, size_t count,
                  struct heap_error *error);

/* Sorts `objects` and moves them to `out`. */
bool ranking_publish(const struct dominators *tree, id_vector *objects, struct heap_objects *out,
                     struct heap_error *error);

#endif
