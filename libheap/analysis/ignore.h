/* The roots and fields that a search pretends are not there. */
#ifndef ANALYSIS_IGNORE_H
#define ANALYSIS_IGNORE_H

#include "core/model.h"

#include <heap/path.h>

struct ignore_list {
    VECTOR(struct heap_ignore) rules;
    /* A root may be a field of a static object too, and is then ignored as both. */
    struct map root_slots;
    struct map root_holders;
};

void ignore_deinit(struct ignore_list *list);

/* Decides on a root. Ask about every root before any object. */
bool ignore_root(struct ignore_list *list, struct heap *heap, size_t root, bool *is_ignored,
                 struct heap_error *error);

/* Whether any field of the object could be ignored. */
bool ignore_concerns(const struct ignore_list *list, struct heap *heap, heap_id holder);

bool ignore_field(const struct ignore_list *list, heap_id holder, const char *type, uint64_t index,
                  const struct heap_field *field);

#endif
