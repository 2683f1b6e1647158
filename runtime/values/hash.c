/*
 * Structural hashing. It reads a bounded part of the tree that a value unfolds to, so it cannot see
 * sharing, and cycles cannot hold it up.
 */
#include "block.h"
#include "digest.h"

#include <math.h>

enum {
    MAX_FRONTIER = 256, /* objects queued beyond this are left out, alike for equal values */
    QUEUE_SIZE = 2 * MAX_FRONTIER,
    NO_TAG = 1 << DECODE_MAX_TAG_BITS,
};

struct hasher {
    uint64_t state; /* of numbers and texts */
    uint64_t shape; /* of types and tags; apart, so that neither waits for the other */
    size_t fields_left;
    const char **head;
    const char **tail;
};

/* Doubles that compare equal become the same bits. */
DECODE_INLINE uint64_t canonical_double(uint64_t bits) {
    if (isnan(decode_double(bits))) {
        return UINT64_MAX;
    }
    return bits << 1 == 0 ? 0 : bits;
}

DECODE_INLINE uint64_t number_bits(const struct decode_field_record *field, const char *slot) {
    return field->slot == DECODE_SLOT_FLOAT ? canonical_double(slot_bits(slot))
                                            : (uint64_t)slot_integer(field, slot);
}

DECODE_INLINE void mix(struct hasher *hasher, uint64_t bits) {
    hasher->state = digest_step(hasher->state, bits);
}

/* For what has few values, and so needs less than a mix. */
DECODE_INLINE void stir(struct hasher *hasher, uint64_t small) {
    hasher->shape = hasher->shape * 9 + small;
}

DECODE_INLINE void hash_immediate(struct hasher *hasher, uint64_t bits) {
    mix(hasher, bits);
    stir(hasher, NO_TAG);
}

/* The queue must have room. Words that hold numbers are passed over. */
DECODE_INLINE void hash_planned(struct hasher *hasher, struct hrt_plan_word plan, uintptr_t word) {
    uintptr_t tag = word & plan.tag_mask;
    if ((plan.pattern >> tag & 1) && word != tag) {
        *hasher->tail++ = (const char *)(word - tag);
        stir(hasher, tag);
    } else if (plan.pattern != 0) {
        hash_immediate(hasher, word);
    }
}

DECODE_INLINE size_t room_in_queue(const struct hasher *hasher) {
    return MAX_FRONTIER - (size_t)(hasher->tail - hasher->head);
}

DECODE_INLINE void hash_word(struct hasher *hasher, struct decode_scheme scheme, uintptr_t word) {
    const char *target = hrt_target(scheme, word);
    if (target) {
        if (room_in_queue(hasher) > 0) {
            *hasher->tail++ = target;
        }
        stir(hasher, decode_ref_tag(scheme, word));
        return;
    }
    bool is_double = scheme.kind == DECODE_SCHEME_TAGREF64 && !decode_tagref64_is_int(word) &&
                     !decode_tagref64_is_ref(word);
    hash_immediate(hasher, is_double ? canonical_double(word) : word);
}

DECODE_INLINE void hash_small_record(struct hasher *hasher, const struct hrt_type_info *info,
                                     const char *object, size_t count) {
    const struct hrt_value_plan *plan = &info->values;
#pragma GCC unroll 3
    for (size_t index = 0; index < count; index++) {
        hash_planned(hasher, plan->words[index], plan_payload(object)[index]);
    }
    hasher->fields_left -= plan->field_count;
    if (__builtin_expect(!plan->has_numbers, 1)) {
        return;
    }
    for (size_t index = 0; index < info->type.field_count; index++) {
        const struct decode_field_record *field = &info->type.fields[index];
        if (!field_is_traced(field) && field->size != 0) {
            mix(hasher, number_bits(field, object + field->offset));
        }
    }
}

DECODE_INLINE void hash_words(struct hasher *hasher, struct decode_scheme scheme,
                              const hrt_word *words, size_t count) {
    struct hrt_plan_word plan = {scheme.pattern, (uintptr_t)decode_tag_mask(scheme)};
    size_t planned = scheme.pattern == 0 ? 0 : hrt_min(count, room_in_queue(hasher));
#pragma GCC unroll 4
    for (size_t index = 0; index < planned; index++) {
        hash_planned(hasher, plan, words[index]);
    }
    for (size_t index = planned; index < count; index++) {
        hash_word(hasher, scheme, words[index]);
    }
}

