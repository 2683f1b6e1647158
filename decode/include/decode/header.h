/*
 * Reading block headers: prefix32, prefix64, pair32 and pair64. In memory an object is
 *
 *     header [extension word] [custom word] payload... [padding to 8 bytes]
 *
 * and a reference points at the header. docs/encodings.md draws each layout. Given a constant
 * machine and codec, these functions fold to the one codec's shifts.
 */
#ifndef DECODE_HEADER_H
#define DECODE_HEADER_H

#include <decode/address.h>
#include <decode/word.h>

#define DECODE_INLINE static inline __attribute__((always_inline))

/* The machine's word size picks between a codec's 32-bit and 64-bit forms. */
enum decode_codec {
    DECODE_CODEC_PREFIX,
    DECODE_CODEC_PAIR,
};

enum {
    DECODE_MAX_HEADER_WORDS = 3,
    DECODE_GRANULE = 8, /* every object's address and size are multiples of this */

    /* A tag is the number of a type; a custom block adds DECODE_TAG_CUSTOM to that number. */
    DECODE_TAG_CUSTOM = 0xe000,
    DECODE_CUSTOM_TAG_COUNT = 0x1000,
    DECODE_TAG_PADDING = 0xffff, /* a raw block that fills the gap before an aligned object */

    DECODE_COLOR_FORWARDED = 3, /* the other three colours are the collector's to use */
};

/* Where the fields lie in the first word. */
enum {
    DECODE_TAG_MASK = 0xffff,
    DECODE_COLOR_SHIFT = 16,
    DECODE_FORWARD_SHIFT = 18,

    DECODE_PREFIX_NOPTR = 1 << 18,
    DECODE_PREFIX_CUST = 1 << 19,
    DECODE_PREFIX_EXT = 1 << 20,
    DECODE_PREFIX64_INLINE = 1 << 21,
    DECODE_PREFIX32_SIZE_SHIFT = 21,

    DECODE_PAIR_MODE_SHIFT = 18,
    DECODE_PAIR64_EXT = 1 << 20,
    DECODE_PAIR64_CUST = 1 << 21,
    DECODE_PAIR32_SIZE_SHIFT = 20,

    DECODE_SIZE64_SHIFT = 22,
};

/* How pfbits are read, from the top. The first four are also the pair codec's modes. */
enum decode_pfcode {
    DECODE_PF_ALL_RAW,     /* there are none */
    DECODE_PF_TAGGED_RAW,  /* 0 tagged, 1 raw */
    DECODE_PF_RAW_FLOAT,   /* 0 raw, 1 float */
    DECODE_PF_PAIRS,       /* 00 tagged, 01 raw, 10 float, 11 int64 */
    DECODE_PF_ALL_TAGGED,  /* there are none */
    DECODE_PF_RAW_POINTER, /* 0 raw, 1 pointer */
    DECODE_PF_PREFIX,      /* 0 raw, 10 float, 11 pointer */
    DECODE_PF_CUSTOM,      /* 0 raw, 1 tagged */
};

struct decode_header {
    uint64_t wosize; /* payload words */
    uint64_t pfbits; /* the first is bit 63; zeros follow the last */
    uint32_t tag;
    uint8_t color;
    uint8_t words; /* before the payload: 1 to DECODE_MAX_HEADER_WORDS */
    uint8_t pfbit_count;
    uint8_t pfcode; /* enum decode_pfcode */
};

static inline uint32_t decode_header_tag(uint64_t first) {
    return (uint32_t)first & DECODE_TAG_MASK;
}

static inline bool decode_tag_is_custom(uint32_t tag) {
    return tag - DECODE_TAG_CUSTOM < DECODE_CUSTOM_TAG_COUNT;
}

static inline uint32_t decode_tag_type(uint32_t tag) {
    return decode_tag_is_custom(tag) ? tag - DECODE_TAG_CUSTOM : tag;
}

static inline unsigned decode_header_color(uint64_t first) {
    return (first >> DECODE_COLOR_SHIFT) & 3;
}

static inline uint64_t decode_header_with_color(uint64_t first, unsigned color) {
    return (first & ~(UINT64_C(3) << DECODE_COLOR_SHIFT)) | (uint64_t)color << DECODE_COLOR_SHIFT;
}

static inline unsigned decode_pair_mode(uint64_t first) {
    return (first >> DECODE_PAIR_MODE_SHIFT) & 3;
}

DECODE_INLINE unsigned decode_size_shift(struct decode_machine machine, enum decode_codec codec) {
    if (machine.word_size == 8) {
        return DECODE_SIZE64_SHIFT;
    }
    return codec == DECODE_CODEC_PAIR ? DECODE_PAIR32_SIZE_SHIFT : DECODE_PREFIX32_SIZE_SHIFT;
}

DECODE_INLINE bool decode_has_extension_word(struct decode_machine machine, enum decode_codec codec,
                                             uint64_t first) {
    if (codec == DECODE_CODEC_PREFIX) {
        return (first & DECODE_PREFIX_EXT) != 0;
    }
    return machine.word_size == 8 ? (first & DECODE_PAIR64_EXT) != 0
                                  : first >> DECODE_PAIR32_SIZE_SHIFT == 0;
}

DECODE_INLINE bool decode_has_custom_word(struct decode_machine machine, enum decode_codec codec,
                                          uint64_t first) {
    if (codec == DECODE_CODEC_PREFIX) {
        return (first & DECODE_PREFIX_CUST) != 0;
    }
    return machine.word_size == 8 ? (first & DECODE_PAIR64_CUST) != 0
                                  : decode_pair_mode(first) != 0;
}

