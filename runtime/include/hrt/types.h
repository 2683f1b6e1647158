/*
 * Types. An object is a C struct that begins with a header, and its type names the fields:
 *
 *     struct pair { hrt_header header; struct pair *next; double weight; };
 *
 *     static const struct hrt_field pair_fields[] = {
 *         HRT_FIELD(struct pair, next, HRT_POINTER),
 *         HRT_FIELD(struct pair, weight, HRT_FLOAT),
 *     };
 *     struct hrt_type_spec spec = {.name = "pair", HRT_STRUCT(struct pair, pair_fields)};
 *     const struct hrt_type *pair = hrt_type_register(&spec, &error);
 */
#ifndef HRT_TYPES_H
#define HRT_TYPES_H

#include <decode/descriptor_types.h>
#include <decode/error.h>
#include <decode/layout.h>
#include <decode/scheme.h>

HEAP_API_BEGIN

/* The first member of a record. */
typedef struct {
    uintptr_t words[8 / sizeof(uintptr_t)];
} hrt_header;

/* The first member of an array, or of a record too long and mixed for the short form. */
typedef struct {
    uintptr_t words[sizeof(uintptr_t) == 8 ? 2 : 3];
} hrt_long_header;

/* A word of an object, whatever C type its field has. */
typedef uintptr_t __attribute__((may_alias)) hrt_word;

/* A registered tag scheme. */
typedef struct {
    uint8_t index;
} hrt_scheme;

/* NULL or an object's address, with no tag. It needs no registering. */
static inline hrt_scheme hrt_plain_scheme(void) {
    hrt_scheme plain = {0};
    return plain;
}

/*
 * Registers a scheme such as DECODE_DYNTAGGEDREF(1, 0x1), or finds it again. A zeroed hrt_scheme is
 * the plain pointer. False if it is invalid on this machine, or there are too many.
 */
bool hrt_scheme_register(struct decode_scheme definition, hrt_scheme *scheme,
                         struct heap_error *error);

#define HRT_POINTER DECODE_SLOT_POINTER /* NULL or an object's address */
#define HRT_TAGGED DECODE_SLOT_TAGGED   /* a word under a tag scheme */
#define HRT_RAW DECODE_SLOT_RAW         /* anything else that the collector should ignore */
#define HRT_FLOAT DECODE_SLOT_FLOAT     /* a double */
#define HRT_INT64 DECODE_SLOT_INT64

struct hrt_field {
    const char *name;
    enum decode_slot_kind kind;
    size_t offset;                      /* from the object's start; 0 in a type with no struct */
    size_t size;                        /* 0 for one slot; a C array makes several */
    const struct decode_scheme *scheme; /* of a tagged field; NULL for the type's */
};

/* clang-format off */
#define HRT_FIELD(c_type, member, kind) \
    {#member, kind, offsetof(c_type, member), sizeof(((c_type *)0)->member), NULL}
#define HRT_TAGGED_FIELD(c_type, member, scheme) \
    {#member, HRT_TAGGED, offsetof(c_type, member), sizeof(((c_type *)0)->member), scheme}
/* The flexible array member that ends an array type, which takes `.kind = HRT_ARRAY`. */
#define HRT_ELEMENTS(c_type, member, kind) {#member, kind, offsetof(c_type, member), 0, NULL}
/* clang-format on */

#define HRT_RECORD DECODE_TYPE_RECORD
#define HRT_ARRAY DECODE_TYPE_ARRAY
#define HRT_TEXT DECODE_TYPE_TEXT /* has no `fields`; see hrt/text.h */
#define HRT_CUSTOM DECODE_TYPE_CUSTOM
#define HRT_WEAK DECODE_TYPE_WEAK /* see hrt/weak.h */
#define HRT_EPHEMERON DECODE_TYPE_EPHEMERON

struct hrt_custom_ops;

struct hrt_type_spec {
    const char *name;
    const char *struct_name; /* NULL if there is no struct: the fields are then packed in order */
    size_t size;             /* of the struct */
    const struct hrt_field *fields; /* by offset; the first follows the header directly */
    size_t field_count;
    enum decode_type_kind kind;
    const struct decode_scheme *scheme; /* of tagged fields that name none */
    size_t alignment; /* up to 64; at least what `scheme` and the heap's option ask for */
    const struct hrt_custom_ops *ops; /* of a custom type; must outlive the heap */
    bool holds_addresses; /* raw fields point into this process, so it is never serialized */
};

#define HRT_STRUCT(c_type, field_array)                                                            \
    .struct_name = #c_type, .size = sizeof(c_type), .fields = (field_array),                       \
    .field_count = sizeof(field_array) / sizeof *(field_array)

/* Read-only, and valid until the heap is shut down. */
struct hrt_type {
    uintptr_t header[DECODE_MAX_HEADER_WORDS]; /* of an object with no elements; then zeros */
    size_t bytes;                              /* of such an object */
    size_t reach; /* `bytes`, or more than any run has if the inline path cannot allocate it */
    uint64_t local_reach; /* the same for a local, whose window is larger */
    size_t alignment;
    size_t header_words;
    size_t fixed_words;   /* of the payload, before any elements */
    size_t element_words; /* 0 if the length is fixed */
    enum decode_type_kind kind;
    uint32_t id;
    const char *name;
    const struct decode_field_record *fields; /* one for each slot; the element's is the last */
    size_t field_count;
    const struct hrt_custom_ops *ops;
    bool holds_addresses;
};

/*
 * Copies the specification. NULL if it is inconsistent, or too mixed for the header's pfbits. Words
 * of the struct that no field covers are raw.
 */
const struct hrt_type *hrt_type_register(const struct hrt_type_spec *spec,
                                         struct heap_error *error);

/* The first type registered under this name, or NULL. */
const struct hrt_type *hrt_type_named(const char *name);

/* The type with this `id`, or NULL. Ids count up from 1. */
const struct hrt_type *hrt_type_numbered(uint32_t id);

/* These take an object of the heap, or a local. */
const struct hrt_type *hrt_type_of(const void *object);
size_t hrt_size_of(const void *object); /* in bytes, with the header */
size_t hrt_length(const void *array);   /* in elements */

static inline bool hrt_has_type(const void *object, const struct hrt_type *type) {
    return decode_header_tag(*(const hrt_word *)object) == decode_header_tag(type->header[0]);
}

/* The payload, for a type that has no struct. */
static inline hrt_word *hrt_fields(const struct hrt_type *type, void *object) {
    return (hrt_word *)object + type->header_words;
}

HEAP_API_END

#endif
