/* The rules on regions and locals. */
#include "regions.h"

#include "view.h"

#include <heap/regions.h>

#include <inttypes.h>

enum {
    /* So many open regions in a row from one site are more likely a loop than a recursion. */
    SUSPICIOUS_DEPTH = 10000
};

static const char *site_at(struct heap *heap, heap_addr address) {
    const char *site = hrt_regions_site_at(heap, address);
    return site ? site : "";
}

static const char *site_text(struct heap *heap, uint64_t site, const char *fallback) {
    const char *text = hrt_view_name(heap, heap_addr_of(site), NULL);
    return text ? text : fallback;
}

static bool is_poison(const struct heap *heap, heap_addr address) {
    uint32_t word;
    return dump_read(heap->dump, address, &word, sizeof word) &&
           word == UINT32_C(0x01010101) * DECODE_FREED_BYTE;
}

bool hrt_regions_refine(struct heap *heap, struct checker *checker, struct diagnosis *diagnosis) {
    heap_addr target = diagnosis->value->target;
    const struct hrt_local_stack *stack = hrt_regions_stack_at(&hrt_view_of(heap)->regions, target);
    if (!stack) {
        return false;
    }
    if (stack->damage) {
        diagnosis->rule = RULE_COUNT;
        return true;
    }
    const struct decode_locals *locals = &stack->locals;
    const char *where = "points past the live top of";
    const struct decode_ended_region *ended = decode_last_holder(locals, stack->ended, target.raw);
    if (target.raw < locals->arenas[decode_arena_of(locals->arenas, target.raw)].top) {
        bool poisoned = is_poison(heap, target);
        if (!poisoned && !ended) {
            return true;
        }
        where = poisoned ? "points to poisoned memory in" : "points inside a newer local on";
    }
    diagnosis->rule = RULE_REGION_DANGLING;
    diagnosis->cause =
        "a local outlived its region; HRT_OPTIONS=check_regions stops at a bad store";
    if (!ended) {
        diagnosis->message =
            check_text(checker, "%s thread %d's local stack, where no recently ended region lay",
                       where, (int)stack->thread);
        return true;
    }
    diagnosis->message =
        check_text(checker, "%s thread %d's local stack, last held by the region begun at %s",
                   where, (int)stack->thread, site_text(heap, ended->site, "an unknown site"));
    if (ended->end_site != ended->site && ended->end_site != 0) {
        diagnosis->message = check_text(checker, "%s and ended at %s", diagnosis->message,
                                        site_text(heap, ended->end_site, "an unknown site"));
    }
    if (locals->checking) {
        diagnosis->cause = "a local outlived its region";
    }
    return true;
}

void hrt_regions_report_escape(struct heap *heap, struct checker *checker, struct place place,
                               heap_addr target) {
    check_report(checker, RULE_REGION_ESCAPE, place,
                 "a local was stored where hrt_copy_to_heap was needed",
                 "is in the heap but refers to %s, a local of the region begun at %s",
                 check_describe_address(checker, target), site_at(heap, target));
}

/* The field of `holder` that lies at `address`, or else that refers to it. */
static struct place place_of(struct heap *heap, heap_id holder, heap_addr address, bool is_slot) {
    struct heap_object object;
    struct heap_error ignored; /* the finding then names no field */
    uint64_t count = heap_describe(heap, holder, &object, &ignored) ? object.field_count : 0;
    for (uint64_t i = 0; i < count; i++) {
        struct heap_field field;
        heap_field(heap, holder, i, &field);
        if ((is_slot ? field.address : field.target).raw == address.raw) {
            return check_place_field(heap, holder, i);
        }
    }
    return check_place_object(heap, holder);
}

static void check_recorded_fault(struct heap *heap, struct checker *checker,
                                 const struct hrt_local_stack *stack) {
    const struct decode_region_fault *fault = &stack->locals.fault;
    enum rule rule = RULE_REGION_END;
    switch (fault->kind) {
    case DECODE_REGION_FAULT_NONE:
        return;
    case DECODE_REGION_FAULT_HEAP_ESCAPE:
        rule = RULE_REGION_ESCAPE;
        break;
    case DECODE_REGION_FAULT_OUTER_ESCAPE:
    case DECODE_REGION_FAULT_THREAD_ESCAPE:
        rule = RULE_REGION_ORDER;
        break;
    case DECODE_REGION_FAULT_DANGLING:
        rule = RULE_REGION_DANGLING;
        break;
    default:
        break;
    }
    heap_addr slot = heap_addr_of(fault->slot);
    heap_id holder = heap_object_at(heap, slot);
    struct place place = holder == HEAP_NO_OBJECT ? check_place_address(stack->address)
                                                  : place_of(heap, holder, slot, true);
    place.has_word = fault->slot != 0;
    place.slot = slot;
    place.word = fault->value;
    place.folded = stack->locals.fault_count > 1 ? stack->locals.fault_count - 1 : 0;
    char text[5 * DECODE_MAX_SITE_BYTES];
    decode_describe_region_fault(text, sizeof text, fault->kind, site_text(heap, fault->site, NULL),
                                 site_text(heap, fault->region_site, NULL),
                                 site_text(heap, fault->other_site, NULL));
    if (check_applies(checker, rule)) {
        check_report(checker, rule, place, NULL, "on thread %d, %s", (int)stack->thread, text);
    }
}

static bool may_refer(const struct hrt_regions *regions, const struct hrt_local_stack *stack,
                      heap_addr holder, heap_addr target) {
    const struct hrt_local_stack *other = hrt_regions_stack_at(regions, target);
    if (other != stack) {
        return !other;
    }
    return decode_depth_of(&stack->locals, stack->regions, target.raw) <=
           decode_depth_of(&stack->locals, stack->regions, holder.raw);
}

