/* The values of --ignore. */
#ifndef MEMORY_IGNORE_H
#define MEMORY_IGNORE_H

#include "cli/invocation.h"

#include <support/string_pool.h>

struct ignore_options {
    VECTOR(struct heap_ignore) rules;
    struct string_pool texts;
};

/* Fills in a zeroed `out`. Release it even on failure. */
bool ignore_options_parse(struct ignore_options *out, struct heap *heap,
                          const struct invocation *invocation, struct heap_error *error);
void ignore_options_deinit(struct ignore_options *options);

#endif
