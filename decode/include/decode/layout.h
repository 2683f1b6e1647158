/* Writing block headers: from the kinds of a type's slots to the words that describe them. */
#ifndef DECODE_LAYOUT_H
#define DECODE_LAYOUT_H

#include <decode/slots.h>

#include <stddef.h>

struct decode_layout {
    uint32_t tag;         /* a custom block's is DECODE_TAG_CUSTOM plus the number of its type */
    const uint8_t *kinds; /* an enum decode_slot_kind for each slot */
    size_t count;
    /*
     * The last of `kinds` is the element of an array that follows the others. The header is then
     * made for no elements, in a form that keeps its length at any size: see decode_resize.
     */
    bool variable_length;
    unsigned header_words; /* exactly so many, as a C struct needs; 0 for the fewest */
};

struct decode_encoded {
    uint64_t words[DECODE_MAX_HEADER_WORDS]; /* in the order of memory; the colour is 0 */
    uint64_t wosize;
    unsigned count;
};

/*
 * False if the layout is too mixed for the pfbits that its header words have room for, which
 * moving the slots of its commonest kind to the end often cures; or if tag or size is too large.
 *
 * Where the codec has no name for a kind, the words are described as what they are to the
 * collector: an int64 under prefix is raw, as is all that is not traced in a custom block.
 */
bool decode_encode(struct decode_machine machine, enum decode_codec codec,
                   const struct decode_layout *layout, struct decode_encoded *encoded);

/* The most payload words that a header can describe. */
DECODE_INLINE uint64_t decode_max_wosize(struct decode_machine machine) {
    return machine.word_size == 4 ? UINT32_MAX : UINT64_MAX >> DECODE_SIZE64_SHIFT;
}

/* Sets the size, at most decode_max_wosize, in the header of a variable-length layout. */
DECODE_INLINE void decode_resize(struct decode_machine machine, enum decode_codec codec,
                                 struct decode_encoded *encoded, uint64_t wosize) {
    if (decode_has_extension_word(machine, codec, encoded->words[0])) {
        encoded->words[1] = wosize;
    } else {
        encoded->words[0] &= (UINT64_C(1) << DECODE_SIZE64_SHIFT) - 1;
        encoded->words[0] |= wosize << DECODE_SIZE64_SHIFT;
    }
    encoded->wosize = wosize;
}

/* The one word that makes a gap walkable. `bytes` is a multiple of 8, from 8 to 4096. */
DECODE_INLINE uint64_t decode_padding_header(struct decode_machine machine, enum decode_codec codec,
                                             uint64_t bytes) {
    uint64_t wosize = bytes / machine.word_size - 1;
    return wosize << decode_size_shift(machine, codec) |
           (codec == DECODE_CODEC_PREFIX ? DECODE_PREFIX_NOPTR : 0) | DECODE_TAG_PADDING;
}

#endif
