/* Sets of small numbers, a bit each. Release one with pages_free. */
#ifndef SUPPORT_BITS_H
#define SUPPORT_BITS_H

#include <support/pages.h>

#include <stdbool.h>
#include <stdint.h>

/* Empty; NULL when out of memory. */
static inline uint64_t *bits_allocate(uint64_t count) {
    return pages_allocate(count / 64 + 1, sizeof(uint64_t));
}

static inline bool bits_test(const uint64_t *bits, uint64_t index) {
    return bits[index / 64] >> (index % 64) & 1;
}

static inline void bits_set(uint64_t *bits, uint64_t index) {
    bits[index / 64] |= UINT64_C(1) << (index % 64);
}

#endif
