/*
 * A reference to a new object is written as just enough to allocate it. The object then waits on a
 * stack for its slots to be written, so that neither side has to keep its place within a block.
 */
#include "block.h"
#include "sharing.h"
#include "wire.h"

#include <stdlib.h>

enum {
    SLOT_BYTES = 2 * WIRE_MAX_NUMBER_BYTES + 1 /* a code, a tag and a length */
};

struct serializer {
    struct hrt_writer writer;
    struct sharing sharing;
    size_t *labels; /* by rank: one more than the object's label, or 0 until it is written */
    size_t label_count;
    uint32_t type_count;
    struct heap_error *error;
    struct word_stack type_indexes; /* by id, in the manner of `labels` */
    struct word_stack pending;
};

DECODE_INLINE bool reserve(struct serializer *serializer, size_t bytes) {
    return writer_reserve(&serializer->writer, bytes) || heap_fail_memory(serializer->error);
}

DECODE_INLINE uint8_t *put_code(uint8_t *next, enum wire_code code, uint64_t operand) {
    return wire_put_number(next, operand << WIRE_CODE_BITS | code);
}

DECODE_INLINE uint8_t *put_tag(uint8_t *next, struct decode_scheme scheme, uintptr_t word) {
    *next = (uint8_t)decode_ref_tag(scheme, word);
    return next + wire_has_tag(scheme);
}

/* Gives the type its index, and writes what the reader needs to find it. */
static bool define_type(struct serializer *serializer, const struct hrt_type *type) {
    if (!hrt_wire_accepts(type, true, serializer->error)) {
        return false;
    }
    struct word_stack *indexes = &serializer->type_indexes;
    while (word_stack_count(indexes) <= type->id) {
        if (!word_stack_reserve(indexes, 1)) {
            return heap_fail_memory(serializer->error);
        }
        *indexes->top++ = 0;
    }
    indexes->base[type->id] = ++serializer->type_count;
    size_t length = plan_of_type(type)->name_length;
    if (!reserve(serializer, length + 2 * WIRE_MAX_NUMBER_BYTES + SLOT_BYTES)) {
        return false;
    }
    uint8_t *next = mempcpy(wire_put_number(serializer->writer.next, length), type->name, length);
    serializer->writer.next = wire_put_number(next, plan_of_type(type)->signature);
    return true;
}

static bool write_text(struct serializer *serializer, const struct hrt_text *text) {
    if (!reserve(serializer, WIRE_MAX_NUMBER_BYTES + text->length)) {
        return false;
    }
    uint8_t *next = wire_put_number(serializer->writer.next, text->length);
    serializer->writer.next = mempcpy(next, text->bytes, text->length);
    return true;
}

DECODE_INLINE bool write_new_object(struct serializer *serializer, struct decode_scheme scheme,
                                    uintptr_t word, const void *object, bool is_shared) {
    struct hrt_writer *writer = &serializer->writer;
    struct block block = block_of(object);
    const struct hrt_type *type = block.type;
    const struct word_stack *indexes = &serializer->type_indexes;
    size_t known = type->id < word_stack_count(indexes) ? indexes->base[type->id] : 0;
    uint64_t index = known != 0 ? known - 1 : serializer->type_count;
    writer->next =
        put_tag(put_code(writer->next, WIRE_OBJECT, 2 * index + is_shared), scheme, word);
    if (known == 0 && !define_type(serializer, type)) {
        return false;
    }
    if (type->kind == HRT_TEXT) {
        return write_text(serializer, object);
    }
    if (type->kind == HRT_ARRAY) {
        writer->next = wire_put_number(writer->next, block.length);
    } else if (type->kind == HRT_CUSTOM) {
        type->ops->serialize(object, writer);
    }
    if (!word_stack_reserve(&serializer->pending, 1)) {
        return heap_fail_memory(serializer->error);
    }
    *serializer->pending.top++ = (uintptr_t)object;
    return true;
}

DECODE_INLINE uint8_t *put_immediate(uint8_t *next, uintptr_t word) {
    uint64_t number = wire_fold_sign((intptr_t)word);
    if (__builtin_expect(number >> (64 - WIRE_CODE_BITS) != 0, 0)) {
        return wire_put_fixed(put_code(next, WIRE_OTHER, WIRE_WIDE_IMMEDIATE), word);
    }
    return put_code(next, WIRE_IMMEDIATE, number);
}

