#include "view.h"

#include <heap/explain.h>

enum {
    MAX_TYPES = DECODE_TAG_CUSTOM,
    /* Damaged records could all share one long list of fields. */
    MAX_SLOTS_IN_ALL = 1 << 22,
    MAX_FIXED_BYTES = 1 << 30,
};

static bool load_schemes(struct heap *heap, const uint8_t *descriptor, struct heap_error *error) {
    struct hrt_view *view = hrt_view_of(heap);
    struct hrt_table table;
    if (!hrt_view_table_at(heap, "tag schemes",
                           descriptor + offsetof(struct decode_descriptor, schemes),
                           sizeof(struct decode_scheme), &table, error)) {
        return false;
    }
    view->is_blind |= table.is_missing;
    const struct decode_scheme plain = DECODE_LOWTAGGEDREF(0);
    for (size_t i = 0; i < DECODE_MAX_SCHEMES; i++) {
        struct decode_scheme scheme = plain;
        if (i < table.count) {
            scheme = decode_scheme_read(view->machine, HRT_RECORD(table, decode_scheme, i));
        }
        if (!decode_scheme_is_valid(view->machine, scheme)) {
            scheme = plain;
            view->is_blind = true;
            if (!hrt_view_contradict(heap, table.address, error, "tag scheme %zu is invalid", i)) {
                return false;
            }
        }
        view->types.schemes[i] = scheme;
        if (!decode_scheme_equal(scheme, plain)) {
            char name[HEAP_SCHEME_NAME_SIZE];
            heap_scheme_name(scheme, name);
            view->types.scheme_names[i] = string_pool_intern(&heap->names, name);
            if (!view->types.scheme_names[i]) {
                return heap_fail_memory(error);
            }
        }
    }
    return true;
}

/* Takes the header's words from the record. False if they describe no object of type `id`. */
static bool read_header(const struct hrt_view *view, const uint8_t *record, uint32_t id,
                        struct hrt_type_view *type, struct decode_header *header) {
    struct decode_machine machine = view->machine;
    uint8_t bytes[DECODE_MAX_HEADER_WORDS * sizeof(uint64_t)];
    for (size_t i = 0; i < DECODE_MAX_HEADER_WORDS; i++) {
        const uint8_t *cell =
            record + offsetof(struct decode_type_record, header) + i * sizeof(decode_cell);
        memcpy(bytes + i * machine.word_size, cell, machine.word_size);
        type->header[i] = decode_word(machine, cell);
    }
    *header = decode_header_at(machine, view->codec, bytes);
    type->header_words = header->words;
    type->kind = HRT_U8(record, decode_type_record, kind);
    type->alignment = HRT_U8(record, decode_type_record, alignment);
    return decode_tag_type(header->tag) == id && type->kind <= DECODE_TYPE_EPHEMERON &&
           __builtin_popcount(type->alignment) == 1 &&
           decode_object_size(machine, *header) <= MAX_FIXED_BYTES;
}

static bool is_variable(const struct hrt_type_view *type) {
    return type->kind == DECODE_TYPE_ARRAY || type->kind == DECODE_TYPE_TEXT;
}

/* Lays the slots out from the pfbits, which are what the collector obeys. */
static bool read_slots(struct heap *heap, struct hrt_type_view *type, struct decode_header header,
                       struct hrt_table fields) {
    const struct hrt_view *view = hrt_view_of(heap);
    uint64_t fixed_words = header.wosize;
    header.wosize += is_variable(type) ? 2U : 0U; /* room for an element of either width */
    struct decode_slots cursor = decode_slots_of(header);
    uint64_t word = 0;
    for (uint32_t i = 0; i < fields.count; i++) {
        const uint8_t *field = HRT_RECORD(fields, decode_field_record, i);
        struct hrt_slot_view *slot = &type->slots[i];
        slot->offset = HRT_U32(view, field, decode_field_record, offset);
        slot->declared = HRT_U8(field, decode_field_record, slot);
        slot->scheme = HRT_U8(field, decode_field_record, scheme);
        slot->name = hrt_view_name(heap, HRT_ADDRESS(view, field, decode_field_record, name), NULL);
        bool is_element = is_variable(type) && i + 1 == fields.count;
        if (slot->declared > DECODE_SLOT_POINTER || (is_element && word != fixed_words) ||
            slot->offset != (header.words + word) * view->machine.word_size) {
            return false;
        }
        do {
            if (!decode_slots_next(view->machine, &cursor)) {
                return false;
            }
        } while (cursor.word < word);
        slot->kind = (uint8_t)cursor.kind;
        if (decode_slot_is_traced(slot->kind) != decode_slot_is_traced(slot->declared)) {
            return false;
        }
        word += is_element ? 0 : decode_slot_words(view->machine, slot->declared);
    }
    type->slot_count = (uint32_t)fields.count - is_variable(type);
    return word == fixed_words;
}

static uint64_t pointer_words(const struct hrt_type_view *type) {
    uint64_t words = 0;
    for (uint32_t i = 0; i < type->traced_count; i++) {
        struct hrt_traced_slot slot = type->traced[i];
        if (slot.scheme != 0 || slot.offset >= 64 * sizeof words) {
            return 0;
        }
        words |= UINT64_C(1) << slot.offset / sizeof words;
    }
    return words;
}

