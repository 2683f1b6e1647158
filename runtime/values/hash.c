/*
 * Structural hashing. It reads a bounded part of the tree that a value unfolds to, so it cannot see
 * sharing, and cycles cannot hold it up.
 */
#include "block.h"
#include "digest.h"

#include <math.h>

enum {
    QUEUE_SIZE = 256, /* a wider frontier is cut off, alike for equal values */
    NO_TAG = 1 << DECODE_MAX_TAG_BITS,
};

struct hasher {
    uint64_t state; /* of numbers and texts */
    uint64_t shape; /* of types and tags; apart, so that neither waits for the other */
    size_t fields_left;
    size_t taken;
    size_t added;
    const char **queue;
};

/* Doubles that compare equal become the same bits. */
DECODE_INLINE uint64_t canonical_double(uint64_t bits) {
    if (isnan(decode_double(bits))) {
        return UINT64_MAX;
    }
    return bits << 1 == 0 ? 0 : bits;
}

DECODE_INLINE void mix(struct hasher *hasher, uint64_t bits) {
    hasher->state = digest_step(hasher->state, bits);
}

/* For what has few values, and so needs less than a mix. */
DECODE_INLINE void stir(struct hasher *hasher, uint64_t small) {
    hasher->shape = hasher->shape * 9 + small;
}

DECODE_INLINE void hash_reference(struct hasher *hasher, uintptr_t target, uintptr_t tag) {
    if (__builtin_expect(hasher->added - hasher->taken < QUEUE_SIZE, 1)) {
        hasher->queue[hasher->added++ % QUEUE_SIZE] = (const char *)target;
    }
    stir(hasher, tag);
}

DECODE_INLINE void hash_immediate(struct hasher *hasher, uint64_t bits) {
    mix(hasher, bits);
    stir(hasher, NO_TAG);
}

DECODE_INLINE void hash_word(struct hasher *hasher, struct decode_scheme scheme, uintptr_t word) {
    const char *target = hrt_target(scheme, word);
    if (target) {
        hash_reference(hasher, (uintptr_t)target, decode_ref_tag(scheme, word));
    } else if (scheme.kind == DECODE_SCHEME_TAGREF64 && !decode_tagref64_is_int(word) &&
               !decode_tagref64_is_ref(word)) {
        hash_immediate(hasher, canonical_double(word));
    } else {
        hash_immediate(hasher, word);
    }
}

DECODE_INLINE uint64_t number_bits(const struct decode_field_record *field, const char *slot) {
    return field->slot == DECODE_SLOT_FLOAT ? canonical_double(slot_bits(slot))
                                            : (uint64_t)slot_integer(field, slot);
}

DECODE_INLINE void hash_small_record(struct hasher *hasher, const struct hrt_type_info *info,
                                     const char *object, size_t count) {
    const struct hrt_value_plan *plan = &info->values;
#pragma GCC unroll 3
    for (size_t index = 0; index < count; index++) {
        const struct hrt_plan_word *word = &plan->words[index];
        uintptr_t bits = plan_payload(object)[index];
        if (plan_word_points(word, bits)) {
            hash_reference(hasher, bits & ~word->tag_mask, bits & word->tag_mask);
        } else if (word->pattern != 0) {
            hash_immediate(hasher, bits);
        }
    }
    for (size_t index = 0; plan->has_numbers && index < info->type.field_count; index++) {
        const struct decode_field_record *field = &info->type.fields[index];
        if (!field_is_traced(field) && field->size != 0) {
            mix(hasher, number_bits(field, object + field->offset));
        }
    }
    hasher->fields_left -= plan->field_count;
}

DECODE_INLINE void hash_elements(struct hasher *hasher, const struct block *block) {
    size_t count = hrt_min(block->length, hasher->fields_left);
    hasher->fields_left -= count;
    mix(hasher, block->length);
    if (field_is_traced(block->element)) {
        struct decode_scheme scheme = hrt_schemes[block->element->scheme];
        const hrt_word *words = (const hrt_word *)block_element(block, 0);
        for (size_t index = 0; index < count; index++) {
            hash_word(hasher, scheme, words[index]);
        }
        return;
    }
    /* Two chains, as each step must wait for the one before. */
    uint64_t other = ~hasher->state;
    for (size_t index = 0; index < count; index++) {
        uint64_t mixed =
            digest_step(other, number_bits(block->element, block_element(block, index)));
        other = hasher->state;
        hasher->state = mixed;
    }
    mix(hasher, digest_finish(other));
}

/* Takes and returns the hasher by value, so that the caller's can stay in registers. */
static __attribute__((noinline)) struct hasher hash_block(struct hasher hasher,
                                                          const char *object) {
    struct block block = block_of(object);
    if (block.type->kind == HRT_CUSTOM && block.type->ops->hash) {
        mix(&hasher, block.type->ops->hash(object));
    }
    for (const struct decode_field_record *field = block.fields;
         field != block.element && hasher.fields_left > 0; field++) {
        if (field_is_traced(field)) {
            hash_word(&hasher, hrt_schemes[field->scheme], slot_word(object + field->offset));
        } else if (field_is_structural(block.type, field)) {
            mix(&hasher, number_bits(field, object + field->offset));
        }
        hasher.fields_left -= field_is_structural(block.type, field);
    }
    if (block.type->kind == HRT_ARRAY) {
        hash_elements(&hasher, &block);
    }
    return hasher;
}

DECODE_INLINE void hash_text(struct hasher *hasher, const char *object) {
    const struct hrt_text *text = (const struct hrt_text *)object;
    hasher->state = digest_bytes(hasher->state, text->bytes, text->length);
}

/* With no field left to take, what is still queued counts by its type, or as a text. */
DECODE_INLINE void hash_frontier(struct hasher *hasher) {
    struct last_type last = {0};
    for (; hasher->taken < hasher->added; hasher->taken++) {
        const char *object = hasher->queue[hasher->taken % QUEUE_SIZE];
        const struct hrt_type *type = &predict_info(&last, object)->type;
        stir(hasher, last.tag);
        if (__builtin_expect(type->kind == HRT_RECORD, 1)) {
            continue;
        }
        if (type->kind == HRT_TEXT) {
            hash_text(hasher, object);
        } else if (type->kind == HRT_CUSTOM && type->ops->hash) {
            mix(hasher, type->ops->hash(object));
        }
    }
}

uint64_t hrt_hash(struct hrt_value value, size_t limit, uint64_t seed) {
    const char *queue[QUEUE_SIZE];
    struct hasher hasher = {.state = seed, .fields_left = limit, .queue = queue};
    hash_word(&hasher, hrt_schemes[value.scheme.index], value.word);
    struct last_type last = {0};
    while (hasher.taken < hasher.added && hasher.fields_left > 0) {
        const char *object = queue[hasher.taken++ % QUEUE_SIZE];
        const struct hrt_type_info *info = predict_info(&last, object);
        stir(&hasher, last.tag);
        size_t count =
            info->values.field_count <= hasher.fields_left ? info->values.small_words : 0;
        /* A constant count unrolls, which pays for cells and tree nodes. */
        if (count == 2) {
            hash_small_record(&hasher, info, object, 2);
        } else if (count == 3) {
            hash_small_record(&hasher, info, object, 3);
        } else if (count > 0) {
            hash_small_record(&hasher, info, object, count);
        } else if (info->type.kind == HRT_TEXT) {
            hash_text(&hasher, object);
        } else {
            hasher = hash_block(hasher, object);
        }
    }
    hash_frontier(&hasher);
    return digest_finish(digest_step(hasher.state, hasher.shape));
}