/* SLOT_BYTES must be reserved. */
DECODE_INLINE bool write_word(struct serializer *serializer, struct decode_scheme scheme,
                              uintptr_t word) {
    struct hrt_writer *writer = &serializer->writer;
    if (!decode_is_ref(scheme, word)) {
        writer->next = put_immediate(writer->next, word);
        return true;
    }
    const void *object = hrt_target(scheme, word);
    if (!object) {
        writer->next = put_tag(put_code(writer->next, WIRE_OTHER, WIRE_NULL), scheme, word);
        return true;
    }
    size_t rank;
    bool is_shared = serializer->labels && hrt_sharing_rank(&serializer->sharing, object, &rank);
    if (is_shared && serializer->labels[rank] != 0) {
        uint8_t *next = put_code(writer->next, WIRE_LABEL, serializer->labels[rank] - 1);
        writer->next = put_tag(next, scheme, word);
        return true;
    }
    if (is_shared) {
        serializer->labels[rank] = ++serializer->label_count;
    }
    return write_new_object(serializer, scheme, word, object, is_shared);
}

DECODE_INLINE bool write_slot(struct serializer *serializer, const struct hrt_type *type,
                              const struct decode_field_record *field, const char *slot) {
    struct hrt_writer *writer = &serializer->writer;
    if (!reserve(serializer, SLOT_BYTES)) {
        return false;
    }
    if (field_is_traced(field)) {
        return write_word(serializer, hrt_schemes[field->scheme], slot_word(slot));
    }
    if (!field_is_structural(type, field)) {
        return true;
    }
    writer->next = field->slot == DECODE_SLOT_FLOAT
                       ? wire_put_fixed(writer->next, slot_bits(slot))
                       : wire_put_number(writer->next, wire_fold_sign(slot_integer(field, slot)));
    return true;
}

static bool write_elements(struct serializer *serializer, const struct block *block) {
    if (block->element->slot == DECODE_SLOT_FLOAT && !decode_host_machine().big_endian) {
        hrt_write_bytes(&serializer->writer, block_element(block, 0),
                        block->length * sizeof(double));
        return true;
    }
    for (size_t index = 0; index < block->length; index++) {
        if (!write_slot(serializer, block->type, block->element, block_element(block, index))) {
            return false;
        }
    }
    return true;
}

static bool write_pending(struct serializer *serializer) {
    struct word_stack *pending = &serializer->pending;
    while (pending->top != pending->base) {
        struct block block = block_of((const void *)*--pending->top);
        for (const struct decode_field_record *field = block.fields; field != block.element;
             field++) {
            if (!write_slot(serializer, block.type, field, block.object + field->offset)) {
                return false;
            }
        }
        if (block.length > 0 && !write_elements(serializer, &block)) {
            return false;
        }
    }
    return true;
}

static bool find_sharing(struct serializer *serializer, const void *root) {
    if (!hrt_sharing_find(&serializer->sharing, root, &serializer->pending)) {
        return false;
    }
    if (serializer->sharing.count == 0) {
        return true;
    }
    serializer->labels = calloc(serializer->sharing.count, sizeof *serializer->labels);
    return serializer->labels != NULL;
}

static bool write_value(struct serializer *serializer, struct hrt_value value) {
    struct hrt_writer *writer = &serializer->writer;
    struct decode_scheme scheme = hrt_schemes[value.scheme.index];
    if (!find_sharing(serializer, hrt_target(scheme, value.word)) ||
        !writer_reserve(writer, WIRE_MAGIC_BYTES + 1 + WIRE_MAX_NUMBER_BYTES + SLOT_BYTES)) {
        return heap_fail_memory(serializer->error);
    }
    writer->next = mempcpy(writer->next, WIRE_MAGIC, WIRE_MAGIC_BYTES);
    *writer->next++ = WIRE_VERSION;
    writer->next = wire_put_number(writer->next, hrt_wire_scheme_signature(scheme));
    if (!write_word(serializer, scheme, value.word) || !write_pending(serializer)) {
        return false;
    }
    if (!writer_reserve(writer, WIRE_CHECKSUM_BYTES) || writer->out_of_memory) {
        return heap_fail_memory(serializer->error);
    }
    size_t size = (size_t)(writer->next - writer->start);
    writer->next = wire_put_fixed(writer->next, hrt_wire_checksum(writer->start, size));
    return true;
}

bool hrt_serialize(struct hrt_value value, struct hrt_bytes *bytes, struct heap_error *error) {
    struct serializer serializer; /* not zeroed whole, as most of it is stacks */
    serializer.writer = (struct hrt_writer){0};
    serializer.labels = NULL;
    serializer.label_count = 0;
    serializer.type_count = 0;
    serializer.error = error;
    hrt_sharing_init(&serializer.sharing, hrt_target(hrt_schemes[value.scheme.index], value.word),
                     SHARING_EVERYWHERE);
    word_stack_init(&serializer.type_indexes);
    word_stack_init(&serializer.pending);
    bool written = write_value(&serializer, value);
    word_stack_release(&serializer.pending);
    word_stack_release(&serializer.type_indexes);
    hrt_sharing_release(&serializer.sharing);
    free(serializer.labels);
    if (!written) {
        free(serializer.writer.start);
        return false;
    }
    bytes->data = serializer.writer.start;
    bytes->size = (size_t)(serializer.writer.next - serializer.writer.start);
    return true;
}
