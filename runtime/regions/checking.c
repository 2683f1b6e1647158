/* Faults, and the mode that catches them as they happen and keeps their evidence. */
#include "stack.h"

#include "heap/heap.h"

#include <hrt/regions.h>

#include <stdio.h>
#include <stdlib.h>

#define POISON (UINT64_C(0x0101010101010101) * DECODE_FREED_BYTE)

static hrt_region_fault_hook *fault_hook;
static void *fault_hook_data;

void hrt_set_region_fault_hook(hrt_region_fault_hook *hook, void *data) {
    fault_hook = hook;
    fault_hook_data = data;
}

static const char *site_text(uint64_t site) {
    return (const char *)(uintptr_t)site;
}

void hrt_checking_report(struct hrt_locals *locals, struct decode_region_fault fault) {
    struct decode_locals *shared = &locals->shared;
    if (shared->fault_count++ == 0) {
        struct decode_region_fault unpublished = fault;
        unpublished.kind = DECODE_REGION_FAULT_NONE;
        shared->fault = unpublished;
        hrt_order_stores();
        shared->fault.kind = fault.kind;
    }
    if (!shared->checking) {
        return;
    }
    char message[5 * DECODE_MAX_SITE_BYTES];
    decode_describe_region_fault(message, sizeof message, fault.kind, site_text(fault.site),
                                 site_text(fault.region_site), site_text(fault.other_site));
    if (!fault_hook) {
        fprintf(stderr, "hrt: %s\n", message);
        abort();
    }
    fault_hook(&fault, message, fault_hook_data);
}

static void poison_run(void *context, char *start, char *end) {
    (void)context;
    memset(start, DECODE_FREED_BYTE, (size_t)(end - start));
}

/* Whether the poison under `region` has waited long enough, or is more than can be afforded. */
static bool is_time_to_reuse(const struct hrt_locals *locals, const struct decode_region *region) {
    uint64_t waiting = hrt_arenas_bytes_below(locals, region->mark) -
                       hrt_arenas_bytes_below(locals, region->quarantine);
    bool history_is_full =
        locals->shared.ended_count - locals->ended_at_reuse > locals->shared.ended_mask / 2;
    return waiting > QUARANTINE_RUN_BYTES || (waiting > 0 && history_is_full) ||
           locals->poisoned_bytes > QUARANTINE_TOTAL_BYTES;
}

void hrt_checking_end_region(struct hrt_locals *locals, const char *site) {
    struct decode_region region = locals->regions[locals->shared.depth - 1];
    uint64_t cursor = locals->shared.cursor;
    uint64_t live_top = hrt_locals_live_top(locals);
    uint64_t in_use = hrt_locals_in_use(locals);
    uint64_t freed = in_use - region.bytes_below;
    bool reuse = is_time_to_reuse(locals, &region);

    /* With the cursor lowered, the inspector does not see the poison half written. */
    hrt_locals_pop(locals, site, freed, in_use, region.mark);
    hrt_arenas_each_run(locals, region.mark, live_top, poison_run, NULL);
    hrt_order_stores();
    locals->poisoned_bytes += freed;
    if (reuse) {
        locals->poisoned_bytes -=
            locals->bias + cursor - hrt_arenas_bytes_below(locals, region.quarantine);
        locals->ended_at_reuse = locals->shared.ended_count;
        cursor = region.quarantine;
    }
    locals->shared.cursor = cursor;
    locals->quarantine_start = region.quarantine;
    locals->quarantine_end = cursor;
}

static uint32_t depth_of(const struct hrt_locals *locals, const void *local) {
    return decode_depth_of(&locals->shared, locals->regions, (uintptr_t)local);
}

static uint64_t site_of(const struct hrt_locals *locals, const void *local) {
    return (locals->regions + depth_of(locals, local) - 1)->site;
}

static bool has_ended(const struct hrt_locals *locals, const void *object) {
    const struct decode_arena *arenas = locals->shared.arenas;
    uint64_t height = decode_local_height(arenas, (uintptr_t)object);
    return height != 0 && (height >= decode_local_height(arenas, locals->shared.cursor) ||
                           *(const hrt_word *)object == (uintptr_t)POISON);
}

static void blame_ended_region(const struct hrt_locals *locals, struct decode_region_fault *fault) {
    const struct decode_locals *shared = &locals->shared;
    const struct decode_ended_region *region =
        decode_last_holder(shared, locals->ended, fault->value);
    fault->kind = DECODE_REGION_FAULT_DANGLING;
    fault->region_site = region ? region->site : 0;
    fault->other_site = region ? region->end_site : 0;
}

bool hrt_regions_check_use(struct hrt_mutator *mutator, const void *object) {
    if (!has_ended(&mutator->locals, object)) {
        return true;
    }
    struct decode_region_fault fault = {.value = (uintptr_t)object};
    blame_ended_region(&mutator->locals, &fault);
    hrt_checking_report(&mutator->locals, fault);
    return false;
}

static bool is_local_elsewhere(const struct hrt_mutator *mutator, const void *object) {
    const struct decode_spaces *spaces = &hrt_descriptor.spaces;
    if (!object || (uintptr_t)object - spaces->base.word < spaces->size.word ||
        hrt_is_local(mutator, object)) {
        return false;
    }
    const decode_cell *link = &hrt_descriptor.mutators;
    const struct hrt_mutator *other;
    while ((other = (const struct hrt_mutator *)__atomic_load_n(&link->word, __ATOMIC_ACQUIRE))) {
        if (hrt_is_local(other, object)) {
            return true;
        }
        link = &other->shared.next;
    }
    return false;
}

void hrt_regions_check_store(struct hrt_mutator *mutator, void *holder, void *slot,
                             void *referent) {
    struct hrt_locals *locals = &mutator->locals;
    struct decode_region_fault fault = {.slot = (uintptr_t)slot, .value = (uintptr_t)referent};
    bool holder_is_mine = hrt_is_local(mutator, holder);
    bool referent_is_mine = hrt_is_local(mutator, referent);
    if (has_ended(locals, holder) || has_ended(locals, referent)) {
        fault.value = has_ended(locals, holder) ? (uintptr_t)holder : fault.value;
        blame_ended_region(locals, &fault);
    } else if (holder_is_mine && referent_is_mine) {
        if (depth_of(locals, holder) < depth_of(locals, referent)) {
            fault.kind = DECODE_REGION_FAULT_OUTER_ESCAPE;
            fault.region_site = site_of(locals, referent);
            fault.other_site = site_of(locals, holder);
        }
    } else if (referent_is_mine || is_local_elsewhere(mutator, referent)) {
        bool holder_is_local = holder_is_mine || is_local_elsewhere(mutator, holder);
        fault.kind =
            holder_is_local ? DECODE_REGION_FAULT_THREAD_ESCAPE : DECODE_REGION_FAULT_HEAP_ESCAPE;
        fault.region_site = referent_is_mine ? site_of(locals, referent) : 0;
    }
    if (fault.kind != DECODE_REGION_FAULT_NONE) {
        hrt_checking_report(locals, fault);
    }
}
