/*
 * What a block's payload holds, whichever codec described it. Slots beyond the last pfbit are of
 * the same kind as the last slot described, which is how arrays follow a record's fields.
 */
#ifndef DECODE_SLOTS_H
#define DECODE_SLOTS_H

#include <decode/header.h>

/* Tagged and pointer slots are both traced, under the scheme of the field's type. */
enum decode_slot_kind {
    DECODE_SLOT_TAGGED,
    DECODE_SLOT_RAW, /* one word: an untagged integer, an int32, a C pointer, bytes */
    DECODE_SLOT_FLOAT,
    DECODE_SLOT_INT64,
    DECODE_SLOT_POINTER,
};

static inline bool decode_slot_is_traced(enum decode_slot_kind kind) {
    return kind == DECODE_SLOT_TAGGED || kind == DECODE_SLOT_POINTER;
}

DECODE_INLINE unsigned decode_slot_words(struct decode_machine machine,
                                         enum decode_slot_kind kind) {
    bool wide = kind == DECODE_SLOT_FLOAT || kind == DECODE_SLOT_INT64;
    return wide && machine.word_size == 4 ? 2 : 1;
}

static inline const char *decode_slot_name(enum decode_slot_kind kind) {
    static const char *const names[] = {"tagged", "raw", "float", "int64", "pointer"};
    return names[kind];
}

/* The kind that the top of `pfbits` stands for, and in `*length` the bits that say so. */
DECODE_INLINE enum decode_slot_kind decode_pfbits_kind(enum decode_pfcode code, uint64_t pfbits,
                                                       unsigned *length) {
    bool top = pfbits >> 63;
    *length = 1;
    switch (code) {
    case DECODE_PF_TAGGED_RAW:
        return top ? DECODE_SLOT_RAW : DECODE_SLOT_TAGGED;
    case DECODE_PF_RAW_FLOAT:
        return top ? DECODE_SLOT_FLOAT : DECODE_SLOT_RAW;
    case DECODE_PF_RAW_POINTER:
        return top ? DECODE_SLOT_POINTER : DECODE_SLOT_RAW;
    case DECODE_PF_CUSTOM:
        return top ? DECODE_SLOT_TAGGED : DECODE_SLOT_RAW;
    case DECODE_PF_PAIRS:
        *length = 2;
        return (enum decode_slot_kind)(pfbits >> 62);
    case DECODE_PF_PREFIX:
        if (!top) {
            return DECODE_SLOT_RAW;
        }
        *length = 2;
        return pfbits >> 62 == 3 ? DECODE_SLOT_POINTER : DECODE_SLOT_FLOAT;
    default:
        *length = 0;
        return code == DECODE_PF_ALL_TAGGED ? DECODE_SLOT_TAGGED : DECODE_SLOT_RAW;
    }
}

/*
 *     struct decode_slots slot = decode_slots_of(header);
 *     while (decode_slots_next(machine, &slot)) { ... slot.kind, slot.word ... }
 */
struct decode_slots {
    enum decode_slot_kind kind;
    uint64_t word;  /* where the slot starts, in words from the start of the payload */
    unsigned words; /* its width; a double that the block's end cuts in half is one raw word */

    struct decode_header rest;
};

DECODE_INLINE struct decode_slots decode_slots_of(struct decode_header header) {
    struct decode_slots slots = {DECODE_SLOT_RAW, 0, 0, header};
    return slots;
}

DECODE_INLINE bool decode_slots_next(struct decode_machine machine, struct decode_slots *slots) {
    struct decode_header *rest = &slots->rest;
    slots->word += slots->words;
    if (slots->word >= rest->wosize) {
        return false;
    }
    unsigned length;
    enum decode_slot_kind kind =
        decode_pfbits_kind((enum decode_pfcode)rest->pfcode, rest->pfbits, &length);
    if (length <= rest->pfbit_count) {
        slots->kind = kind;
        rest->pfbits <<= length;
        rest->pfbit_count = (uint8_t)(rest->pfbit_count - length);
    }
    slots->words = decode_slot_words(machine, slots->kind);
    if (slots->words > rest->wosize - slots->word) {
        slots->kind = DECODE_SLOT_RAW;
        slots->words = 1;
    }
    return true;
}

/*
 * The traced words of a payload, for the loops that care about nothing else: those in `mask`,
 * where word i is bit 63 - i, and then all from `run_start` up to `run_end`.
 */
struct decode_traced {
    uint64_t mask;
    uint64_t run_start;
    uint64_t run_end;
};

/* A mask of words 0 to count - 1. */
static inline uint64_t decode_first_words(uint64_t count) {
    return count >= 64 ? UINT64_MAX : ~(UINT64_MAX >> count);
}

/* For the codes in which a slot's pfbits do not sit at the index of its word. */
DECODE_INLINE struct decode_traced decode_traced_by_slot(struct decode_machine machine,
                                                         struct decode_header header,
                                                         enum decode_pfcode code) {
    struct decode_traced traced = {0, header.wosize, header.wosize};
    unsigned word = 0;
    unsigned used = 0;
    bool last_traced = false;
    while (word < header.wosize) {
        unsigned length;
        enum decode_slot_kind kind = decode_pfbits_kind(code, header.pfbits, &length);
        used += length;
        if (used > header.pfbit_count) {
            traced.run_start = last_traced ? word : header.wosize;
            break;
        }
        last_traced = decode_slot_is_traced(kind);
        traced.mask |= (uint64_t)last_traced << (63 - word);
        header.pfbits <<= length;
        word += decode_slot_words(machine, kind);
    }
    return traced;
}

DECODE_INLINE struct decode_traced decode_traced_of(struct decode_machine machine,
                                                    struct decode_header header) {
    struct decode_traced traced = {0, 0, header.wosize};
    switch (header.pfcode) {
    case DECODE_PF_ALL_TAGGED:
        return traced;
    case DECODE_PF_PREFIX:
        return decode_traced_by_slot(machine, header, DECODE_PF_PREFIX);
    case DECODE_PF_PAIRS:
        return decode_traced_by_slot(machine, header, DECODE_PF_PAIRS);
    case DECODE_PF_TAGGED_RAW:
        traced.mask = ~header.pfbits & decode_first_words(header.pfbit_count);
        break;
    case DECODE_PF_RAW_POINTER:
    case DECODE_PF_CUSTOM:
        traced.mask = header.pfbits;
        break;
    default:
        traced.run_end = 0;
        return traced;
    }
    bool has_run =
        header.wosize > header.pfbit_count && (traced.mask >> (64 - header.pfbit_count) & 1);
    traced.run_start = has_run ? header.pfbit_count : header.wosize;
    traced.mask &= decode_first_words(header.wosize);
    return traced;
}

/* Takes the next traced word, in ascending order; false when none is left. */
DECODE_INLINE bool decode_traced_next(struct decode_traced *traced, uint64_t *word) {
    if (traced->mask != 0) {
        *word = (uint64_t)__builtin_clzll(traced->mask);
        traced->mask ^= UINT64_C(1) << (63 - *word);
        return true;
    }
    if (traced->run_start < traced->run_end) {
        *word = traced->run_start++;
        return true;
    }
    return false;
}

#endif