static void plan_type(const struct hrt_view *view, struct hrt_type_view *type,
                      struct decode_header header) {
    type->first_mask = ~decode_header_with_color(0, DECODE_COLOR_FORWARDED);
    type->fixed_bytes = (uint32_t)decode_object_size(view->machine, header);
    if (is_variable(type)) {
        const struct hrt_slot_view *element = &type->slots[type->slot_count];
        type->fixed_bytes = element->offset;
        type->element_bytes =
            decode_slot_words(view->machine, element->declared) * view->machine.word_size;
        type->has_traced_elements = decode_slot_is_traced(element->kind);
        if (!decode_has_extension_word(view->machine, view->codec, type->header[0])) {
            type->first_mask &= (UINT64_C(1) << decode_size_shift(view->machine, view->codec)) - 1;
        }
    }
    type->header[0] &= type->first_mask;
    for (uint32_t i = 0; i < type->slot_count; i++) {
        const struct hrt_slot_view *slot = &type->slots[i];
        if (decode_slot_is_traced(slot->kind)) {
            type->traced[type->traced_count++] =
                (struct hrt_traced_slot){slot->offset, slot->scheme};
        }
        if (slot->declared == DECODE_SLOT_RAW && type->kind != DECODE_TYPE_TEXT) {
            type->raw_offsets[type->raw_count++] = slot->offset;
        }
    }
    type->is_plain = !is_variable(type) && type->header_words == 1 && type->weak_count == 0 &&
                     type->alignment <= DECODE_GRANULE;
    type->is_short_array = is_variable(type) && type->header_words == 1 &&
                           view->machine.word_size == 8 && type->alignment <= DECODE_GRANULE;
    if (type->is_plain && type->raw_count == 0 && view->machine.word_size == 8) {
        type->pointer_words = pointer_words(type);
    }
}

/* Whether the slots that the type's kind relies on are there. */
static bool has_required_slots(struct hrt_type_view *type) {
    type->weak_count = type->kind == DECODE_TYPE_EPHEMERON ? 2 : type->kind == DECODE_TYPE_WEAK;
    if (type->slot_count < type->weak_count + (type->kind == DECODE_TYPE_TEXT ? 1U : 0U)) {
        return false;
    }
    for (unsigned i = 0; i < type->weak_count; i++) {
        if (!decode_slot_is_traced(type->slots[i].kind)) {
            return false;
        }
    }
    return true;
}

static bool load_type(struct heap *heap, struct hrt_table table, uint32_t id, uint64_t *slots_left,
                      struct heap_error *error) {
    struct hrt_view *view = hrt_view_of(heap);
    const uint8_t *record = HRT_RECORD(table, decode_type_record, id);
    struct hrt_type_view *type = &view->types.items[id];
    type->record = heap_addr_plus(table.address, id * sizeof(struct decode_type_record));
    uint32_t count = HRT_U32(view, record, decode_type_record, field_count);
    struct decode_header header;
    bool is_sound = read_header(view, record, id, type, &header) && count <= *slots_left &&
                    count >= is_variable(type);
    struct hrt_table fields = {0};
    if (is_sound) {
        *slots_left -= count;
        if (!hrt_view_table(heap, "fields", HRT_ADDRESS(view, record, decode_type_record, fields),
                            count, sizeof(struct decode_field_record), &fields, error)) {
            return false;
        }
        type->slots = calloc(fields.count + 1, sizeof *type->slots);
        type->traced = calloc(fields.count + 1, sizeof *type->traced);
        type->raw_offsets = calloc(fields.count + 1, sizeof *type->raw_offsets);
        if (!type->slots || !type->traced || !type->raw_offsets) {
            return heap_fail_memory(error);
        }
    }
    if (!is_sound || fields.is_missing || !read_slots(heap, type, header, fields) ||
        !has_required_slots(type)) {
        view->is_blind = true;
        return fields.is_missing ||
               hrt_view_contradict(heap, type->record, error,
                                   "the record of type %u does not agree with its header", id);
    }
    plan_type(view, type, header);
    char fallback[32];
    snprintf(fallback, sizeof fallback, "type %u", id);
    type->name = hrt_view_name(heap, HRT_ADDRESS(view, record, decode_type_record, name), fallback);
    type->struct_name =
        hrt_view_name(heap, HRT_ADDRESS(view, record, decode_type_record, struct_name), NULL);
    return true;
}

bool hrt_types_load(struct heap *heap, const uint8_t *descriptor, struct heap_error *error) {
    struct hrt_view *view = hrt_view_of(heap);
    struct hrt_table table;
    if (!load_schemes(heap, descriptor, error) ||
        !hrt_view_table_at(heap, "types", descriptor + offsetof(struct decode_descriptor, types),
                           sizeof(struct decode_type_record), &table, error)) {
        return false;
    }
    view->is_blind |= table.is_missing;
    uint32_t count = table.count > MAX_TYPES ? MAX_TYPES : (uint32_t)table.count;
    view->types.items = calloc(count + 1, sizeof *view->types.items);
    if (!view->types.items) {
        return heap_fail_memory(error);
    }
    view->types.count = count;
    uint64_t slots_left = MAX_SLOTS_IN_ALL;
    for (uint32_t id = 1; id < count; id++) {
        if (!load_type(heap, table, id, &slots_left, error)) {
            return false;
        }
    }
    return !view->lacks_memory || heap_fail_memory(error);
}

void hrt_types_deinit(struct hrt_types *types) {
    for (uint32_t id = 0; id < types->count; id++) {
        free(types->items[id].slots);
        free(types->items[id].traced);
        free(types->items[id].raw_offsets);
    }
    free(types->items);
}
