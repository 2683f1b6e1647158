/* Loads from a machine whose word size and byte order may differ from ours. */
#ifndef DECODE_WORD_H
#define DECODE_WORD_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Passed by value to inline functions, so that the branches fold away for a constant. */
struct decode_machine {
    uint8_t word_size; /* 4 or 8 bytes */
    bool big_endian;
};

static inline struct decode_machine decode_host_machine(void) {
    struct decode_machine host = {sizeof(void *), __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__};
    return host;
}

static inline bool decode_needs_swap(struct decode_machine machine) {
    return machine.big_endian != decode_host_machine().big_endian;
}

/* None of the loads needs `bytes` to be aligned. */
static inline uint16_t decode_u16(struct decode_machine machine, const void *bytes) {
    uint16_t value;
    memcpy(&value, bytes, sizeof value);
    return decode_needs_swap(machine) ? __builtin_bswap16(value) : value;
}

static inline uint32_t decode_u32(struct decode_machine machine, const void *bytes) {
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return decode_needs_swap(machine) ? __builtin_bswap32(value) : value;
}

static inline uint64_t decode_u64(struct decode_machine machine, const void *bytes) {
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return decode_needs_swap(machine) ? __builtin_bswap64(value) : value;
}

/* One machine word, zero-extended. */
static inline uint64_t decode_word(struct decode_machine machine, const void *bytes) {
    return machine.word_size == 8 ? decode_u64(machine, bytes) : decode_u32(machine, bytes);
}

static inline double decode_double(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
