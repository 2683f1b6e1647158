/* Mu's tagref64: a double, or a 52-bit integer or a tagged reference hidden in a NaN. */
#ifndef DECODE_TAGREF64_H
#define DECODE_TAGREF64_H

#include <decode/address.h>

#include <string.h>

#define DECODE_TAGREF64_EXPONENT UINT64_C(0x7ff0000000000000)
#define DECODE_TAGREF64_FRACTION UINT64_C(0x000fffffffffffff)
#define DECODE_TAGREF64_ADDRESS UINT64_C(0x00007ffffffffff8)

static inline bool decode_tagref64_is_int(uint64_t word) {
    return (word & (DECODE_TAGREF64_EXPONENT | 1)) == (DECODE_TAGREF64_EXPONENT | 1);
}

static inline bool decode_tagref64_is_ref(uint64_t word) {
    return (word & (DECODE_TAGREF64_EXPONENT | 3)) == (DECODE_TAGREF64_EXPONENT | 2);
}

static inline int64_t decode_tagref64_int(uint64_t word) {
    int64_t low_bits = (int64_t)((word & DECODE_TAGREF64_FRACTION) >> 1);
    return low_bits - (int64_t)(word >> 63 << 51);
}

static inline heap_addr decode_tagref64_target(uint64_t word) {
    return heap_addr_of((word & DECODE_TAGREF64_ADDRESS) | (word >> 63 << 47));
}

static inline unsigned decode_tagref64_tag(uint64_t word) {
    return (unsigned)(((word >> 46) & 0x3e) | ((word >> 2) & 1));
}

/* Keeps the low 52 bits of `value`. */
static inline uint64_t decode_tagref64_of_int(int64_t value) {
    uint64_t bits = (uint64_t)value;
    return DECODE_TAGREF64_EXPONENT | (bits >> 51 << 63) |
           ((bits << 1) & DECODE_TAGREF64_FRACTION) | 1;
}

/* `target` is a multiple of 8 below 2^48, and `tag` is below 64. */
static inline uint64_t decode_tagref64_of_ref(heap_addr target, unsigned tag) {
    return DECODE_TAGREF64_EXPONENT | (target.raw >> 47 << 63) |
           (target.raw & DECODE_TAGREF64_ADDRESS) | (uint64_t)(tag & 0x3e) << 46 | (tag & 1) << 2 |
           2;
}

/* A NaN keeps its sign and its quiet bit, but loses the payload that could pass for a box. */
static inline uint64_t decode_tagref64_of_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return __builtin_isnan(value) ? (bits >> 51 << 51) | 8 : bits;
}

#endif
