/* Each thread's open regions, what they hold and what they keep alive. Only libhrt has regions. */
#ifndef HEAP_REGIONS_H
#define HEAP_REGIONS_H

#include <heap/roots.h>

HEAP_API_BEGIN

struct heap_region {
    pid_t thread;
    uint64_t depth;   /* from 1, the outermost; 0 stands for locals made outside any region */
    uint64_t serial;  /* how many regions its thread had begun, with this one */
    const char *site; /* where it began: "function (file.c:line)" */
    heap_addr frame;  /* the top of the native frame that began it, which may have returned */
    struct heap_amount held;
    /* Those of its locals that a root, a register or a word on a native stack leads to. */
    struct heap_amount reachable;
    /* Heap objects that only locals keep alive, and none of an older region. */
    struct heap_amount kept_alive;
    const char *commonest_type; /* among its unreachable locals, or NULL */
    uint64_t commonest_count;
};

struct heap_local_stack {
    pid_t thread;
    size_t first_region; /* its regions follow each other, outermost first */
    size_t region_count;
    bool is_checking;
    uint64_t regions_begun;
    uint64_t allocated_bytes;
    uint64_t high_water_bytes;
    uint64_t resident_bytes;
};

struct heap_regions {
    const struct heap_local_stack *stacks;
    size_t stack_count;
    const struct heap_region *regions;
    size_t region_count;
};

/* The arrays belong to the heap. */
bool heap_regions(struct heap *heap, struct heap_regions *out, struct heap_error *error);

/* The same regions, with only `held` measured, which needs no trace of the heap. */
bool heap_regions_untraced(struct heap *heap, struct heap_regions *out, struct heap_error *error);

/* How many regions in a row, from `first`, began at one site on one thread. */
size_t heap_regions_alike(const struct heap_regions *all, size_t first);

/* The first of `count` regions, with the amounts of them all. */
struct heap_region heap_regions_sum(const struct heap_regions *all, size_t first, size_t count);

/* Whether a region is large, and holds mostly locals that nothing uses any more. */
bool heap_region_is_mostly_dead(const struct heap_region *region);

/* These need heap_regions to have succeeded. `index` counts the region's locals, oldest first. */
heap_id heap_region_object(const struct heap *heap, size_t region, uint64_t index);
bool heap_local_is_reachable(const struct heap *heap, heap_id local);

HEAP_API_END

#endif
