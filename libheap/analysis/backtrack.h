/*
 * Finds the path that a search from the roots would, by going backwards from its end. That is
 * possible once there is a dominator tree, and seldom visits more than a handful of objects.
 */
#ifndef ANALYSIS_BACKTRACK_H
#define ANALYSIS_BACKTRACK_H

#include "search.h"

/*
 * Fills an empty `route` with the objects of the path, from its start. Leaves it empty if that
 * takes more steps than `*allowance`, which it reduces. `search` must have started from all roots.
 */
bool backtrack(const struct search *search, heap_id object, int64_t *allowance, id_vector *route,
               struct heap_error *error);

#endif
