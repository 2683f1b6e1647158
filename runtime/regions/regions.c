/* The region stack: the slow paths of begin and end, unwinding and statistics. */
#include "stack.h"

#include "heap/heap.h"

#include <hrt/regions.h>

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 64,
    HISTORY_LENGTH = 64,
    CHECKING_HISTORY_LENGTH = 8192,
};

/* The serial of regions[-1]. */
#define NO_REGION UINT64_MAX

static void choose_begin_path(struct hrt_locals *locals) {
    bool slow = locals->shared.checking || hrt_arenas_need_review(locals);
    locals->fast_depth = slow ? 0 : locals->capacity;
}

/* Not realloc, so that the inspector finds a whole table at every moment. */
static bool resize_regions(struct hrt_locals *locals, uint32_t capacity) {
    struct decode_region *table = calloc((size_t)capacity + 1, sizeof *table);
    if (!table) {
        return false;
    }
    table[0].serial = NO_REGION;
    struct decode_region *old = locals->regions;
    if (old) {
        memcpy(table + 1, old, locals->shared.depth * sizeof *table);
    }
    hrt_order_stores();
    locals->regions = table + 1;
    locals->shared.regions = (uintptr_t)locals->regions;
    locals->capacity = capacity;
    hrt_order_stores();
    free(old ? old - 1 : NULL);
    return true;
}

static void release(struct hrt_locals *locals) {
    locals->shared.depth = 0;
    locals->shared.ended_count = 0;
    hrt_order_stores();
    hrt_arenas_deinit(locals);
    free(locals->regions ? locals->regions - 1 : NULL);
    free(locals->ended);
    memset(locals, 0, sizeof *locals);
}

bool hrt_locals_init(struct hrt_locals *locals, size_t limit, bool checking) {
    uint32_t history = checking ? CHECKING_HISTORY_LENGTH : HISTORY_LENGTH;
    memset(locals, 0, sizeof *locals);
    locals->max_bytes = limit < SIZE_MAX / 2 ? limit : SIZE_MAX / 2; /* so that sums do not wrap */
    locals->shared.checking = checking;
    locals->ended = calloc(history, sizeof *locals->ended);
    locals->shared.ended = (uintptr_t)locals->ended;
    locals->shared.ended_mask = history - 1;
    if (!locals->ended || !resize_regions(locals, FIRST_CAPACITY) || !hrt_arenas_init(locals)) {
        release(locals);
        return false;
    }
    choose_begin_path(locals);
    return true;
}

void hrt_locals_deinit(struct hrt_locals *locals) {
    if (locals->shared.depth > 0) {
        hrt_checking_report(locals, (struct decode_region_fault){
                                        .kind = DECODE_REGION_FAULT_NEVER_ENDED,
                                        .region_site = locals->regions[0].site,
                                    });
    }
    release(locals);
}

bool hrt_region_begin_slow(struct hrt_mutator *mutator, hrt_site site, uintptr_t frame) {
    struct hrt_locals *locals = &mutator->locals;
    uint32_t depth = locals->shared.depth;
    if (depth == locals->capacity) {
        bool within_limit = depth < UINT32_MAX / 2 &&
                            (uint64_t)depth * sizeof(struct decode_region) <= locals->max_bytes;
        if (!within_limit || !resize_regions(locals, 2 * depth)) {
            return false;
        }
    }
    if (hrt_arenas_need_review(locals)) {
        hrt_arenas_review(locals);
    }
    choose_begin_path(locals);
    if (locals->shared.checking) {
        locals->regions[depth].quarantine = hrt_locals_live_top(locals);
        locals->regions[depth].bytes_below = hrt_locals_in_use(locals);
        locals->quarantine_end = 0;
    }
    hrt_locals_push(locals, site.text, frame);
    return true;
}

static void end_innermost(struct hrt_locals *locals, hrt_site site) {
    if (locals->shared.checking) {
        hrt_checking_end_region(locals, site.text);
    } else {
        uint64_t mark = locals->regions[locals->shared.depth - 1].mark;
        uint64_t in_use = hrt_locals_in_use(locals);
        hrt_locals_pop(locals, site.text, in_use - hrt_arenas_bytes_below(locals, mark), in_use,
                       mark);
    }
    hrt_arenas_retreat(locals);
}

