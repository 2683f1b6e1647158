/* The types and tag schemes of a libhrt heap. Records never change once they are published. */
#ifndef DECODE_DESCRIPTOR_TYPES_H
#define DECODE_DESCRIPTOR_TYPES_H

#include <decode/descriptor_cell.h>

enum {
    DECODE_MAX_SCHEMES = 256
};

enum decode_type_kind {
    DECODE_TYPE_RECORD,    /* just its fields */
    DECODE_TYPE_ARRAY,     /* its last field is an element, repeated 0 or more times */
    DECODE_TYPE_TEXT,      /* raw words: the length in bytes, then the bytes and a NUL */
    DECODE_TYPE_CUSTOM,    /* a record with a table of operations */
    DECODE_TYPE_WEAK,      /* a record whose first field retains nothing and is zeroed on death */
    DECODE_TYPE_EPHEMERON, /* likewise, and its second field is retained only while the first is */
};

/* Fields correspond one to one, and in order, to the slots that the header describes. */
struct decode_field_record {
    decode_cell name; /* 0 for a word that no declared field covers */
    uint32_t offset;  /* in bytes, from the start of the header */
    uint8_t slot;     /* enum decode_slot_kind */
    uint8_t scheme;   /* an index into the descriptor's `schemes` */
    uint8_t size;     /* bytes of the slot that declared fields cover */
    uint8_t padding;
};

struct decode_type_record {
    decode_cell name;
    decode_cell struct_name; /* the tag of the C struct that mirrors it, header and all, or 0 */
    decode_cell fields;      /* struct decode_field_record[field_count] */
    decode_cell operations;  /* of a custom type, or 0 */
    uint32_t field_count;
    uint8_t kind;      /* enum decode_type_kind */
    uint8_t alignment; /* of its objects' addresses, in bytes */
    uint8_t header_words;
    uint8_t padding;
    decode_cell header[3]; /* of a young object with no elements; then zeros */
};

static_assert(sizeof(struct decode_field_record) == 16, "the layout is the same on every machine");
static_assert(sizeof(struct decode_type_record) == 64, "the layout is the same on every machine");

#endif
