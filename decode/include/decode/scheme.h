/*
 * Tag schemes: which words are references, and where they point. A scheme belongs to the static
 * type of a field or root, never to a word. docs/encodings.md draws each of them.
 */
#ifndef DECODE_SCHEME_H
#define DECODE_SCHEME_H

#include <decode/address.h>
#include <decode/tagref64.h>
#include <decode/word.h>

#include <assert.h>
#include <stddef.h>

enum {
    DECODE_MAX_TAG_BITS = 6
};

enum decode_scheme_kind {
    DECODE_SCHEME_LOWTAGGED, /* always a reference; with no tag bits, a plain pointer */
    DECODE_SCHEME_DYNTAGGED,
    DECODE_SCHEME_TAGREF64,
    DECODE_SCHEME_CAKEML, /* decoded only: its targets are offsets from the heap's base */
};

/* Laid out alike on every machine, since the runtime publishes it in its descriptor. */
struct decode_scheme {
    uint64_t pattern; /* bit i says that tag i is a reference; unused by tagref64 and CakeML */
    uint8_t kind;     /* enum decode_scheme_kind */
    uint8_t tag_bits;
    uint8_t padding[6];
};
static_assert(sizeof(struct decode_scheme) == 16, "the descriptor depends on this layout");

/* The pattern in which each of the 2^bits tags is a reference. */
#define DECODE_EVERY_TAG(bits) (UINT64_MAX >> (64 - (1 << (bits))))

/* Initialisers, usable in static tables. */
/* clang-format off */
#define DECODE_LOWTAGGEDREF(bits) {DECODE_EVERY_TAG(bits), DECODE_SCHEME_LOWTAGGED, bits, {0}}
#define DECODE_DYNTAGGEDREF(bits, pattern) {pattern, DECODE_SCHEME_DYNTAGGED, bits, {0}}
#define DECODE_TAGREF64 {0, DECODE_SCHEME_TAGREF64, 0, {0}}
#define DECODE_CAKEML {0, DECODE_SCHEME_CAKEML, 0, {0}}
#define DECODE_OCAML DECODE_DYNTAGGEDREF(1, 1)
/* clang-format on */

/* Loads a scheme stored by another machine. Check it with decode_scheme_is_valid before use. */
static inline struct decode_scheme decode_scheme_read(struct decode_machine machine,
                                                      const void *bytes) {
    struct decode_scheme scheme;
    memcpy(&scheme, bytes, sizeof scheme);
    scheme.pattern = decode_u64(machine, bytes);
    return scheme;
}

/* Whether a heap on `machine` can hold words of this scheme. */
static inline bool decode_scheme_is_valid(struct decode_machine machine,
                                          struct decode_scheme scheme) {
    if (scheme.tag_bits > DECODE_MAX_TAG_BITS) {
        return false;
    }
    uint64_t every_tag = DECODE_EVERY_TAG(scheme.tag_bits);
    switch (scheme.kind) {
    case DECODE_SCHEME_LOWTAGGED:
        return scheme.pattern == every_tag;
    case DECODE_SCHEME_DYNTAGGED:
        return scheme.tag_bits > 0 && scheme.pattern <= every_tag;
    case DECODE_SCHEME_TAGREF64:
        return machine.word_size == 8;
    default:
        return false;
    }
}

static inline bool decode_scheme_equal(struct decode_scheme left, struct decode_scheme right) {
    return left.kind == right.kind && left.tag_bits == right.tag_bits &&
           left.pattern == right.pattern;
}

static inline uint64_t decode_tag_mask(struct decode_scheme scheme) {
    return (UINT64_C(1) << scheme.tag_bits) - 1;
}

/* The alignment, in bytes, of whatever a reference of this scheme points at. */
static inline uint64_t decode_scheme_alignment(struct decode_scheme scheme) {
    return scheme.kind == DECODE_SCHEME_TAGREF64 ? 8 : decode_tag_mask(scheme) + 1;
}

/* The test `(word & mask) == value`. */
struct decode_term {
    uint8_t mask;
    uint8_t value;
};

