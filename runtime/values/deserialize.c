/* Trusts nothing: each word is checked against its scheme before it is stored in the heap. */
#include "assembly.h"
#include "block.h"
#include "custom.h"
#include "wire.h"

#include <hrt/barrier.h>
#include <hrt/roots.h>

#include <inttypes.h>

struct deserializer {
    struct hrt_reader reader;
    /* Slots allocated but not yet read. Each needs a byte, which bounds what input can ask for. */
    uint64_t slots_due;
    struct heap_error *error;
    struct assembly assembly; /* its shared objects are by label */
    struct word_stack types;  /* by index */
};

#define damaged(deserializer, cause)                                                               \
    heap_fail((deserializer)->error, HEAP_ERROR_FORMAT, "the serialized value is damaged: %s",     \
              (deserializer)->reader.overran ? "it ends too soon" : (cause))

static const struct hrt_type *type_named(const char *bytes, size_t length) {
    for (size_t id = 1; id < HRT_MAX_TYPES; id++) {
        const struct hrt_type_info *info = __atomic_load_n(&hrt_type_infos[id], __ATOMIC_ACQUIRE);
        if (!info) {
            break;
        }
        if (info->values.name_length == length && memcmp(info->type.name, bytes, length) == 0) {
            return &info->type;
        }
    }
    return NULL;
}

static bool learn_type(struct deserializer *deserializer) {
    struct hrt_reader *reader = &deserializer->reader;
    uint64_t length = wire_read_number(reader);
    const char *bytes = hrt_read_bytes(reader, length);
    uint64_t signature = hrt_read_number(reader);
    if (reader->overran) {
        return damaged(deserializer, "it ends too soon");
    }
    if (!word_stack_reserve(&deserializer->types, 1)) {
        return heap_fail_memory(deserializer->error);
    }
    const struct hrt_type *type = type_named(bytes, (size_t)length);
    if (!type) {
        return heap_fail(deserializer->error, HEAP_ERROR_MISSING, "no type is named %.*s",
                         length < 200 ? (int)length : 200, bytes);
    }
    if (plan_of_type(type)->signature != signature) {
        return heap_fail(deserializer->error, HEAP_ERROR_FORMAT,
                         "the type %s had other fields where the value was written", type->name);
    }
    *deserializer->types.top++ = (uintptr_t)type;
    return hrt_wire_accepts(type, false, deserializer->error);
}

static bool read_text(struct deserializer *deserializer, const struct hrt_type *type,
                      void **object) {
    uint64_t length = wire_read_number(&deserializer->reader);
    const char *bytes = hrt_read_bytes(&deserializer->reader, length);
    if (!bytes) {
        return damaged(deserializer, "a text is too long");
    }
    struct hrt_text *text =
        hrt_assembly_alloc(&deserializer->assembly, type, hrt_text_words((size_t)length));
    if (!text) {
        return heap_fail_memory(deserializer->error);
    }
    text->length = (size_t)length;
    memcpy(text->bytes, bytes, text->length);
    *object = text;
    return true;
}

static bool read_custom(struct deserializer *deserializer, const struct hrt_type *type,
                        void *object) {
    size_t external_bytes = 0;
    bool sound = type->ops->deserialize(object, &deserializer->reader, &external_bytes);
    if (!hrt_custom_adopt(deserializer->assembly.mutator, object, sound ? external_bytes : 0)) {
        return heap_fail_memory(deserializer->error);
    }
    return sound || heap_fail(deserializer->error, HEAP_ERROR_FORMAT,
                              "the custom type %s refused its serialized data", type->name);
}

DECODE_INLINE bool read_new_object(struct deserializer *deserializer, uint64_t type_index,
                                   void **object) {
    struct word_stack *types = &deserializer->types;
    size_t type_count = word_stack_count(types);
    if (type_index > type_count) {
        return damaged(deserializer, "an object's type is not defined");
    }
    if (type_index == type_count && !learn_type(deserializer)) {
        return false;
    }
    const struct hrt_type *type = (const struct hrt_type *)types->base[type_index];
    if (type->kind == HRT_TEXT) {
        return read_text(deserializer, type, object);
    }
    struct hrt_reader *reader = &deserializer->reader;
    uint64_t length = type->kind == HRT_ARRAY ? wire_read_number(reader) : 0;
    uint64_t bytes_left = (uint64_t)(reader->end - reader->next);
    deserializer->slots_due += plan_of_type(type)->field_count + length;
    if (length > bytes_left || deserializer->slots_due > bytes_left) {
        return damaged(deserializer, "its objects have more slots than it has bytes");
    }
    struct assembly *assembly = &deserializer->assembly;
    *object = assembly_alloc(assembly, type, (size_t)length);
    if (!*object || !assembly_push(assembly, &assembly->pending, *object)) {
        return heap_fail_memory(deserializer->error);
    }
    return type->kind != HRT_CUSTOM || read_custom(deserializer, type, *object);
}

