/* Runs libhrt's rules, and has those on forwarding, finalizers and broken references. */
#include "check.h"

#include "headers.h"

#include <inttypes.h>

static const char *const unrooted =
    "a reference was kept across a collection without a root, or stored without the barrier";

static const char *describe_free_memory(struct heap *heap, struct checker *checker,
                                        heap_addr address) {
    const struct hrt_view *view = hrt_view_of(heap);
    if (!heap_range_contains(view->block_space, address)) {
        return "the space for large objects, where there is none";
    }
    if (hrt_view_block_state(view, address) <= DECODE_BLOCK_FREE) {
        return "a free block";
    }
    uint64_t offset = (address.raw - view->block_space.start.raw) % DECODE_BLOCK_BYTES;
    heap_addr block = heap_addr_minus(address, offset);
    uint8_t marks[DECODE_LINES_PER_BLOCK];
    hrt_view_line_marks(heap, block, marks);
    uint64_t line = offset / DECODE_LINE_BYTES;
    return check_text(checker, "%s line %" PRIu64 " of the block at %#" PRIx64,
                      marks[line] ? "a gap between survivors on" : "the free", line, block.raw);
}

/* What freed memory still says about the object that it held. */
static const char *describe_remains(struct heap *heap, struct checker *checker, heap_addr address) {
    const struct hrt_view *view = hrt_view_of(heap);
    uint8_t bytes[DECODE_GRANULE];
    heap_addr copy;
    uint64_t size;
    if (!dump_read(heap->dump, address, bytes, sizeof bytes)) {
        return "";
    }
    if (decode_u64(view->machine, bytes) == HRT_POISON_WORD) {
        return ", which is poisoned";
    }
    if (hrt_headers_forwarded(heap, address, &copy, &size)) {
        return check_text(checker, ", from where an object was moved to %#" PRIx64, copy.raw);
    }
    if (hrt_headers_object_at(heap, address, &size)) {
        return check_text(checker, ", where a freed %s still lies",
                          hrt_view_type_of(view, (struct object_ref){address, bytes})->name);
    }
    return "";
}

/* An array whose size has grown swallows its neighbours, and makes references to them interior. */
static bool is_swallowed(struct heap *heap, heap_addr target) {
    const struct hrt_view *view = hrt_view_of(heap);
    struct object_ref array = index_ref(&heap->index, heap_object_at(heap, target));
    uint64_t size;
    return hrt_view_type_of(view, array)->element_bytes != 0 && !hrt_view_is_old(view, array) &&
           hrt_headers_object_at(heap, target, &size);
}

static void refine(struct heap *heap, struct checker *checker, struct diagnosis *diagnosis) {
    const struct hrt_view *view = hrt_view_of(heap);
    const struct heap_field *value = diagnosis->value;
    if (hrt_regions_refine(heap, checker, diagnosis)) {
        return;
    }
    heap_addr granule = heap_addr_of(value->raw - value->raw % DECODE_GRANULE);
    bool is_in_heap = heap_range_contains(view->block_space, value->target) ||
                      heap_range_contains(view->large_space, value->target);
    if (value->scheme && hrt_view_starts_object(heap, granule)) {
        diagnosis->rule = RULE_MISALIGNED_POINTER;
        diagnosis->message = check_text(checker, "means %s, but that is not aligned as %s needs",
                                        check_describe_address(checker, granule), value->scheme);
        diagnosis->cause = "the referent's type was registered with too little alignment";
    } else if (diagnosis->rule == RULE_INTERIOR_POINTER) {
        if (is_swallowed(heap, value->target)) {
            check_diagnose_swallowed(checker, diagnosis);
        }
    } else if (is_in_heap && diagnosis->rule != RULE_MISALIGNED_POINTER) {
        diagnosis->rule = RULE_DANGLING_POINTER;
        diagnosis->message = check_text(checker, "points into %s%s",
                                        describe_free_memory(heap, checker, value->target),
                                        describe_remains(heap, checker, value->target));
        diagnosis->cause = unrooted;
    } else if (value->raw == HRT_POISON_WORD >> (64 - 8 * view->machine.word_size)) {
        diagnosis->message = "is the poison that fills freed memory";
        diagnosis->cause = "it was read from an object that had been freed";
    }
    if (diagnosis->place.root != HEAP_NO_INDEX &&
        heap->roots.items[diagnosis->place.root].kind == HRT_ROOT_PIN) {
        diagnosis->rule = RULE_PIN;
        diagnosis->cause = "something other than an object of the heap was pinned";
    }
}

struct referrers {
    uint64_t to_original;
    uint64_t to_copy;
    heap_id holder; /* of the original, or HEAP_NO_OBJECT */
};

static void count_referrer(struct referrers *referrers, struct hrt_forwarding forwarding,
                           heap_addr target, heap_id holder) {
    referrers->to_copy += target.raw == forwarding.copy.raw;
    if (target.raw == forwarding.original.raw) {
        referrers->to_original++;
        referrers->holder = holder;
    }
}

