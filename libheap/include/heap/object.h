/* Objects and their fields. */
#ifndef HEAP_OBJECT_H
#define HEAP_OBJECT_H

#include <heap/target.h>

HEAP_API_BEGIN

/* Objects, garbage included, are numbered from 0 in order of address. */
typedef uint32_t heap_id;
#define HEAP_NO_OBJECT UINT32_MAX

enum {
    HEAP_NAME_SIZE = 160,
    HEAP_PREVIEW_SIZE = 200,
};

struct heap_object {
    heap_addr address;        /* what an untagged reference to it holds */
    struct heap_range extent; /* with its header words */
    unsigned header_words;    /* at the start of the extent */
    const char *header_codec; /* as `heapscope decode --header` names it */
    const char *type;         /* a guess ends in "?" */
    const char *space;
    const char *site; /* where it was allocated, or NULL */
    uint64_t field_count;
    struct heap_range contents; /* the bytes of a string or of raw data; size 0 for the rest */
    bool is_text;
    bool is_array;                   /* its fields are elements, whose number varies */
    char preview[HEAP_PREVIEW_SIZE]; /* its value in brief, or "" */
};

enum heap_field_kind {
    HEAP_FIELD_REF,
    HEAP_FIELD_NULL,
    HEAP_FIELD_IMMEDIATE,
    HEAP_FIELD_FLOAT,
    HEAP_FIELD_INT64,
    HEAP_FIELD_RAW,
};

/* A decoded word: a field of an object, or the value of a root. */
struct heap_field {
    char name[HEAP_NAME_SIZE]; /* "" if it has only an index */
    heap_addr address;         /* of the slot; 0 for a register */
    uint64_t raw;
    enum heap_field_kind kind;
    const char *declared; /* by the header: "tagged", "pointer", "raw", "float" or "int64" */
    const char *scheme;   /* as `heapscope decode --scheme` names it; NULL if it has no tag */
    unsigned tag;
    bool is_weak;                 /* a reference that does not by itself keep its target alive */
    heap_addr target;             /* HEAP_FIELD_REF: the word without its tag */
    heap_id object;               /* what that refers to, or HEAP_NO_OBJECT */
    int64_t integer;              /* HEAP_FIELD_IMMEDIATE and HEAP_FIELD_INT64 */
    double real;                  /* HEAP_FIELD_FLOAT */
    char meaning[HEAP_NAME_SIZE]; /* of a raw word, such as the function it points to, or "" */
};

uint32_t heap_object_count(const struct heap *heap);

/* An `object` argument must be below heap_object_count. */
heap_addr heap_object_address(const struct heap *heap, heap_id object);
uint64_t heap_object_bytes(const struct heap *heap, heap_id object);

/* The object that starts at or contains `address`, or HEAP_NO_OBJECT. */
heap_id heap_object_at(struct heap *heap, heap_addr address);

/* Fails only for want of memory. */
bool heap_describe(struct heap *heap, heap_id object, struct heap_object *out,
                   struct heap_error *error);

/* `index` must be below the object's field_count. */
void heap_field(struct heap *heap, heap_id object, uint64_t index, struct heap_field *out);
const char *heap_field_kind_name(enum heap_field_kind kind);

HEAP_API_END

#endif
