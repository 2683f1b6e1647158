/* Pages on a stream. Rows are written as they are computed. */
#ifndef PAGE_PRINT_H
#define PAGE_PRINT_H

#include "page.h"

#include <stdio.h>

/* Whether `stream` is a terminal that takes colour, and the user has not set NO_COLOR. */
bool print_wants_color(FILE *stream);

bool print_text(const struct page *page, FILE *stream, struct heap_error *error);

/* One document on one line. */
bool print_json(const struct page *page, FILE *stream, struct heap_error *error);

/* Flushes `stream`, and fails if any write to it did. */
bool print_finish(FILE *stream, struct heap_error *error);

/* One line on standard error. Returns STATUS_ERROR. */
enum status print_failure(const struct heap_error *error);

#endif
