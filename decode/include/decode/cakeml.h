/* CakeML's words and headers on x64: tag_bits 4, len_bits 4, pad_bits 2, len_size 32. */
#ifndef DECODE_CAKEML_H
#define DECODE_CAKEML_H

#include <stdbool.h>
#include <stdint.h>

/* A pointer's length or tag with this value stands for "see the header". */
enum {
    DECODE_CAKEML_SEE_HEADER = 15
};

static inline bool decode_cakeml_is_pointer(uint64_t word) {
    return (word & 1) == 1;
}

static inline bool decode_cakeml_is_int(uint64_t word) {
    return (word & 3) == 0;
}

static inline bool decode_cakeml_is_nullary(uint64_t word) {
    return (word & 15) == 2;
}

static inline unsigned decode_cakeml_pointer_length(uint64_t word) {
    return (word >> 1) & 15;
}

static inline unsigned decode_cakeml_pointer_tag(uint64_t word) {
    return (word >> 5) & 15;
}

/* In bytes from the heap's base. */
static inline uint64_t decode_cakeml_offset(uint64_t word) {
    return word >> 9;
}

static inline bool decode_cakeml_is_header(uint64_t word) {
    return (word & 3) == 3;
}

static inline uint64_t decode_cakeml_length(uint64_t header) {
    return header >> 32;
}

static inline bool decode_cakeml_is_pointer_free(uint64_t header) {
    return (header & 4) != 0;
}

static inline uint32_t decode_cakeml_header_tag(uint64_t header) {
    return (uint32_t)header >> 4;
}

#endif
