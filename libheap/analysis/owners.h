/* Names for the top of the dominator tree: the roots that hold each object there. */
#ifndef ANALYSIS_OWNERS_H
#define ANALYSIS_OWNERS_H

#include "core/model.h"

/* A zeroed one is empty. */
struct owners {
    const struct heap *heap;
    struct map by_object; /* to the name, as an integer */
    const char *shared;   /* for what no root holds directly */
    const char *static_data;
};

/* Release them even on failure. */
bool owners_init(struct owners *owners, struct heap *heap, struct heap_error *error);
void owners_deinit(struct owners *owners);

/* From heap->names. `vertex` may be a buffer. */
const char *owners_name(const struct owners *owners, heap_id vertex);

#endif