static void end_newer_than(struct hrt_locals *locals, uint64_t serial, hrt_site site) {
    while (locals->shared.depth > 0 && locals->regions[locals->shared.depth - 1].serial > serial) {
        end_innermost(locals, site);
    }
}

static bool is_open(const struct hrt_locals *locals, uint64_t serial) {
    uint32_t depth = locals->shared.depth;
    while (depth > 0 && locals->regions[depth - 1].serial > serial) {
        depth--;
    }
    return depth > 0 && locals->regions[depth - 1].serial == serial;
}

void hrt_region_end_slow(struct hrt_mutator *mutator, const struct hrt_mutator *owner,
                         uint64_t serial, hrt_site begin_site, hrt_site site) {
    struct hrt_locals *locals = &mutator->locals;
    struct decode_region_fault fault = {
        .site = (uintptr_t)site.text,
        .region_site = (uintptr_t)begin_site.text,
    };
    if (serial == 0) {
        return;
    }
    if (serial == NO_REGION) {
        fault.kind = DECODE_REGION_FAULT_NOT_OPEN;
    } else if (owner != mutator) {
        fault.kind = DECODE_REGION_FAULT_WRONG_THREAD;
    } else if (!is_open(locals, serial)) {
        fault.kind = DECODE_REGION_FAULT_ENDED_TWICE;
    } else if (locals->regions[locals->shared.depth - 1].serial != serial) {
        fault.kind = DECODE_REGION_FAULT_OUT_OF_ORDER;
        fault.other_site = locals->regions[locals->shared.depth - 1].site;
    }
    if (fault.kind != DECODE_REGION_FAULT_NONE) {
        hrt_checking_report(locals, fault);
    }
    if (fault.kind == DECODE_REGION_FAULT_NONE || fault.kind == DECODE_REGION_FAULT_OUT_OF_ORDER) {
        end_newer_than(locals, serial - 1, site);
    }
}

void hrt_unwind_at(struct hrt_mutator *mutator, hrt_unwind_point point, hrt_site site) {
    if (point.shadow_mark < hrt_shadow_mark(mutator)) {
        hrt_shadow_unwind(mutator, point.shadow_mark);
    }
    while (mutator->locals.shared.depth > 0 &&
           hrt_region_innermost(mutator).serial > point.last_serial) {
        hrt_region_end_at(mutator, hrt_region_innermost(mutator), site);
    }
}

bool hrt_is_local(const struct hrt_mutator *mutator, const void *object) {
    return object && !hrt_in_heap(object) &&
           decode_arena_of(mutator->locals.shared.arenas, (uintptr_t)object) >= 0;
}

bool hrt_innermost_region_holds(const struct hrt_mutator *mutator, const void *object) {
    const struct hrt_locals *locals = &mutator->locals;
    const struct decode_arena *arenas = locals->shared.arenas;
    return object && !hrt_in_heap(object) && locals->shared.depth > 0 &&
           decode_local_height(arenas, (uintptr_t)object) >=
               decode_local_height(arenas, locals->regions[locals->shared.depth - 1].mark);
}

struct hrt_region_statistics hrt_get_region_statistics(const struct hrt_mutator *mutator) {
    const struct hrt_locals *locals = &mutator->locals;
    uint64_t in_use = hrt_locals_in_use(locals);
    struct hrt_region_statistics statistics = {
        .regions = locals->shared.last_serial,
        .open_regions = locals->shared.depth,
        .allocated_bytes = locals->shared.ended_bytes + in_use,
        .bytes_in_use = in_use,
        .high_water_bytes = in_use > locals->shared.high_water ? in_use : locals->shared.high_water,
        .faults = locals->shared.fault_count,
    };
    for (int i = 0; i < DECODE_MAX_ARENAS; i++) {
        statistics.resident_bytes += locals->shared.arenas[i].resident;
    }
    return statistics;
}

void hrt_locals_trim(struct hrt_mutator *mutator) {
    hrt_arenas_trim(&mutator->locals, 0);
}

void hrt_locals_each_run(const struct hrt_locals *locals,
                         void (*visit)(void *context, char *start, char *end), void *context) {
    hrt_arenas_each_run(locals, locals->shared.arenas[0].base, hrt_locals_live_top(locals), visit,
                        context);
}