static struct referrers find_referrers(struct heap *heap, struct hrt_forwarding forwarding) {
    struct referrers referrers = {.holder = HEAP_NO_OBJECT};
    for (size_t i = 0; i < heap->roots.count; i++) {
        count_referrer(&referrers, forwarding, heap->roots.items[i].target, HEAP_NO_OBJECT);
    }
    struct index_cursor cursor = index_cursor(&heap->index, 0, heap->index.object_count, true);
    struct scan_batch batch = {0};
    heap_id ids[SCAN_OBJECTS];
    while ((batch.count = index_cursor_next(&cursor, batch.objects, ids)) != 0) {
        for (batch.next = 0; batch.next < batch.count;) {
            hrt_view_scan(heap, &batch);
            for (size_t i = 0; i < batch.target_count; i++) {
                count_referrer(&referrers, forwarding, batch.targets[i], ids[batch.holders[i]]);
            }
        }
    }
    return referrers;
}

/* Finding referrers takes a pass over the heap, so only the first few get a finding. */
static void check_forwardings(struct heap *heap, struct checker *checker) {
    const struct hrt_view *view = hrt_view_of(heap);
    const size_t listed = view->forwardings.count < 3 ? view->forwardings.count : 3;
    for (size_t i = 0; i < listed; i++) {
        struct hrt_forwarding forwarding = view->forwardings.items[i];
        struct referrers referrers = find_referrers(heap, forwarding);
        uint64_t header = 0;
        dump_read_word(heap->dump, forwarding.original, &header);
        struct place place = check_place_word(forwarding.original, header);
        place.folded = i + 1 == listed ? view->forwardings.count - listed : 0;
        const char *example =
            referrers.holder == HEAP_NO_OBJECT
                ? ""
                : check_text(
                      checker, " (as from %s)",
                      check_describe_address(checker, heap_object_address(heap, referrers.holder)));
        check_report(checker, RULE_FORWARDING, place,
                     "the collector both kept the object in place and evacuated it",
                     "%#" PRIx64 " is still forwarded to %s; references to the original: %" PRIu64
                     "%s, to the copy: %" PRIu64,
                     forwarding.original.raw, check_describe_address(checker, forwarding.copy),
                     referrers.to_original, example, referrers.to_copy);
    }
}

static void check_moved_pins(struct heap *heap, struct checker *checker) {
    for (size_t i = 0; i < heap->roots.count; i++) {
        const struct root *root = &heap->roots.items[i];
        heap_addr copy = root->kind == HRT_ROOT_PIN
                             ? hrt_view_copy_of(hrt_view_of(heap), root->target)
                             : heap_addr_of(0);
        if (copy.raw != 0) {
            check_report(checker, RULE_PIN, check_place_root(heap, i),
                         "the collector evacuated the object in spite of its pin",
                         "pins %#" PRIx64 ", which has been moved to %#" PRIx64, root->target.raw,
                         copy.raw);
        }
    }
}

static void check_tables(struct heap *heap, struct checker *checker) {
    const struct hrt_view *view = hrt_view_of(heap);
    const char *cause = "a stray write to the runtime's own memory";
    for (size_t i = 0; i < view->contradictions.count; i++) {
        const struct hrt_contradiction *found = &view->contradictions.items[i];
        check_report(checker, RULE_METADATA, check_place_address(found->address), cause, "%s",
                     found->message);
    }
    for (uint64_t i = 0; i < view->finalizers.count; i++) {
        heap_addr object = HRT_ADDRESS(view, HRT_RECORD(view->finalizers, decode_finalizer, i),
                                       decode_finalizer, object);
        if (hrt_check_is_lost(heap, checker, object)) {
            heap_addr record =
                heap_addr_plus(view->finalizers.address, i * sizeof(struct decode_finalizer));
            check_report(checker, RULE_METADATA, check_place_word(record, object.raw), cause,
                         "a finalizer is registered for %#" PRIx64 ", where no object starts",
                         object.raw);
        }
    }
}

bool hrt_check_is_lost(const struct heap *heap, const struct checker *checker, heap_addr target) {
    return !hrt_view_starts_object(heap, target) && !check_is_damaged(checker, target) &&
           hrt_view_resolve(heap, &target) == RESOLUTION_BROKEN;
}

bool hrt_check_heap(struct heap *heap, struct checker *checker, struct heap_error *error) {
    const struct hrt_view *view = hrt_view_of(heap);
    if (view->missing_table) {
        check_skip(checker, RULE_METADATA, true,
                   "the runtime's record of its %s is not in the dump", view->missing_table);
    }
    if (view->phase == DECODE_PHASE_SWEEPING) {
        check_skip(checker, RULE_HEADER, true, "the collector was rebuilding its tables");
    }
    if (check_applies(checker, RULE_METADATA)) {
        check_tables(heap, checker);
    }
    if (check_applies(checker, RULE_STRUCT_LAYOUT)) {
        hrt_check_structs(heap, checker);
    }
    if (check_applies(checker, RULE_FORWARDING)) {
        check_forwardings(heap, checker);
    }
    if (check_applies(checker, RULE_PIN) && view->forwardings.count > 0) {
        check_moved_pins(heap, checker);
    }
    check_references(checker, refine);
    hrt_check_lines(heap, checker);
    return hrt_check_fields(heap, checker, error) && hrt_regions_check(heap, checker, error) &&
           (!view->lacks_memory || heap_fail_memory(error));
}