/* Whether the top half of a 64-bit header holds what a 32-bit custom word would. */
DECODE_INLINE bool decode_has_inline_pfbits(struct decode_machine machine, enum decode_codec codec,
                                            uint64_t first) {
    if (machine.word_size == 4) {
        return false;
    }
    if (codec == DECODE_CODEC_PREFIX) {
        return (first & DECODE_PREFIX64_INLINE) != 0;
    }
    return decode_pair_mode(first) != 0 && (first & DECODE_PAIR64_CUST) == 0;
}

/* How many words precede the payload, judged from the first. */
DECODE_INLINE unsigned decode_header_words(struct decode_machine machine, enum decode_codec codec,
                                           uint64_t first) {
    return 1U + decode_has_extension_word(machine, codec, first) +
           decode_has_custom_word(machine, codec, first);
}

/* Sets pfcode and takes the nofp bit, if any, off the top of pfbits. */
DECODE_INLINE void decode_prefix_pfcode(uint64_t first, struct decode_header *header) {
    bool noptr = (first & DECODE_PREFIX_NOPTR) != 0;
    if (header->pfbit_count == 0) {
        header->pfcode = noptr ? DECODE_PF_ALL_RAW : DECODE_PF_ALL_TAGGED;
        return;
    }
    bool nofp = header->pfbits >> 63;
    header->pfbits <<= 1;
    header->pfbit_count--;
    if (noptr) {
        header->pfcode = nofp ? DECODE_PF_ALL_RAW : DECODE_PF_RAW_FLOAT;
    } else {
        header->pfcode = nofp ? DECODE_PF_RAW_POINTER : DECODE_PF_PREFIX;
    }
}

/* Decodes the header at `bytes`, where decode_header_words words must be readable. */
DECODE_INLINE struct decode_header decode_header_at(struct decode_machine machine,
                                                    enum decode_codec codec, const void *bytes) {
    const uint8_t *start = (const uint8_t *)bytes;
    uint64_t first = decode_word(machine, start);
    struct decode_header header = {first, 0, decode_header_tag(first), 0, 1, 0, 0};
    header.color = (uint8_t)decode_header_color(first);
    if (decode_has_inline_pfbits(machine, codec, first)) {
        header.wosize = (uint32_t)first;
        header.pfbits = first >> 32 << 32;
        header.pfbit_count = 32;
    }
    header.wosize >>= decode_size_shift(machine, codec);
    if (__builtin_expect(decode_has_extension_word(machine, codec, first), 0)) {
        header.wosize = decode_word(machine, start + machine.word_size);
        header.words++;
    }
    if (__builtin_expect(decode_has_custom_word(machine, codec, first), machine.word_size == 4)) {
        header.pfbit_count = (uint8_t)(machine.word_size * 8);
        header.pfbits = decode_word(machine, start + header.words * machine.word_size)
                        << (64 - header.pfbit_count);
        header.words++;
    }
    if (codec == DECODE_CODEC_PREFIX) {
        decode_prefix_pfcode(first, &header);
    } else {
        header.pfcode = (uint8_t)decode_pair_mode(first);
    }
    if (__builtin_expect(decode_tag_is_custom(header.tag), 0)) {
        header.pfcode = header.pfbit_count == 0 ? DECODE_PF_ALL_RAW : DECODE_PF_CUSTOM;
    }
    return header;
}

/* The same for untrusted memory: false if the header's own words overrun `available` bytes. */
DECODE_INLINE bool decode_header_read(struct decode_machine machine, enum decode_codec codec,
                                      const void *bytes, uint64_t available,
                                      struct decode_header *header) {
    if (available < DECODE_MAX_HEADER_WORDS * (uint64_t)machine.word_size &&
        (available < machine.word_size ||
         available < (uint64_t)decode_header_words(machine, codec, decode_word(machine, bytes)) *
                         machine.word_size)) {
        return false;
    }
    *header = decode_header_at(machine, codec, bytes);
    return true;
}

/* Bytes from the header to the next object. An absurd wosize gives 2^59 or more, never a wrap. */
DECODE_INLINE uint64_t decode_object_size(struct decode_machine machine,
                                          struct decode_header header) {
    uint64_t limit = UINT64_C(1) << 57;
    uint64_t words = header.words + (header.wosize < limit ? header.wosize : limit);
    return (words * machine.word_size + DECODE_GRANULE - 1) & ~(uint64_t)(DECODE_GRANULE - 1);
}

/* Of a forwarded object only the tag is left. Its size and slots are those of its copy. */
static inline bool decode_is_forwarded(uint64_t first) {
    return decode_header_color(first) == DECODE_COLOR_FORWARDED;
}

/* The copy of the forwarded object at `bytes`, of which DECODE_GRANULE must be readable. */
DECODE_INLINE heap_addr decode_forwarded_to(struct decode_machine machine, const void *bytes) {
    if (machine.word_size == 4) {
        return heap_addr_of(decode_u32(machine, (const uint8_t *)bytes + 4));
    }
    return heap_addr_of((decode_u64(machine, bytes) >> DECODE_FORWARD_SHIFT) * DECODE_GRANULE);
}

/* Forwards an object in this process. The store that changes its colour comes last. */
static inline void decode_forward(void *object, const void *copy) {
    uintptr_t *words = (uintptr_t *)object;
    uint64_t first = words[0];
    if (sizeof(uintptr_t) == 4) {
        words[1] = (uintptr_t)copy;
    } else {
        first = decode_header_tag(first) | (uint64_t)((uintptr_t)copy / DECODE_GRANULE)
                                               << DECODE_FORWARD_SHIFT;
    }
    __atomic_store_n(words, (uintptr_t)decode_header_with_color(first, DECODE_COLOR_FORWARDED),
                     __ATOMIC_RELEASE);
}

#endif
