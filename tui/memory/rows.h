/* What the pages of this directory have in common. */
#ifndef MEMORY_ROWS_H
#define MEMORY_ROWS_H

#include "cli/invocation.h"
#include "memory.h"

/* Starts a row with the object's keys, its retained_bytes and its share of the heap. */
bool rows_retainer(struct heap *heap, heap_id object, struct row *row, struct heap_error *error);

/* Adds a table with a row for each of `objects`, which it takes over. */
bool rows_add_objects(struct page *page, struct table table, struct heap_objects *objects,
                      struct heap_error *error);

/* The object of a row in such a table. */
heap_id rows_object(const struct table *table, size_t index);

/* The value of --limit, where 0 stands for no limit. */
bool rows_limit(const struct invocation *invocation, size_t usual, size_t *limit,
                struct heap_error *error);

#endif
