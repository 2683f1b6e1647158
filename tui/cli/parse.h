/* Numbers and names as people type or paste them. Blanks and quotes around them are ignored. */
#ifndef CLI_PARSE_H
#define CLI_PARSE_H

#include <heap/heap.h>

struct text_slice {
    const char *start;
    size_t length;
};

/* Without the blanks, quotes and invisible characters that pasting leaves at either end. */
struct text_slice parse_trim(const char *text);

/* As gdb prints words: hex in either case, decimal, negative decimal, "$1 = (T *) 0x10 <name>". */
bool parse_word(const char *text, uint64_t *word, struct heap_error *error);

/* 1000, 1,000 or 1_000. */
bool parse_count(const char *text, uint64_t *count, struct heap_error *error);

/* 10M, 10MB, "10 MiB" or 1.5g. Every unit is a power of 1024. */
bool parse_size(const char *text, uint64_t *bytes, struct heap_error *error);

struct path_end {
    heap_id holder; /* of the last field; HEAP_NO_OBJECT if the path has no steps */
    uint64_t field;
    heap_id object; /* what it leads to, or HEAP_NO_OBJECT */
};

/* An address in an object, or a root's name, and then any steps: "cache.buckets[3].next{2}". */
bool parse_path(struct heap *heap, const char *text, struct path_end *end,
                struct heap_error *error);

/* The field of `holder` that `step` starts with, as ".name" or "[3]". It tries `*index` first. */
bool parse_field(struct heap *heap, heap_id holder, const char *step, size_t *length,
                 uint64_t *index, struct heap_error *error);

/* A path that must lead to an object. */
bool parse_object(struct heap *heap, const char *text, heap_id *object, struct heap_error *error);

#endif
