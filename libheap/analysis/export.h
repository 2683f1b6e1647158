/* What the export formats share. */
#ifndef ANALYSIS_EXPORT_H
#define ANALYSIS_EXPORT_H

#include "dominators.h"
#include "output.h"
#include "pace.h"

#include <heap/export.h>

struct export {
    struct heap *heap;
    const struct heap_export_options *options;
    const struct dominators *tree;
    struct output output;
};

/* DevTools wants odd ids below 2^32. The top of the dominator tree, HEAP_NO_OBJECT, gets 1. */
static inline uint64_t export_id(uint32_t vertex) {
    return 2 * (uint64_t)(uint32_t)(vertex + 1) + 1;
}

/* Given the reachable objects, measured, in order of address. */
typedef bool export_visitor(void *context, struct object_batch *batch, struct heap_error *error);
bool export_each_batch(struct export *export, export_visitor *visit, void *context,
                       struct heap_error *error);

bool export_heapsnapshot(struct export *export, struct heap_error *error);
bool export_folded(struct export *export, struct heap_error *error);
bool export_dot(struct export *export, struct heap_error *error);

#endif
