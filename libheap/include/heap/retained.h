/*
 * Who holds the memory. An object dominates another if every path from a root to the other passes
 * through it, and retains itself and all that it dominates: what would be freed if it were.
 *
 * The first call computes the dominator tree, which fails if it would not fit in memory.
 */
#ifndef HEAP_RETAINED_H
#define HEAP_RETAINED_H

#include <heap/roots.h>

HEAP_API_BEGIN

struct heap_objects {
    heap_id *items;
    size_t count;
};

/* Accepts a zeroed list. */
void heap_objects_deinit(struct heap_objects *objects);

struct heap_retention {
    bool is_reachable; /* garbage retains nothing */
    heap_id dominator; /* the nearest; HEAP_NO_OBJECT if no one object holds it */
    uint64_t bytes;    /* with external buffers; a shared one counts where all its holders do */
};

bool heap_retention(struct heap *heap, heap_id object, struct heap_retention *out,
                    struct heap_error *error);

/* What the roots retain: every reachable object and its external buffers. */
bool heap_retained_total(struct heap *heap, uint64_t *bytes, struct heap_error *error);

/* How many like cells, each dominating the next, start at `object`; 1 if it heads no chain. */
bool heap_chain_length(struct heap *heap, heap_id object, uint64_t *cells,
                       struct heap_error *error);

/* Up to `limit` objects, by retained size. The first cell of a chain stands for all of it. */
bool heap_largest(struct heap *heap, size_t limit, struct heap_objects *out,
                  struct heap_error *error);

/*
 * The children of `object` in the dominator tree, by retained size; HEAP_NO_OBJECT gives its top.
 * The children of a chain are those of all its cells.
 */
bool heap_dominated(struct heap *heap, heap_id object, struct heap_objects *out,
                    struct heap_error *error);

enum heap_grouping {
    HEAP_GROUP_TYPE,
    HEAP_GROUP_ROOT,
    HEAP_GROUP_SITE,
};

struct heap_group {
    const char *name;
    struct heap_amount amount; /* of its members; under a root, of all that they retain */
    uint64_t retained_bytes;   /* a member that another dominates is not counted twice */
    heap_id largest; /* the member that retains most; HEAP_NO_OBJECT if it has only buffers */
};

struct heap_groups {
    struct heap_group *items;
    size_t count;
};

/* The reachable objects in groups, by retained size. Release them with heap_groups_deinit. */
bool heap_group(struct heap *heap, enum heap_grouping grouping, struct heap_groups *out,
                struct heap_error *error);
void heap_groups_deinit(struct heap_groups *groups);

/* The members of the group called `name`, by retained size. */
bool heap_group_members(struct heap *heap, enum heap_grouping grouping, const char *name,
                        struct heap_objects *out, struct heap_error *error);

HEAP_API_END

#endif