DECODE_INLINE void hash_elements(struct hasher *hasher, const struct block *block) {
    size_t count = hrt_min(block->length, hasher->fields_left);
    hasher->fields_left -= count;
    mix(hasher, block->length);
    if (field_is_traced(block->element)) {
        hash_words(hasher, hrt_schemes[block->element->scheme],
                   (const hrt_word *)block_element(block, 0), count);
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

/* What an object counts for even when no field is left to take. */
DECODE_INLINE void hash_contents(struct hasher *hasher, const struct hrt_type *type,
                                 const char *object) {
    if (type->kind == HRT_TEXT) {
        const struct hrt_text *text = (const struct hrt_text *)object;
        hasher->state = digest_bytes(hasher->state, text->bytes, text->length);
    } else if (type->kind == HRT_CUSTOM && type->ops->hash) {
        mix(hasher, type->ops->hash(object));
    }
}

/* Takes and returns the hasher by value, so that the caller's can stay in registers. */
static __attribute__((noinline)) struct hasher hash_block(struct hasher hasher,
                                                          const char *object) {
    struct block block = block_of(object);
    hash_contents(&hasher, block.type, object);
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

/* Takes small records of one type from the queue, until its tail passes `stop`. False if none. */
DECODE_INLINE bool hash_run(struct hasher *hasher, const struct hrt_type_info *info, size_t words,
                            const char *const *stop) {
    const char **first = hasher->head;
    uint32_t tag = info->type.id;
    while (hasher->fields_left >= info->values.field_count && hasher->tail < stop) {
        hash_small_record(hasher, info, *hasher->head++, words);
        if (hasher->head == hasher->tail || decode_header_tag(slot_word(*hasher->head)) != tag) {
            break;
        }
    }
    stir(hasher, (size_t)(hasher->head - first));
    return hasher->head != first;
}

DECODE_INLINE void hash_next(struct hasher *hasher) {
    const struct hrt_type_info *info = info_of(*hasher->head);
    const char *const *stop = hasher->head + MAX_FRONTIER - HRT_PLAN_WORDS;
    size_t words = info->values.small_words;
    stir(hasher, info->type.id);
    if (info->type.kind == HRT_TEXT) {
        hash_contents(hasher, &info->type, *hasher->head++);
        return;
    }
    /* A constant count unrolls, which pays for cells and tree nodes. */
    bool taken = words == 2   ? hash_run(hasher, info, 2, stop)
                 : words == 3 ? hash_run(hasher, info, 3, stop)
                              : words > 0 && hash_run(hasher, info, words, stop);
    if (!taken) {
        const char *object = *hasher->head++;
        *hasher = hash_block(*hasher, object);
    }
}

DECODE_INLINE void hash_frontier(struct hasher *hasher) {
    while (hasher->head != hasher->tail) {
        const char *object = *hasher->head++;
        const struct hrt_type *type = &info_of(object)->type;
        uint32_t tag = type->id;
        stir(hasher, tag + (size_t)(hasher->tail - hasher->head));
        hash_contents(hasher, type, object);
        while (type->kind == HRT_RECORD && hasher->head != hasher->tail &&
               decode_header_tag(slot_word(*hasher->head)) == tag) {
            hasher->head++;
        }
    }
}

uint64_t hrt_hash(struct hrt_value value, size_t limit, uint64_t seed) {
    const char *queue[QUEUE_SIZE];
    struct hasher hasher = {.state = seed, .fields_left = limit, .head = queue, .tail = queue};
    hash_word(&hasher, hrt_schemes[value.scheme.index], value.word);
    while (hasher.head != hasher.tail && hasher.fields_left > 0) {
        if (hasher.head >= queue + QUEUE_SIZE - MAX_FRONTIER) {
            size_t count = (size_t)(hasher.tail - hasher.head);
            hasher.head = memmove(queue, hasher.head, count * sizeof *queue);
            hasher.tail = queue + count;
        }
        hash_next(&hasher);
    }
    hash_frontier(&hasher);
    return digest_finish(digest_step(hasher.state, hasher.shape));
}