/* `bit` if flipping it in some tag changes the answer, else 0. `clear` has the tags without it. */
static inline unsigned decode_pattern_needs(uint64_t pattern, unsigned bit, uint64_t clear) {
    return ((pattern ^ (pattern >> bit)) & clear) != 0 ? bit : 0;
}

/* Whether one term accepts exactly the pattern's tags. Free of loops, so that a constant folds. */
static inline __attribute__((always_inline)) bool
decode_single_term(uint64_t pattern, unsigned tag_bits, struct decode_term *term) {
    if (pattern == 0) {
        return false;
    }
    unsigned mask = decode_pattern_needs(pattern, 1, UINT64_C(0x5555555555555555)) |
                    decode_pattern_needs(pattern, 2, UINT64_C(0x3333333333333333)) |
                    decode_pattern_needs(pattern, 4, UINT64_C(0x0f0f0f0f0f0f0f0f)) |
                    decode_pattern_needs(pattern, 8, UINT64_C(0x00ff00ff00ff00ff)) |
                    decode_pattern_needs(pattern, 16, UINT64_C(0x0000ffff0000ffff)) |
                    decode_pattern_needs(pattern, 32, UINT64_C(0x00000000ffffffff));
    mask &= (1U << tag_bits) - 1;
    term->mask = (uint8_t)mask;
    term->value = (uint8_t)((unsigned)__builtin_ctzll(pattern) & mask);
    return __builtin_popcountll(pattern) == 1 << (tag_bits - (unsigned)__builtin_popcount(mask));
}

/* The is-a-reference test of dyntaggedref. A constant single term becomes one mask test. */
static inline __attribute__((always_inline)) bool
decode_pattern_accepts(uint64_t pattern, unsigned tag_bits, uint64_t word) {
    struct decode_term term;
    if (__builtin_constant_p(pattern) && __builtin_constant_p(tag_bits) &&
        decode_single_term(pattern, tag_bits, &term)) {
        return (word & term.mask) == term.value;
    }
    return (pattern >> (word & ((1U << tag_bits) - 1))) & 1;
}

/* Whether `word` is a reference, be it null or not. Not for CakeML, nor is what follows. */
static inline __attribute__((always_inline)) bool decode_is_ref(struct decode_scheme scheme,
                                                                uint64_t word) {
    if (__builtin_expect(scheme.kind == DECODE_SCHEME_TAGREF64, 0)) {
        return decode_tagref64_is_ref(word);
    }
    return decode_pattern_accepts(scheme.pattern, scheme.tag_bits, word);
}

/* Where the reference `word` points; 0 for a null with any tag. */
static inline heap_addr decode_ref_target(struct decode_scheme scheme, uint64_t word) {
    if (__builtin_expect(scheme.kind == DECODE_SCHEME_TAGREF64, 0)) {
        return decode_tagref64_target(word);
    }
    return heap_addr_of(word & ~decode_tag_mask(scheme));
}

/* Where any word points; 0 if it is null or no reference. This is all that a tracer needs. */
static inline __attribute__((always_inline)) heap_addr decode_target(struct decode_scheme scheme,
                                                                     uint64_t word) {
    return decode_is_ref(scheme, word) ? decode_ref_target(scheme, word) : heap_addr_of(0);
}

static inline unsigned decode_ref_tag(struct decode_scheme scheme, uint64_t word) {
    if (__builtin_expect(scheme.kind == DECODE_SCHEME_TAGREF64, 0)) {
        return decode_tagref64_tag(word);
    }
    return (unsigned)(word & decode_tag_mask(scheme));
}

static inline uint64_t decode_make_ref(struct decode_scheme scheme, heap_addr target,
                                       unsigned tag) {
    if (__builtin_expect(scheme.kind == DECODE_SCHEME_TAGREF64, 0)) {
        return decode_tagref64_of_ref(target, tag);
    }
    return target.raw | tag;
}

/* The reference `word` with its tag kept and its target replaced. */
static inline uint64_t decode_retarget(struct decode_scheme scheme, uint64_t word,
                                       heap_addr target) {
    return decode_make_ref(scheme, target, decode_ref_tag(scheme, word));
}

#endif