static void check_batch(struct heap *heap, struct checker *checker, const struct hrt_local_run *run,
                        const struct scan_batch *batch, const heap_id *ids, heap_id *last_blamed) {
    const struct hrt_regions *regions = &hrt_view_of(heap)->regions;
    const struct hrt_local_stack *stack = &regions->stacks.items[run->stack];
    for (size_t i = 0; i < batch->target_count; i++) {
        heap_addr holder = batch->objects[batch->holders[i]].address;
        heap_addr target = batch->targets[i];
        bool is_just_below = target.raw >= run->range.start.raw && target.raw <= holder.raw;
        if (is_just_below || ids[batch->holders[i]] == *last_blamed ||
            may_refer(regions, stack, holder, target) ||
            heap_referent(heap, target) == HEAP_NO_OBJECT) {
            continue;
        }
        *last_blamed = ids[batch->holders[i]];
        bool same_thread = hrt_regions_stack_at(regions, target) == stack;
        check_report(checker, RULE_REGION_ORDER, place_of(heap, *last_blamed, target, false),
                     "a store after the inner region began; that region will end first",
                     "is a local of the region begun at %s but refers to %s, in %s begun at %s",
                     site_at(heap, holder), check_describe_address(checker, target),
                     same_thread ? "the younger region" : "another thread's region",
                     site_at(heap, target));
    }
}

static void check_order(struct heap *heap, struct checker *checker,
                        const struct hrt_local_run *run) {
    const struct index *index = &heap->index;
    struct index_cursor cursor =
        index_cursor(index, index_count_below(index, run->range.start),
                     index_count_below(index, heap_range_end(run->range)), false);
    struct scan_batch batch = {0};
    heap_id ids[SCAN_OBJECTS];
    heap_id last_blamed = HEAP_NO_OBJECT;
    while ((batch.count = index_cursor_next(&cursor, batch.objects, ids)) != 0) {
        batch.resume = 0;
        for (batch.next = 0; batch.next < batch.count;) {
            heap->backend->scan(heap, &batch);
            check_batch(heap, checker, run, &batch, ids, &last_blamed);
        }
    }
}

/* Judges together the `count` regions from `first`, which all began at one site. */
static void check_unended(struct heap *heap, struct checker *checker, struct heap_regions all,
                          size_t first, size_t count) {
    struct heap_region sum = heap_regions_sum(&all, first, count);
    bool piles_up = count >= SUSPICIOUS_DEPTH && sum.reachable.bytes <= sum.held.bytes / 2;
    if (!piles_up && !heap_region_is_mostly_dead(&sum)) {
        return;
    }
    struct place place = all.regions[first].held.objects == 0
                             ? check_place_address(heap_addr_of(0))
                             : check_place_object(heap, heap_region_object(heap, first, 0));
    const char *subject =
        count == 1 ? check_text(checker, "the region begun at %s holds", sum.site)
                   : check_text(checker, "%zu open regions begun at %s hold", count, sum.site);
    const char *shape = !sum.commonest_type
                            ? ""
                            : check_text(checker, "; %" PRIu64 " of the dead locals are of type %s",
                                         sum.commonest_count, sum.commonest_type);
    check_report(checker, RULE_REGION_UNENDED, place,
                 count == 1 ? "a loop that needs a region for each iteration"
                            : "a path that begins a region and never ends it",
                 "on thread %d, %s %" PRIu64 " bytes, of which %" PRIu64 " are reachable%s",
                 (int)sum.thread, subject, sum.held.bytes, sum.reachable.bytes, shape);
}

/* Finding what is reachable takes a trace of its own, which small stacks cannot justify. */
static bool any_is_large(const struct hrt_regions *regions) {
    struct heap_region all = {0};
    for (size_t i = 0; i < regions->runs.count; i++) {
        all.held.bytes += regions->runs.items[i].range.size;
    }
    all.held.objects = all.held.bytes / DECODE_GRANULE;
    bool deep = false;
    for (size_t i = 0; i < regions->stacks.count; i++) {
        deep = deep || regions->stacks.items[i].locals.depth >= SUSPICIOUS_DEPTH;
    }
    return deep || heap_region_is_mostly_dead(&all);
}

static bool check_growth(struct heap *heap, struct checker *checker, struct heap_error *error) {
    struct heap_regions all;
    if (!heap_regions(heap, &all, error)) {
        return false;
    }
    for (size_t first = 0; first < all.region_count;) {
        size_t count = heap_regions_alike(&all, first);
        check_unended(heap, checker, all, first, count);
        first += count;
    }
    return true;
}

bool hrt_regions_check(struct heap *heap, struct checker *checker, struct heap_error *error) {
    const struct hrt_regions *regions = &hrt_view_of(heap)->regions;
    for (size_t i = 0; i < regions->stacks.count; i++) {
        const struct hrt_local_stack *stack = &regions->stacks.items[i];
        if (stack->damage && check_applies(checker, RULE_REGION_STACK)) {
            check_report(checker, RULE_REGION_STACK, check_place_address(stack->address),
                         "a stray write to the runtime's own memory",
                         "thread %d's local stack is damaged: %s", (int)stack->thread,
                         stack->damage);
        }
        check_recorded_fault(heap, checker, stack);
    }
    if (check_applies(checker, RULE_REGION_ORDER)) {
        for (size_t i = 0; i < regions->runs.count; i++) {
            check_order(heap, checker, &regions->runs.items[i]);
        }
    }
    return !check_applies(checker, RULE_REGION_UNENDED) || !any_is_large(regions) ||
           !check_knows_garbage(checker) || check_growth(heap, checker, error);
}