DECODE_INLINE bool read_referent(struct deserializer *deserializer, enum wire_code code,
                                 uint64_t operand, void **object) {
    struct word_stack *labelled = &deserializer->assembly.shared;
    if (code == WIRE_OBJECT) {
        return read_new_object(deserializer, operand / 2, object) &&
               (operand % 2 == 0 || assembly_push(&deserializer->assembly, labelled, *object) ||
                heap_fail_memory(deserializer->error));
    }
    if (code == WIRE_LABEL && operand < word_stack_count(labelled)) {
        *object = (void *)labelled->base[operand];
        return true;
    }
    *object = NULL;
    return (code == WIRE_OTHER && operand == WIRE_NULL) ||
           damaged(deserializer, "a reference leads nowhere");
}

DECODE_INLINE bool check_width(struct deserializer *deserializer, int64_t integer, unsigned bytes) {
    unsigned unused_bits = 64 - 8 * bytes;
    return (int64_t)((uint64_t)integer << unused_bits) >> unused_bits == integer ||
           heap_fail(deserializer->error, HEAP_ERROR_UNSUPPORTED,
                     "the serialized integer %" PRId64 " does not fit in %u bits", integer,
                     8 * bytes);
}

/* A safepoint. */
DECODE_INLINE bool read_word(struct deserializer *deserializer, struct decode_scheme scheme,
                             uintptr_t *word) {
    struct hrt_reader *reader = &deserializer->reader;
    uint64_t number = wire_read_number(reader);
    enum wire_code code = number % (1 << WIRE_CODE_BITS);
    uint64_t operand = number >> WIRE_CODE_BITS;
    if (code == WIRE_IMMEDIATE || (code == WIRE_OTHER && operand == WIRE_WIDE_IMMEDIATE)) {
        int64_t integer =
            code == WIRE_IMMEDIATE ? wire_unfold_sign(operand) : (int64_t)hrt_read_fixed(reader);
        *word = (uintptr_t)integer;
        if (decode_is_ref(scheme, *word)) {
            return damaged(deserializer, "an immediate has the tag of a reference");
        }
        return check_width(deserializer, integer, sizeof *word);
    }
    const uint8_t *tag_byte = wire_has_tag(scheme) ? hrt_read_bytes(reader, 1) : NULL;
    unsigned tag = tag_byte ? *tag_byte : 0;
    uint64_t null = decode_make_ref(scheme, heap_addr_of(0), tag);
    if (!decode_is_ref(scheme, null) || decode_ref_tag(scheme, null) != tag) {
        return damaged(deserializer, "a reference has a tag that its scheme does not allow");
    }
    void *object;
    if (!read_referent(deserializer, code, operand, &object)) {
        return false;
    }
    if (object && decode_scheme_alignment(scheme) > DECODE_GRANULE &&
        info_of(object)->type.alignment < decode_scheme_alignment(scheme)) {
        return heap_fail(deserializer->error, HEAP_ERROR_FORMAT,
                         "the type %s is not aligned enough for a tag of %u bits",
                         info_of(object)->type.name, scheme.tag_bits);
    }
    *word = (uintptr_t)decode_retarget(scheme, null, heap_addr_of((uintptr_t)object));
    return true;
}

static bool read_any_word(struct deserializer *deserializer, struct decode_scheme scheme,
                          uintptr_t *word) {
    return read_word(deserializer, scheme, word);
}

/* The two commonest schemes are passed as constants, which folds most of the checks away. */
DECODE_INLINE bool read_traced(struct deserializer *deserializer, uint8_t scheme, uintptr_t *word) {
    static const struct decode_scheme plain = DECODE_LOWTAGGEDREF(0);
    static const struct decode_scheme ocaml = DECODE_OCAML;
    if (scheme == hrt_plain_scheme().index) {
        return read_word(deserializer, plain, word);
    }
    return decode_scheme_equal(hrt_schemes[scheme], ocaml)
               ? read_word(deserializer, ocaml, word)
               : read_any_word(deserializer, hrt_schemes[scheme], word);
}

DECODE_INLINE bool read_slot(struct deserializer *deserializer, hrt_handle holder,
                             const struct decode_field_record *field, size_t offset) {
    deserializer->slots_due--;
    if (field_is_traced(field)) {
        uintptr_t word;
        if (!read_traced(deserializer, field->scheme, &word)) {
            return false;
        }
        hrt_store(deserializer->assembly.mutator, hrt_get(holder), (char *)hrt_get(holder) + offset,
                  word);
        return true;
    }
    char *slot = (char *)hrt_get(holder) + offset;
    if (field->slot == DECODE_SLOT_FLOAT) {
        memcpy(slot, &(uint64_t){hrt_read_fixed(&deserializer->reader)}, sizeof(double));
        return true;
    }
    int64_t bits = wire_unfold_sign(wire_read_number(&deserializer->reader));
    size_t low_bytes = decode_host_machine().big_endian ? sizeof bits - field->size : 0;
    memcpy(slot, (const char *)&bits + low_bytes, field->size);
    return check_width(deserializer, bits, field->size);
}

