/* Buffered output for exports, with heap text escaped for the format at hand. */
#ifndef ANALYSIS_OUTPUT_H
#define ANALYSIS_OUTPUT_H

#include <decode/error.h>

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    OUTPUT_CAPACITY = 1 << 16
};

struct output {
    FILE *stream;
    int failure; /* the errno of the first write that failed */
    size_t used;
    char buffer[OUTPUT_CAPACITY];
};

/* In each, a byte that is not UTF-8 reads as \xNN. */
enum output_dialect {
    OUTPUT_JSON,   /* inside a string */
    OUTPUT_CSV,    /* inside a quoted field */
    OUTPUT_FOLDED, /* a frame */
    OUTPUT_DOT,    /* inside a quoted label */
};

void output_drain(struct output *output);

/* `size` is at most OUTPUT_CAPACITY. */
static inline void output_bytes(struct output *output, const void *bytes, size_t size) {
    if (size > OUTPUT_CAPACITY - output->used) {
        output_drain(output);
    }
    memcpy(output->buffer + output->used, bytes, size);
    output->used += size;
}

static inline void output_literal(struct output *output, const char *text) {
    output_bytes(output, text, strlen(text));
}

void output_number(struct output *output, uint64_t number);
/* One or more, with commas between them. */
void output_numbers(struct output *output, const uint64_t *numbers, size_t count);
void output_address(struct output *output, uint64_t address);
void output_escaped(struct output *output, enum output_dialect dialect, const void *text,
                    size_t size);

static inline void output_text(struct output *output, enum output_dialect dialect,
                               const char *text) {
    output_escaped(output, dialect, text, strlen(text));
}

/* Whether every write so far has succeeded. output_finish flushes first. */
bool output_is_sound(const struct output *output, struct heap_error *error);
bool output_finish(struct output *output, struct heap_error *error);

#endif
