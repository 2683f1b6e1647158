/* Finds the words in text that was typed, or copied from a debugger. */
#ifndef DECODE_PASTED_H
#define DECODE_PASTED_H

#include <decode/error.h>
#include <support/vector.h>

#include <stdint.h>
#include <stdio.h>

typedef VECTOR(uint64_t) word_list;

/* Each appends to `words`, and fails on anything that is neither a word nor gdb's framing. */
bool pasted_text(const char *text, word_list *words, struct heap_error *error);
bool pasted_stream(FILE *stream, word_list *words, struct heap_error *error);

#endif