/* `block` gives the layout only, as the holder may move. */
static bool read_elements(struct deserializer *deserializer, hrt_handle holder,
                          const struct block *block) {
    size_t offset = block->element->offset;
    if (block->element->slot == DECODE_SLOT_FLOAT && !decode_host_machine().big_endian) {
        const void *bytes = hrt_read_bytes(&deserializer->reader, block->length * sizeof(double));
        if (!bytes) {
            return damaged(deserializer, "it ends too soon");
        }
        memcpy((char *)hrt_get(holder) + offset, bytes, block->length * sizeof(double));
        deserializer->slots_due -= block->length;
        return true;
    }
    for (size_t index = 0; index < block->length; index++) {
        if (!read_slot(deserializer, holder, block->element, offset)) {
            return false;
        }
        offset += block->type->element_words * sizeof(hrt_word);
    }
    return true;
}

DECODE_INLINE bool read_slots(struct deserializer *deserializer, hrt_handle holder) {
    struct block block = block_of(hrt_get(holder));
    for (const struct decode_field_record *field = block.fields; field != block.element; field++) {
        if (field_is_structural(block.type, field) &&
            !read_slot(deserializer, holder, field, field->offset)) {
            return false;
        }
    }
    return block.length == 0 || read_elements(deserializer, holder, &block);
}

/* Leaves the value in `result`. */
static bool read_value(struct deserializer *deserializer, struct decode_scheme scheme,
                       hrt_handle result) {
    struct hrt_reader *reader = &deserializer->reader;
    if (hrt_read_number(reader) != hrt_wire_scheme_signature(scheme)) {
        return heap_fail(deserializer->error, HEAP_ERROR_FORMAT,
                         "the value was written under another tag scheme");
    }
    uintptr_t word;
    if (!read_any_word(deserializer, scheme, &word)) {
        return false;
    }
    hrt_set_tagged(result, word);
    hrt_handle holder = hrt_push(deserializer->assembly.mutator, NULL);
    struct word_stack *pending = &deserializer->assembly.pending;
    while (pending->top != pending->base) {
        hrt_set_tagged(holder, *--pending->top);
        if (!read_slots(deserializer, holder)) {
            return false;
        }
    }
    return (!reader->overran && reader->next == reader->end) ||
           damaged(deserializer, "bytes follow the value");
}

/* Checks the magic, the version and the checksum, and leaves `reader` on what they enclose. */
static bool unwrap(struct hrt_reader *reader, const uint8_t *bytes, size_t size,
                   struct heap_error *error) {
    if (size <= WIRE_MAGIC_BYTES || memcmp(bytes, WIRE_MAGIC, WIRE_MAGIC_BYTES) != 0) {
        return heap_fail(error, HEAP_ERROR_FORMAT, "these bytes are not a serialized value");
    }
    if (bytes[WIRE_MAGIC_BYTES] != WIRE_VERSION) {
        return heap_fail(error, HEAP_ERROR_UNSUPPORTED,
                         "the value is in version %u of the format, and this library reads %d",
                         bytes[WIRE_MAGIC_BYTES], WIRE_VERSION);
    }
    if (size > WIRE_MAGIC_BYTES + WIRE_CHECKSUM_BYTES) {
        size_t checked = size - WIRE_CHECKSUM_BYTES;
        struct hrt_reader trailer = {bytes + checked, bytes + size, false};
        if (hrt_read_fixed(&trailer) == hrt_wire_checksum(bytes, checked)) {
            *reader = (struct hrt_reader){bytes + WIRE_MAGIC_BYTES + 1, bytes + checked, false};
            return true;
        }
    }
    return heap_fail(error, HEAP_ERROR_FORMAT,
                     "the serialized value is damaged or cut short: its checksum is wrong");
}

bool hrt_deserialize(struct hrt_mutator *mutator, const void *bytes, size_t size, hrt_scheme scheme,
                     uintptr_t *word, struct heap_error *error) {
    struct deserializer deserializer; /* not zeroed whole, as most of it is stacks */
    if (!unwrap(&deserializer.reader, bytes, size, error)) {
        return false;
    }
    deserializer.slots_due = 0;
    deserializer.error = error;
    assembly_init(&deserializer.assembly, mutator, "hrt_deserialize");
    word_stack_init(&deserializer.types);
    hrt_handle result = hrt_push_tagged(mutator, scheme, 0);
    bool complete = read_value(&deserializer, hrt_schemes[scheme.index], result);
    uintptr_t value = hrt_pop_tagged(mutator, result);
    hrt_assembly_release(&deserializer.assembly);
    word_stack_release(&deserializer.types);
    if (complete) {
        *word = value;
    }
    return complete;
}
