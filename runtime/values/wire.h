/* The serialized format, which docs/encodings.md spells out, and its smallest parts. */
#ifndef VALUES_WIRE_H
#define VALUES_WIRE_H

#include <hrt/custom.h>

#define WIRE_MAGIC "hrtv"

enum {
    WIRE_MAGIC_BYTES = 4,
    WIRE_VERSION = 1,
    WIRE_CHECKSUM_BYTES = 8,
    WIRE_MAX_NUMBER_BYTES = 10,
    WIRE_CODE_BITS = 2,
};

/* The low bits of the number that starts a traced slot. The rest is the operand. */
enum wire_code {
    WIRE_IMMEDIATE, /* the word, with its tag */
    WIRE_OBJECT,    /* twice its type's index, plus 1 if it takes the next label */
    WIRE_LABEL,
    WIRE_OTHER,
};

/* The operands of WIRE_OTHER. */
enum {
    WIRE_NULL,
    WIRE_WIDE_IMMEDIATE,
};

struct hrt_writer {
    uint8_t *start;
    uint8_t *next;
    uint8_t *end;
    bool out_of_memory;
};

struct hrt_reader {
    const uint8_t *next;
    const uint8_t *end;
    bool overran;
};

/* What reader and writer must agree on besides a name, reduced to a number. */
uint32_t hrt_wire_scheme_signature(struct decode_scheme scheme);
uint32_t hrt_wire_type_signature(const struct hrt_type *type);

/* Whether objects of this type can be written, or else read. */
bool hrt_wire_accepts(const struct hrt_type *type, bool writing, struct heap_error *error);

uint64_t hrt_wire_checksum(const uint8_t *bytes, size_t size);

bool hrt_writer_grow(struct hrt_writer *writer, size_t extra);
uint64_t hrt_read_number(struct hrt_reader *reader);
uint64_t hrt_read_fixed(struct hrt_reader *reader);

DECODE_INLINE bool writer_reserve(struct hrt_writer *writer, size_t extra) {
    return __builtin_expect((size_t)(writer->end - writer->next) >= extra, 1) ||
           hrt_writer_grow(writer, extra);
}

DECODE_INLINE uint64_t wire_read_number(struct hrt_reader *reader) {
    bool is_one_byte = reader->next != reader->end && *reader->next < 0x80;
    return is_one_byte ? *reader->next++ : hrt_read_number(reader);
}

/* Small numbers of either sign become small unsigned ones. */
DECODE_INLINE uint64_t wire_fold_sign(int64_t integer) {
    return (uint64_t)integer << 1 ^ (uint64_t)(integer >> 63);
}

DECODE_INLINE int64_t wire_unfold_sign(uint64_t number) {
    return (int64_t)(number >> 1 ^ -(number & 1));
}

/* These two write into reserved space, and return what follows. Seven bits a byte, low first. */
DECODE_INLINE uint8_t *wire_put_number(uint8_t *next, uint64_t number) {
    for (; number >= 0x80; number >>= 7) {
        *next++ = (uint8_t)(number | 0x80);
    }
    *next = (uint8_t)number;
    return next + 1;
}

DECODE_INLINE uint8_t *wire_put_fixed(uint8_t *next, uint64_t bits) {
    uint64_t little_endian = decode_host_machine().big_endian ? __builtin_bswap64(bits) : bits;
    memcpy(next, &little_endian, sizeof little_endian);
    return next + sizeof little_endian;
}

/* Whether a byte with the tag follows the code of a reference. */
DECODE_INLINE bool wire_has_tag(struct decode_scheme scheme) {
    return scheme.pattern != 1;
}

#endif
