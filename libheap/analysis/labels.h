/*
 * The type, site or root of everything in the dominator tree, as a small number. Reading the heap
 * in order of address is several times as fast as in the tree's, so it is read once, for these.
 */
#ifndef ANALYSIS_LABELS_H
#define ANALYSIS_LABELS_H

#include "core/model.h"

#include <heap/retained.h>

enum {
    LABEL_NONE /* of the top, and of a buffer unless the labels are roots */
};

struct labels {
    uint32_t *by_number;
    VECTOR(const char *) names; /* by label, from heap->names */
};

/* Computed once, and kept with the dominator tree. NULL on failure. */
const struct labels *labels_of(struct heap *heap, enum heap_grouping grouping,
                               struct heap_error *error);

void labels_deinit(struct labels *labels);

#endif
