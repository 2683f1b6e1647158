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

/* The name of a root that holds an object, or an address in one. */
bool parse_object(struct heap *heap, const char *text, heap_id *object, struct heap_error *error);

#endif
