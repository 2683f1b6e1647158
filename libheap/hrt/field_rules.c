/* Rules on single fields: the barrier, escapes, weak references, texts and hidden pointers. */
#include "check.h"

#include <support/bits.h>
#include <support/pages.h>

#include <inttypes.h>

enum {
    PROGRESS_HOLDERS = 1 << 18
};

struct field_checker {
    struct heap *heap;
    struct checker *checker;
    const struct hrt_view *view;
    bool checks_barrier;
    uint64_t *remembered; /* a bit for each position in the index */
};

/* The object being looked at. */
struct holder {
    heap_id id;
    struct object_ref ref;
    const struct hrt_type_view *type;
};

static void field_checker_deinit(struct field_checker *fields) {
    pages_free(fields->remembered);
}

static bool is_traced_slot(const struct field_checker *fields, struct object_ref ref,
                           heap_addr slot) {
    const struct hrt_type_view *type = hrt_view_type_of(fields->view, ref);
    uint64_t offset = slot.raw - ref.address.raw;
    if (offset >= type->fixed_bytes) {
        return type->has_traced_elements && offset % fields->view->machine.word_size == 0;
    }
    for (uint32_t i = 0; i < type->traced_count; i++) {
        if (type->traced[i].offset == offset) {
            return true;
        }
    }
    return false;
}

/* The object that the last entry lay in. Most often the next one does too, in a large array. */
struct recent {
    struct object_ref ref;
    uint64_t bytes;
};

static void load_entry(struct field_checker *fields, struct recent *recent, heap_addr entry,
                       heap_addr slot) {
    struct heap *heap = fields->heap;
    if (slot.raw - recent->ref.address.raw >= recent->bytes) {
        heap_id object = heap_object_at(heap, slot);
        *recent = object == HEAP_NO_OBJECT ? (struct recent){0}
                                           : (struct recent){index_ref(&heap->index, object),
                                                             heap_object_bytes(heap, object)};
    }
    if (recent->bytes > 0 && is_traced_slot(fields, recent->ref, slot)) {
        uint64_t position = index_position_from(&heap->index, slot);
        bits_set(fields->remembered, position);
    } else if (recent->bytes > 0 || hrt_check_is_lost(heap, fields->checker, slot)) {
        check_report(fields->checker, RULE_REMEMBERED_SET, check_place_word(entry, slot.raw),
                     "hrt_store was given a slot that is not in its holder",
                     "a remembered set lists %#" PRIx64 ", which is no traced slot: it is %s",
                     slot.raw, check_describe_address(fields->checker, slot));
        check_discard_text(fields->checker);
    }
}

static bool is_remembered(const struct field_checker *fields, heap_addr slot) {
    uint64_t position = index_position_from(&fields->heap->index, slot);
    return bits_test(fields->remembered, position);
}

static bool load_remembered(struct field_checker *fields) {
    const struct hrt_view *view = fields->view;
    fields->remembered = pages_allocate(fields->heap->index.word_count, sizeof(uint64_t));
    if (!fields->remembered) {
        return false;
    }
    bool is_whole = !view->lacks_mutators;
    struct recent recent = {0};
    for (size_t i = 0; i < view->mutators.count; i++) {
        struct hrt_table set = view->mutators.items[i].remembered;
        is_whole &= !set.is_missing;
        for (uint64_t j = 0; j < set.count; j++) {
            load_entry(
                fields, &recent, heap_addr_plus(set.address, j * sizeof(struct decode_remembered)),
                HRT_ADDRESS(view, HRT_RECORD(set, decode_remembered, j), decode_remembered, slot));
        }
    }
    if (!is_whole) {
        check_skip(fields->checker, RULE_MISSED_BARRIER, true,
                   "a remembered set is not in the dump");
    } else if (view->remembered_incomplete) {
        check_skip(fields->checker, RULE_MISSED_BARRIER, false,
                   "the runtime stopped remembering stores, and its next collection is major");
    }
    fields->checks_barrier = is_whole && !view->remembered_incomplete &&
                             (view->options & DECODE_OPTION_GENERATIONAL) != 0;
    return true;
}

static void report_lost_weak_field(struct field_checker *fields, struct holder holder,
                                   uint64_t index, heap_addr target) {
    struct heap *heap = fields->heap;
    struct place place = check_place_field(heap, holder.id, index);
    const char *where = check_describe_address(fields->checker, target);
    if (index == 0) {
        check_report(fields->checker, RULE_DANGLING_POINTER, place,
                     "a weak reference was stored without the barrier, or overwritten",
                     "weakly holds %#" PRIx64 ", which is no object: it is %s", place.word, where);
        return;
    }
    struct heap_field key;
    heap_field(heap, holder.id, 0, &key);
    if (key.object == HEAP_NO_OBJECT || heap_is_reachable(heap, key.object)) {
        check_report(fields->checker, RULE_EPHEMERON, place,
                     "the data was stored without the barrier, or freed while the key lived",
                     "the key, %s, is alive, but the data, %#" PRIx64 ", is no object: it is %s",
                     key.object == HEAP_NO_OBJECT
                         ? check_text(fields->checker, "%#" PRIx64, key.raw)
                         : check_describe_address(fields->checker, key.target),
                     target.raw, where);
    }
}

