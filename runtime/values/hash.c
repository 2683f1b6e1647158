/*
 * Structural hashing. It reads a bounded part of the tree that a value unfolds to, so it cannot see
 * sharing, and cycles cannot hold it up.
 */
#include "block.h"
#include "digest.h"

#include <math.h>

enum {
    QUEUE_SIZE = 256 /* a wider frontier is cut off, alike for equal values */
};

struct hasher {
    uint64_t state;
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

DECODE_INLINE void hash_word(struct hasher *hasher, struct decode_scheme scheme, uintptr_t word) {
    const char *target = hrt_target(scheme, word);
    uint64_t bits = word;
    if (target) {
        if (hasher->added - hasher->taken < QUEUE_SIZE) {
            hasher->queue[hasher->added++ % QUEUE_SIZE] = target;
        }
        bits = ~(uint64_t)decode_ref_tag(scheme, word) << 32;
    } else if (scheme.kind == DECODE_SCHEME_TAGREF64 && !decode_tagref64_is_int(word) &&
               !decode_tagref64_is_ref(word)) {
        bits = canonical_double(word);
    }
    hasher->state = digest_step(hasher->state, bits);
}

DECODE_INLINE void hash_slot(struct hasher *hasher, const struct hrt_type *type,
                             const struct decode_field_record *field, const char *slot) {
    if (field_is_traced(field)) {
        hash_word(hasher, hrt_schemes[field->scheme], slot_word(slot));
    } else if (!field_is_structural(type, field)) {
        return;
    } else if (field->slot == DECODE_SLOT_FLOAT) {
        hasher->state = digest_step(hasher->state, canonical_double(slot_bits(slot)));
    } else {
        hasher->state = digest_step(hasher->state, (uint64_t)slot_integer(field, slot));
    }
    hasher->fields_left--;
}

DECODE_INLINE void hash_block(struct hasher *hasher, const char *object) {
    struct block block = block_of(object);
    const struct hrt_type *type = block.type;
    /* Added, not mixed: the next step does that, and the steps are what takes the time. */
    hasher->state += type->id + ((uint64_t)block.length << 16);
    if (type->kind == HRT_TEXT) {
        const struct hrt_text *text = (const struct hrt_text *)object;
        hasher->state = digest_bytes(hasher->state, text->bytes, text->length);
        return;
    }
    if (type->kind == HRT_CUSTOM && type->ops->hash) {
        hasher->state = digest_step(hasher->state, type->ops->hash(object));
    }
    for (const struct decode_field_record *field = block.fields;
         field != block.element && hasher->fields_left > 0; field++) {
        hash_slot(hasher, type, field, object + field->offset);
    }
    for (size_t index = 0; index < block.length && hasher->fields_left > 0; index++) {
        hash_slot(hasher, type, block.element, block_element(&block, index));
    }
}

uint64_t hrt_hash(struct hrt_value value, size_t limit, uint64_t seed) {
    const char *queue[QUEUE_SIZE];
    struct hasher hasher = {.state = seed, .fields_left = limit, .queue = queue};
    hash_word(&hasher, hrt_schemes[value.scheme.index], value.word);
    while (hasher.taken < hasher.added) {
        hash_block(&hasher, queue[hasher.taken++ % QUEUE_SIZE]);
    }
    return digest_finish(hasher.state);
}
