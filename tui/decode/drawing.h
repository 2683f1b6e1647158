/* Bit fields as lines of text and as JSON. */
#ifndef DECODE_DRAWING_H
#define DECODE_DRAWING_H

#include "page/page.h"

#include <heap/explain.h>

/* One column of lines that are shown as they are, since wrapping would spoil the boxes. */
extern const struct column drawing_columns[];

struct line {
    char text[400];
};

/* Starts the table to which the other functions add lines. */
void drawing_start(struct page *page);
void draw_line(struct page *page, enum tone tone, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void draw_gap(struct page *page);
void draw_word(struct page *page, struct decode_machine machine,
               const struct heap_explanation *word);

/* NULL when out of memory, which json_pack passes on to the page. */
json_t *bit_fields_json(const struct heap_explanation *word);

#endif
