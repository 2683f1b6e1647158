/* The references of objects, and the few holders that the validator must look at more closely. */
#include "view.h"

#include "check/sift.h"

#include <dump/ranges.h>

/* The output of a scan, and what it needs from the view, where stores cannot alias them. */
struct scanner {
    struct decode_machine machine;
    const struct decode_scheme *schemes;
    bool wants_flags;
    struct hrt_watch watch;
    heap_addr *targets;
    uint8_t *holders;
    size_t count;
    /* Of the holder being scanned. */
    uint8_t holder;
    bool is_old;
    uint64_t is_suspect;
};

DECODE_INLINE heap_addr target_of(const struct decode_scheme *schemes, unsigned scheme,
                                  uint64_t word) {
    return scheme == 0 ? heap_addr_of(word) : decode_target(schemes[scheme], word);
}

DECODE_INLINE void emit(struct scanner *scanner, unsigned scheme, const uint8_t *slot) {
    uint64_t word = decode_word(scanner->machine, slot);
    heap_addr target = target_of(scanner->schemes, scheme, word);
    if (target.raw == 0) {
        return;
    }
    scanner->targets[scanner->count] = target;
    scanner->holders[scanner->count++] = scanner->holder;
    scanner->is_suspect |=
        scanner->wants_flags && hrt_is_suspect(scanner->watch, scanner->is_old, target);
}

/* Whether the length fits the size, and a NUL follows it. */
DECODE_INLINE bool text_is_sound(const struct hrt_view *view, struct object_ref object) {
    const struct hrt_type_view *type = hrt_view_type_of(view, object);
    uint64_t length = decode_word(view->machine, object.bytes + type->slots[0].offset);
    return (length >> __builtin_ctz(type->element_bytes)) + 1 ==
               hrt_view_element_count(view, object) &&
           object.bytes[type->fixed_bytes + length] == '\0';
}

DECODE_INLINE bool hides_a_pointer(const struct hrt_view *view, struct decode_machine machine,
                                   const struct hrt_type_view *type, const uint8_t *bytes) {
    bool found = false;
    for (uint32_t i = 0; i < type->raw_count; i++) {
        heap_addr word = heap_addr_of(decode_word(machine, bytes + type->raw_offsets[i]));
        found |= heap_range_contains(view->reservation, word);
    }
    return found;
}

/* Emits the traced slots from number `*next` on. False, with `*next` set, if room runs out. */
DECODE_INLINE bool scan_slots(struct scanner *scanner, const struct hrt_view *view,
                              const struct hrt_type_view *type, struct object_ref object,
                              uint64_t *next) {
    uint64_t count = type->traced_count;
    count += type->has_traced_elements ? hrt_view_element_count(view, object) : 0;
    uint64_t slot = *next;
    for (; slot < type->traced_count && scanner->count < SCAN_TARGETS; slot++) {
        emit(scanner, type->traced[slot].scheme, object.bytes + type->traced[slot].offset);
    }
    unsigned scheme = type->slots[type->slot_count].scheme;
    for (; slot < count && scanner->count < SCAN_TARGETS; slot++) {
        uint64_t element = slot - type->traced_count;
        emit(scanner, scheme, object.bytes + type->fixed_bytes + element * type->element_bytes);
    }
    *next = slot;
    return slot >= count;
}

DECODE_INLINE void scan_as(const struct hrt_view *view, struct decode_machine machine,
                           bool wants_flags, struct scan_batch *batch) {
    struct scanner scanner = {
        .machine = machine,
        .schemes = view->types.schemes,
        .wants_flags = wants_flags,
        .watch = hrt_watch_of(view),
        .targets = batch->targets,
        .holders = batch->holders,
    };
    size_t next = batch->next;
    uint64_t resume = batch->resume;
    uint64_t flagged = 0;
    for (; next < batch->count && scanner.count < SCAN_TARGETS; next++) {
        struct object_ref object = batch->objects[next];
        uint64_t first = decode_word(machine, object.bytes);
        const struct hrt_type_view *type = hrt_types_of(&view->types, first);
        bool is_in_heap = heap_range_contains(view->reservation, object.address);
        scanner.holder = (uint8_t)next;
        scanner.is_old = decode_header_color(first) == DECODE_COLOR_OLD;
        scanner.is_suspect = wants_flags && hides_a_pointer(view, machine, type, object.bytes);
        bool is_done = true;
        if (type->is_plain && resume == 0 && type->traced_count <= SCAN_TARGETS - scanner.count) {
            for (uint32_t slot = 0; slot < type->traced_count; slot++) {
                emit(&scanner, type->traced[slot].scheme, object.bytes + type->traced[slot].offset);
            }
        } else if (type->kind == DECODE_TYPE_TEXT) {
            flagged |= (uint64_t)(wants_flags && !text_is_sound(view, object)) << next;
        } else {
            if (is_in_heap && type->weak_count > 0) {
                scanner.is_suspect = 1;
                resume = resume == 0 ? type->weak_count : resume;
            }
            is_done = scan_slots(&scanner, view, type, object, &resume);
        }
        flagged |= (scanner.is_suspect & is_in_heap) << next;
        if (!is_done) {
            break;
        }
        resume = 0;
    }
    batch->next = next;
    batch->resume = resume;
    batch->flagged |= flagged;
    batch->target_count = scanner.count;
}

static bool is_native(const struct hrt_view *view) {
    return view->machine.word_size == decode_host_machine().word_size &&
           !decode_needs_swap(view->machine);
}