static void check_reference(struct field_checker *fields, struct holder holder, uint64_t index,
                            heap_addr target) {
    struct heap *heap = fields->heap;
    const struct hrt_view *view = fields->view;
    heap_addr slot = heap_addr_plus(holder.ref.address, hrt_types_offset(holder.type, index));
    bool needs_barrier =
        fields->checks_barrier && hrt_view_is_old(view, holder.ref) && !is_remembered(fields, slot);
    bool is_in_heap = heap_range_contains(view->reservation, target);
    if (index >= holder.type->weak_count && is_in_heap && !needs_barrier) {
        return;
    }
    const struct extent *extent;
    if (index_find(&heap->index, target, &extent) == INDEX_NOWHERE) {
        if (index < holder.type->weak_count && view->phase == DECODE_PHASE_RUNNING &&
            hrt_check_is_lost(heap, fields->checker, target)) {
            report_lost_weak_field(fields, holder, index, target);
        }
        return;
    }
    if (!is_in_heap) {
        hrt_regions_report_escape(heap, fields->checker, check_place_field(heap, holder.id, index),
                                  target);
        return;
    }
    if (needs_barrier && !hrt_view_is_old(view, index_ref_in(extent, target))) {
        check_report(fields->checker, RULE_MISSED_BARRIER,
                     check_place_field(heap, holder.id, index),
                     "a plain assignment where HRT_SET or hrt_store was needed",
                     "is old and refers to the young %s, but is in no remembered set, so the next "
                     "minor collection will not see the reference",
                     check_describe_address(fields->checker, target));
    }
}

static void check_raw_word(struct field_checker *fields, struct holder holder, uint64_t index,
                           heap_addr word) {
    struct heap *heap = fields->heap;
    const struct extent *extent;
    uint64_t position = index_find(&heap->index, word, &extent);
    if (position != INDEX_NOWHERE && check_knows_garbage(fields->checker) &&
        !index_is_reached(&heap->index, position)) {
        check_report(fields->checker, RULE_UNTRACED_POINTER,
                     check_place_field(heap, holder.id, index),
                     "the field is a pointer, but its type registers it as raw",
                     "is not traced, yet holds the address of %s, which nothing keeps alive",
                     check_describe_address(fields->checker, word));
    }
}

static void check_holder(struct field_checker *fields, heap_id id) {
    struct heap *heap = fields->heap;
    const struct hrt_view *view = fields->view;
    struct holder holder = {.id = id, .ref = index_ref(&heap->index, id)};
    const struct hrt_type_view *type = holder.type = hrt_view_type_of(view, holder.ref);
    if (type->kind == DECODE_TYPE_TEXT) {
        struct place place = check_place_field(heap, id, 0);
        check_report(fields->checker, RULE_CONTENTS, place,
                     "a write ran past the end of the text, or changed its length or size",
                     "a text of length %" PRIu64 " does not end, with a NUL, in its last word",
                     place.word);
        return;
    }
    const struct decode_machine machine = view->machine;
    const struct hrt_watch watch = hrt_watch_of(view);
    const bool is_old = hrt_view_is_old(view, holder.ref);
    uint64_t count = type->slot_count;
    count += type->has_traced_elements ? hrt_view_element_count(view, holder.ref) : 0;
    for (uint64_t i = 0; i < count; i++) {
        struct hrt_slot_view slot = hrt_types_slot(type, i);
        uint64_t word = decode_word(machine, holder.ref.bytes + hrt_types_offset(type, i));
        if (decode_slot_is_traced(slot.kind)) {
            heap_addr target = decode_target(view->types.schemes[slot.scheme], word);
            if (target.raw != 0 &&
                (i < type->weak_count || hrt_is_suspect(watch, is_old, target))) {
                check_reference(fields, holder, i, target);
            }
        } else if (slot.declared == DECODE_SLOT_RAW && heap->damage.count == 0) {
            check_raw_word(fields, holder, i, heap_addr_of(word));
        }
    }
}

bool hrt_check_fields(struct heap *heap, struct checker *checker, struct heap_error *error) {
    CLEANUP(field_checker_deinit)
    struct field_checker fields = {
        .heap = heap,
        .checker = checker,
        .view = hrt_view_of(heap),
    };
    bool has_barrier = check_applies(checker, RULE_MISSED_BARRIER);
    if (check_applies(checker, RULE_REMEMBERED_SET) && has_barrier && !load_remembered(&fields)) {
        return heap_fail_memory(error);
    }
    size_t count = heap->flagged_holders.count;
    for (size_t i = 0; i < count; i++) {
        if (i % PROGRESS_HOLDERS == 0 && !heap_report_progress(heap, "checking", i, count, error)) {
            return false;
        }
        check_holder(&fields, heap->flagged_holders.items[i]);
        check_discard_text(checker);
    }
    return true;
}
