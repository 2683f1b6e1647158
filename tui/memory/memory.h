/* The pages that say who holds memory. Each adds to `page`. */
#ifndef MEMORY_MEMORY_H
#define MEMORY_MEMORY_H

#include "cli/command.h"

#include <heap/diff.h>
#include <heap/retained.h>

/* One level of the dominator tree: what is under `object`, or the top for HEAP_NO_OBJECT. */
bool page_dominated(struct page *page, struct heap *heap, heap_id object, struct heap_error *error);

/* SIZE_MAX lists all. A type's row has a LINK_TYPE; any other leads to its largest member. */
bool page_groups(struct page *page, struct heap *heap, enum heap_grouping grouping, size_t limit,
                 struct heap_error *error);

/* The reachable objects of a type, by retained size. */
bool page_instances(struct page *page, struct heap *heap, const char *type,
                    struct heap_error *error);

/* A shortest path from each of the nearest roots, a row a step. */
bool page_paths(struct page *page, struct heap *heap, heap_id object, struct heap_error *error);
bool page_referrers(struct page *page, struct heap *heap, heap_id object, struct heap_error *error);

bool page_leaks(struct page *page, struct heap *heap, struct heap_error *error);

/* Rows lead to objects of `after`. The page keeps nothing of `before`, which may be closed. */
bool page_diff(struct page *page, struct heap *before, struct heap *after,
               struct heap_error *error);

extern const struct command command_leaks;
extern const struct command command_top;
extern const struct command command_path;
extern const struct command command_find;
extern const struct command command_diff;
extern const struct command command_export;

#endif
