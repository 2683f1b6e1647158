/*
 * A thread's local stack and region stack. This is what the inline functions of <hrt/regions.h>
 * work on; programs use those.
 */
#ifndef HRT_LOCALS_H
#define HRT_LOCALS_H

#include <decode/api.h>
#include <decode/regions.h>
#include <hrt/order.h>

#include <stddef.h>

HEAP_API_BEGIN

struct hrt_locals {
    /* The fast paths work between `floor` and `limit`, a window on the arena in use. */
    uint64_t floor;
    uint64_t limit;
    uint64_t bias;                 /* the bytes in use are `bias` plus the cursor */
    struct decode_region *regions; /* regions[-1] has a serial that no region does */
    struct decode_ended_region *ended;
    uint32_t fast_depth; /* a begin at this depth or more takes the slow path */
    uint32_t capacity;
    struct decode_locals shared;

    uint64_t max_bytes;
    int arena;

    /* Memory above the cursor is given back, but for an allowance that follows recent use. */
    uint64_t allowance;
    uint64_t released_bytes;
    uint64_t recent_peak;
    uint64_t review_serial;

    /* In checking mode, ended regions stay where they are for a while, poisoned. */
    uint64_t poisoned_bytes;
    uint64_t quarantine_start; /* the newest of them reach from here to `quarantine_end` */
    uint64_t quarantine_end;
    uint64_t ended_at_reuse;
};

static inline void hrt_locals_push(struct hrt_locals *locals, const char *site, uintptr_t frame) {
    struct decode_region *region = &locals->regions[locals->shared.depth];
    region->mark = locals->shared.cursor;
    region->site = (uintptr_t)site;
    region->frame = frame;
    region->serial = ++locals->shared.last_serial;
    hrt_order_stores();
    locals->shared.depth++;
    hrt_order_stores();
}

/* Pops the innermost region, which held `bytes` of the `in_use`, and moves the cursor. */
static inline void hrt_locals_pop(struct hrt_locals *locals, const char *end_site, uint64_t bytes,
                                  uint64_t in_use, uint64_t cursor) {
    struct decode_locals *shared = &locals->shared;
    const struct decode_region *region = &locals->regions[shared->depth - 1];
    if (bytes != 0) {
        struct decode_ended_region *ended =
            &locals->ended[shared->ended_count & shared->ended_mask];
        ended->start = region->mark;
        ended->end = shared->cursor;
        ended->site = region->site;
        ended->end_site = (uintptr_t)end_site;
        shared->ended_bytes += bytes;
        if (in_use > shared->high_water) {
            shared->high_water = in_use;
        }
        hrt_order_stores();
        shared->ended_count++;
    }
    hrt_order_stores();
    shared->cursor = cursor;
    hrt_order_stores();
    shared->depth--;
}

HEAP_API_END

#endif
