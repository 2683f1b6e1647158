/* What the structural operations work out about a type once, when it is registered. */
#ifndef VALUES_PLAN_H
#define VALUES_PLAN_H

#include <hrt/types.h>

enum {
    HRT_PLAN_WORDS = 16
};

/* A word's low-bit scheme, in the form that is quickest to apply. No tag of a number is set. */
struct hrt_plan_word {
    uint64_t pattern;
    uintptr_t tag_mask;
};

struct hrt_value_plan {
    /*
     * A record is small if it has a short header, at most HRT_PLAN_WORDS words and no tagref64.
     * Most objects are, and the operations' inner loops take them without reading `fields`.
     */
    uint32_t small_words; /* 0 if it is not small */
    uint32_t field_count; /* of the structural fields that come before any elements */
    uint32_t signature;   /* of its kind and fields, for the serialized format */
    size_t name_length;
    bool has_numbers;    /* among those fields */
    bool has_references; /* among its fields or elements */
    bool owns_name;      /* no earlier type has it */
    struct hrt_plan_word words[HRT_PLAN_WORDS];
};

/* For a complete type that is not yet published. */
struct hrt_value_plan hrt_value_plan_of(const struct hrt_type *type);

DECODE_INLINE const hrt_word *plan_payload(const void *small_record) {
    return (const hrt_word *)((const hrt_header *)small_record + 1);
}

/* Whether `word` refers to an object. */
DECODE_INLINE bool plan_word_points(const struct hrt_plan_word *plan, uintptr_t word) {
    return (plan->pattern >> (word & plan->tag_mask) & 1) && word > plan->tag_mask;
}

#endif
