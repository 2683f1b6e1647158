/* Everything that a word means under a scheme, for display. Tracers use decode_target instead. */
#ifndef DECODE_VALUE_H
#define DECODE_VALUE_H

#include <decode/cakeml.h>
#include <decode/scheme.h>

enum decode_value_kind {
    DECODE_VALUE_REF,
    DECODE_VALUE_NULL,
    DECODE_VALUE_IMMEDIATE,
    DECODE_VALUE_FLOAT,   /* tagref64 only: the word is the double */
    DECODE_VALUE_INVALID, /* CakeML only: no value has these low bits */
};

struct decode_value {
    enum decode_value_kind kind;
    bool has_tag;
    uint64_t tag;
    heap_addr target; /* of a reference; for CakeML, the offset from the heap's base */
    int64_t integer;  /* of an immediate: the bits above the tag, with their sign */
};

static inline int64_t decode_signed(struct decode_machine machine, uint64_t word) {
    return machine.word_size == 8 ? (int64_t)word : (int32_t)(uint32_t)word;
}

static inline struct decode_value decode_cakeml_value(uint64_t word) {
    struct decode_value value = {DECODE_VALUE_INVALID, false, 0, {0}, 0};
    if (decode_cakeml_is_pointer(word)) {
        value.kind = DECODE_VALUE_REF;
        value.has_tag = true;
        value.tag = decode_cakeml_pointer_tag(word);
        value.target = heap_addr_of(decode_cakeml_offset(word));
    } else if (decode_cakeml_is_int(word)) {
        value.kind = DECODE_VALUE_IMMEDIATE;
        value.integer = (int64_t)word >> 2;
    } else if (decode_cakeml_is_nullary(word)) {
        value.kind = DECODE_VALUE_IMMEDIATE;
        value.has_tag = true;
        value.tag = word >> 4;
        value.integer = (int64_t)value.tag;
    }
    return value;
}

static inline struct decode_value decode_classify(struct decode_machine machine,
                                                  struct decode_scheme scheme, uint64_t word) {
    if (scheme.kind == DECODE_SCHEME_CAKEML) {
        return decode_cakeml_value(word);
    }
    bool nan_boxed = scheme.kind == DECODE_SCHEME_TAGREF64;
    struct decode_value value = {DECODE_VALUE_IMMEDIATE, !nan_boxed, 0, {0}, 0};
    value.tag = word & decode_tag_mask(scheme);
    if (decode_is_ref(scheme, word)) {
        value.target = decode_ref_target(scheme, word);
        value.kind = value.target.raw == 0 ? DECODE_VALUE_NULL : DECODE_VALUE_REF;
        value.has_tag = true;
        value.tag = decode_ref_tag(scheme, word);
    } else if (!nan_boxed) {
        value.integer = decode_signed(machine, word) >> scheme.tag_bits;
    } else if (decode_tagref64_is_int(word)) {
        value.integer = decode_tagref64_int(word);
    } else {
        value.kind = DECODE_VALUE_FLOAT;
    }
    return value;
}

#endif
