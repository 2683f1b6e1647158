/* A libhrt heap's types, checked and arranged for walking and scanning. */
#ifndef HRT_VIEW_TYPES_H
#define HRT_VIEW_TYPES_H

#include "core/model.h"

#include <decode/descriptor_types.h>
#include <decode/scheme.h>
#include <decode/slots.h>

struct dump_struct;

struct hrt_slot_view {
    const char *name; /* NULL if it has none */
    uint32_t offset;  /* from the start of the header */
    uint8_t kind;     /* enum decode_slot_kind, as the header's pfbits give it */
    uint8_t declared; /* and as the type does, which may be more precise */
    uint8_t scheme;
};

struct hrt_traced_slot {
    uint32_t offset;
    uint32_t scheme;
};

struct hrt_type_view {
    /* What every header of the type holds, but for its colour and an array's size. */
    uint64_t first_mask;
    uint64_t header[DECODE_MAX_HEADER_WORDS];
    uint32_t fixed_bytes;   /* up to the elements; for a record, its whole size */
    uint32_t element_bytes; /* 0 for a record */
    uint8_t header_words;
    uint8_t alignment;
    uint8_t kind;        /* enum decode_type_kind */
    uint8_t weak_count;  /* how many of the first slots are weak */
    bool is_plain;       /* a record with one header word, no weak slot and no extra alignment */
    bool is_short_array; /* likewise an array or text of a 64-bit heap */
    bool has_traced_elements;

    /* For a 64-bit record with no raw, tagged or weak slot, a bit for each traced word; else 0. */
    uint64_t pointer_words;
    uint32_t traced_count;
    struct hrt_traced_slot *traced; /* the fixed slots that the collector visits */
    uint32_t raw_count;
    uint32_t *raw_offsets; /* of the fixed slots in which a pointer could hide */
    uint32_t slot_count;
    struct hrt_slot_view *slots; /* the fixed ones, and then an array's element */

    const char *name; /* NULL if there is no such type, or its record is unusable */
    const char *struct_name;
    heap_addr record;
    bool has_sought_layout;
    const struct dump_struct *layout; /* NULL if DWARF has none that fits */
};

struct hrt_types {
    struct hrt_type_view *items; /* never empty, once loaded; the first is no type */
    uint32_t count;
    struct decode_scheme schemes[DECODE_MAX_SCHEMES];
    const char *scheme_names[DECODE_MAX_SCHEMES];
};

/* `descriptor` is a copy of the target's. */
bool hrt_types_load(struct heap *heap, const uint8_t *descriptor, struct heap_error *error);
void hrt_types_deinit(struct hrt_types *types);

static inline const struct hrt_type_view *hrt_types_of(const struct hrt_types *types,
                                                       uint64_t first) {
    uint32_t id = decode_tag_type(decode_header_tag(first));
    return &types->items[id < types->count ? id : 0];
}

/* The size of an object whose type is_short_array. */
static inline uint64_t hrt_types_short_size(uint64_t first) {
    return ((first >> DECODE_SIZE64_SHIFT) + 1) * sizeof(uint64_t);
}

/* These two take the index of a field, which past the fixed slots is an element. */
static inline struct hrt_slot_view hrt_types_slot(const struct hrt_type_view *type,
                                                  uint64_t index) {
    return type->slots[index < type->slot_count ? index : type->slot_count];
}

static inline uint64_t hrt_types_offset(const struct hrt_type_view *type, uint64_t index) {
    return index < type->slot_count
               ? type->slots[index].offset
               : type->fixed_bytes + (index - type->slot_count) * type->element_bytes;
}

#endif
