/* An object as the structural operations see it. Its header gives the type and the length. */
#ifndef VALUES_BLOCK_H
#define VALUES_BLOCK_H

#include <hrt/custom.h>
#include <hrt/text.h>
#include <hrt/values.h>

#include "heap/types.h"

struct block {
    const char *object;
    const struct hrt_type *type;
    const struct decode_field_record *fields;
    const struct decode_field_record *element; /* just past the fields; valid only in an array */
    size_t length;                             /* in elements */
};

DECODE_INLINE const struct hrt_type_info *info_of(const void *object) {
    return hrt_type_info_of(*(const hrt_word *)object);
}

/* Zeroed, it remembers nothing, since no type has the tag 0. */
struct last_type {
    uint32_t tag;
    const struct hrt_type_info *info;
};

/* A branch that is predicted takes the loads of header and type off a walk's critical path. */
DECODE_INLINE const struct hrt_type_info *predict_info(struct last_type *last, const void *object) {
    uint32_t tag = decode_header_tag(*(const hrt_word *)object);
    if (__builtin_expect(tag != last->tag, 0)) {
        *last = (struct last_type){tag, info_of(object)};
    }
    return last->info;
}

DECODE_INLINE const struct hrt_value_plan *plan_of_type(const struct hrt_type *type) {
    return &hrt_type_infos[type->id]->values;
}

DECODE_INLINE struct block block_of(const void *object) {
    const struct hrt_type *type = &info_of(object)->type;
    struct block block = {object, type, type->fields, type->fields + type->field_count, 0};
    if (type->kind == HRT_ARRAY) {
        block.element--;
        block.length = hrt_length(object);
    }
    return block;
}

DECODE_INLINE const char *block_element(const struct block *block, size_t index) {
    return block->object + block->element->offset +
           index * block->type->element_words * sizeof(uintptr_t);
}

DECODE_INLINE bool field_is_traced(const struct decode_field_record *field) {
    return decode_slot_is_traced(field->slot);
}

/* False for padding, and for what only a custom block's operations may touch. */
DECODE_INLINE bool field_is_structural(const struct hrt_type *type,
                                       const struct decode_field_record *field) {
    return field_is_traced(field) || (field->size != 0 && type->kind != HRT_CUSTOM);
}

DECODE_INLINE uintptr_t slot_word(const char *slot) {
    return *(const hrt_word *)slot;
}

DECODE_INLINE uint64_t slot_bits(const char *slot) {
    return decode_u64(decode_host_machine(), slot);
}

/* Of a raw or an int64 slot. */
DECODE_INLINE int64_t slot_integer(const struct decode_field_record *field, const char *slot) {
    if (field->size == sizeof(int64_t)) {
        return (int64_t)slot_bits(slot);
    }
    /* Anything narrower lies in the first bytes of a word. */
    unsigned unused_bits = 8U * ((unsigned)sizeof(uintptr_t) - field->size);
    uintptr_t word = slot_word(slot) << (decode_host_machine().big_endian ? 0 : unused_bits);
    return (intptr_t)word >> unused_bits;
}

#endif