void hrt_view_scan(const struct heap *heap, struct scan_batch *batch) {
    const struct hrt_view *view = hrt_view_of(heap);
    if (is_native(view) && !batch->wants_flags) {
        scan_as(view, decode_host_machine(), false, batch);
    } else if (is_native(view)) {
        scan_as(view, decode_host_machine(), true, batch);
    } else {
        scan_as(view, view->machine, batch->wants_flags, batch);
    }
}

DECODE_INLINE void sift_slot(const struct hrt_view *view, struct sift_queue *queue, unsigned scheme,
                             const uint8_t *slot) {
    heap_addr target =
        target_of(view->types.schemes, scheme, decode_word(decode_host_machine(), slot));
    sift_add_target(queue, target, target.raw != 0);
}

/* What follows from the last header, since neighbours are often alike. */
struct sifter {
    const struct hrt_view *view;
    uint64_t first;
    const struct hrt_type_view *type;
    uint64_t pointer_words;
    unsigned youth;
};

DECODE_INLINE bool is_plain(void *context, struct sift_queue *queue, struct object_ref object) {
    struct sifter *last = context;
    const struct hrt_view *view = last->view;
    uint64_t first = decode_word(decode_host_machine(), object.bytes);
    if (first != last->first) {
        last->first = first;
        last->type = hrt_types_of(&view->types, first);
        last->pointer_words = last->type->pointer_words;
        last->youth = decode_header_color(first) == DECODE_COLOR_OLD ? 0 : SIFT_YOUNG_HOLDER;
    }
    const struct hrt_type_view *type = last->type;
    queue->holder += last->youth;
    if (__builtin_expect(last->pointer_words != 0, 1)) {
        for (uint64_t words = last->pointer_words; words != 0; words &= words - 1) {
            sift_slot(view, queue, 0, object.bytes + (size_t)__builtin_ctzll(words) * sizeof words);
        }
        return true;
    }
    if (type->kind == DECODE_TYPE_TEXT) {
        return text_is_sound(view, object);
    }
    const struct hrt_traced_slot *end = type->traced + type->traced_count;
    for (const struct hrt_traced_slot *slot = type->traced; slot < end; slot++) {
        sift_slot(view, queue, slot->scheme, object.bytes + slot->offset);
    }
    if (type->has_traced_elements) {
        unsigned scheme = type->slots[type->slot_count].scheme;
        const uint8_t *element = object.bytes + type->fixed_bytes;
        for (uint64_t left = hrt_view_element_count(view, object); left > 0; left--) {
            sift_slot(view, queue, scheme, element);
            element += type->element_bytes;
        }
    }
    return type->weak_count == 0 &&
           !hides_a_pointer(view, decode_host_machine(), type, object.bytes);
}

struct heap_range hrt_view_prepare_sift(struct heap *heap) {
    const struct hrt_view *view = hrt_view_of(heap);
    for (size_t i = 0; i < view->runs.count; i++) {
        sift_unsettle(&heap->index, view->runs.items[i].range);
    }
    heap_addr end = heap_range_end(view->block_space);
    sift_unsettle(&heap->index, (struct heap_range){.size = view->block_space.start.raw});
    sift_unsettle(&heap->index, (struct heap_range){end, UINT64_MAX - end.raw});
    return view->block_space;
}

bool hrt_view_sift(struct sift *sift) {
    const struct hrt_view *view = hrt_view_of(sift->heap);
    if (!is_native(view) || view->machine.word_size != sizeof(uint64_t)) {
        return false;
    }
    sift_with(sift, is_plain, &(struct sifter){view, .type = hrt_types_of(&view->types, 0)});
    return true;
}

void hrt_view_measure(const struct heap *heap, const struct object_ref *objects, size_t count,
                      uint64_t *bytes) {
    const struct hrt_view *view = hrt_view_of(heap);
    for (size_t i = 0; i < count; i++) {
        const struct hrt_type_view *type = hrt_view_type_of(view, objects[i]);
        bytes[i] =
            type->element_bytes == 0
                ? type->fixed_bytes
                : decode_object_size(view->machine, decode_header_at(view->machine, view->codec,
                                                                     objects[i].bytes));
    }
}

/* Whether an object that we could not find may lie at `address`. */
static bool is_uncertain(const struct heap *heap, heap_addr address) {
    const struct hrt_view *view = hrt_view_of(heap);
    if (view->is_blind || view->phase == DECODE_PHASE_SWEEPING ||
        (view->run_records.is_missing && heap_range_contains(view->block_space, address)) ||
        (view->large.is_missing && heap_range_contains(view->large_space, address)) ||
        (view->lacks_mutators && !heap_range_contains(view->reservation, address))) {
        return true;
    }
    const struct area *area = index_area_at(&heap->index, address);
    if (area && map_find(&view->uncertain_areas, area->range.start.raw)) {
        return true;
    }
    size_t index = dump_search(&view->runs, address);
    const struct hrt_run *run = index < view->runs.count ? &view->runs.items[index] : NULL;
    return run && run->has_open_tail && address.raw >= run->range.start.raw + run->used;
}

enum resolution hrt_view_resolve(const struct heap *heap, heap_addr *target) {
    heap_addr copy = hrt_view_copy_of(hrt_view_of(heap), *target);
    if (copy.raw != 0 && hrt_view_starts_object(heap, copy)) {
        *target = copy;
        return RESOLUTION_MOVED;
    }
    return target->raw == 0 || is_uncertain(heap, *target) ? RESOLUTION_HARMLESS
                                                           : RESOLUTION_BROKEN;
}
