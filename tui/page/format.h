/* Values as people read them. Every result is safe to send to a terminal. */
#ifndef PAGE_FORMAT_H
#define PAGE_FORMAT_H

#include "page.h"

/* Returned by value, so that `format_bytes(n).text` can be an argument to printf. */
struct short_text {
    char text[32];
};

struct short_text format_count(uint64_t count);
struct short_text format_bytes(uint64_t bytes);

enum {
    CELL_SIZE = 2048
};

struct cell {
    char text[CELL_SIZE]; /* in the locale's encoding; cut short with "..." if need be */
    int width;            /* in terminal columns */
};

/* Escapes whatever the locale cannot print. */
void format_text(const char *text, struct cell *out);
void format_cell(const struct column *column, const json_t *values, struct cell *out);
/* An array of steps, as a column of FORMAT_PATH shows it. NULL has no steps. */
void format_path(const json_t *steps, struct cell *out);
void format_bar(double share, int width, struct cell *out);
bool format_is_right_aligned(enum format format);
bool locale_is_utf8(void);

enum {
    TABLE_MAX_COLUMNS = 12
};

/* Widths that fit the headings and `count` rows from `first`. A column with nothing in it gets 0.
 */
bool table_measure(const struct table *table, size_t first, size_t count,
                   int widths[TABLE_MAX_COLUMNS], struct heap_error *error);

#endif
