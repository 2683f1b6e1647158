/* The mixing behind hashes and checksums. The serialized format depends on digest_step. */
#ifndef VALUES_DIGEST_H
#define VALUES_DIGEST_H

#include <decode/word.h>

#include <stddef.h>

/* One to one in either argument, so a change to a single word always changes a digest. */
static inline uint64_t digest_step(uint64_t state, uint64_t word) {
    uint64_t product = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return product << 32 | product >> 32;
}

static inline uint64_t digest_finish(uint64_t state) {
    return digest_step(digest_step(state, state >> 29), 0);
}

static inline uint64_t digest_bytes(uint64_t state, const void *bytes, size_t size) {
    const struct decode_machine little_endian = {8, false};
    const uint8_t *next = bytes;
    state = digest_step(state, size);
    if (size > 8) {
        /* The last word may overlap the one before it. */
        for (const uint8_t *last = next + size - 8; next < last; next += 8) {
            state = digest_step(state, decode_u64(little_endian, next));
        }
        return digest_step(state, decode_u64(little_endian, (const uint8_t *)bytes + size - 8));
    }
    uint64_t rest = 0;
    while (size > 0) {
        rest = rest << 8 | next[--size];
    }
    return digest_step(state, rest);
}

#endif
