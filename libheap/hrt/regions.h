/* Each thread's local stack and region stack, and the rules that they obey. */
#ifndef HRT_VIEW_REGIONS_H
#define HRT_VIEW_REGIONS_H

#include "check/checker.h"

#include <decode/regions.h>

/* In our byte order, and made consistent: what was damaged is left out. */
struct hrt_local_stack {
    pid_t thread;
    heap_addr address;
    struct decode_locals locals;
    struct decode_region *regions;
    struct decode_ended_region *ended;
    const char *damage; /* the first contradiction, or NULL */
};

/* The used part of an arena: objects, padding blocks and granules of DECODE_FREED_BYTE. */
struct hrt_local_run {
    struct heap_range range; /* never empty */
    size_t stack;
};

/* A zeroed one is empty. */
struct hrt_regions {
    VECTOR(struct hrt_local_stack) stacks;
    VECTOR(struct hrt_local_run) runs;
    uint64_t lowest; /* every arena lies from here up to `highest` */
    uint64_t highest;
    uint64_t spare_bytes; /* resident in arenas, and in no run */
};

/* Adds the `struct decode_locals` at `address`. Fails only for want of memory. */
bool hrt_regions_load(struct heap *heap, struct hrt_regions *regions, heap_addr address,
                      pid_t thread, struct heap_error *error);
void hrt_regions_deinit(struct hrt_regions *regions);

/* The stack with an arena at `address`, whether in use there or not; or NULL. */
const struct hrt_local_stack *hrt_regions_stack_at(const struct hrt_regions *regions,
                                                   heap_addr address);

/* The site of the region that holds the live local at `address`. NULL when out of memory. */
const char *hrt_regions_site_at(struct heap *heap, heap_addr address);

/* The site of the region at `depth`, from 1; depth 0 is the stack below every region. Likewise. */
const char *hrt_regions_site_of(struct heap *heap, const struct hrt_local_stack *stack,
                                uint32_t depth);

/* Rewrites the diagnosis of a broken reference into an arena. False if it points elsewhere. */
bool hrt_regions_refine(struct heap *heap, struct checker *checker, struct diagnosis *diagnosis);

/* For a field of a heap object that refers to the live local at `target`. */
void hrt_regions_report_escape(struct heap *heap, struct checker *checker, struct place place,
                               heap_addr target);

/* The other rules: the stacks themselves, recorded faults, locals' fields, unended regions. */
bool hrt_regions_check(struct heap *heap, struct checker *checker, struct heap_error *error);

#endif
