/* What the pages of this directory have in common. */
#ifndef MEMORY_ROWS_H
#define MEMORY_ROWS_H

#include "cli/invocation.h"
#include "memory.h"
#include "page/format.h"

/* An option that limits rows, where 0 stands for no limit. Leaves `limit` alone if not given. */
bool rows_limit(const struct invocation *invocation, const char *option, size_t *limit,
                struct heap_error *error);

/* value_object, with a preview short enough to follow a path on one line. */
json_t *rows_brief_object(struct heap *heap, heap_id object, struct heap_error *error);

/* The source variable behind the root of a path; null if the root's name says as much. */
json_t *rows_variable(struct heap *heap, const struct heap_path *path, struct heap_error *error);

/* Adds the keys path and variable to an object's `values`. */
bool rows_add_path(json_t *values, struct heap *heap, heap_id object, struct heap_error *error);

/* The keys reachable_bytes, garbage_bytes, free_bytes and external_bytes. */
json_t *rows_balance(const struct heap_summary *summary);

#endif
