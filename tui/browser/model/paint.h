/* Lines of several colours, for the views that draw pictures. They are rows like any other. */
#ifndef BROWSER_PAINT_H
#define BROWSER_PAINT_H

#include "page/page.h"

enum ink {
    INK_PLAIN = TONE_PLAIN,
    INK_DIM = TONE_DIM,
    INK_STRONG = TONE_STRONG,
    INK_GOOD = TONE_GOOD,
    INK_WARNING = TONE_WARNING,
    INK_BAD = TONE_BAD,
    INK_BLUE,
    INK_TEAL,
    INK_PURPLE,
    INK_AMBER,
    INK_GREEN,
    INK_TITLE,
    /* These have a background. */
    INK_CURSOR,
    INK_BAR,
    INK_BAR_STRONG,
    INK_ALARM,
    INK_BANNER,
    INK_COUNT,
};

/* Whichever of the two the locale can show. */
const char *glyph(const char *unicode, const char *ascii);

/* A height for a fraction from 0 to 1. Even the tallest stays clear of the line above. */
const char *glyph_of_height(double fraction);

/* A zeroed one is empty. */
struct painting {
    json_t *spans; /* pairs of an ink and a text */
    bool out_of_memory;
};

void paint(struct painting *line, enum ink ink, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void paint_repeated(struct painting *line, enum ink ink, const char *text, int count);

/* A bar on a dotted track. */
void paint_bar(struct painting *line, enum ink ink, double share, int width);

/* Empties the line into a row's values: its `spans`, and their `text`. NULL when out of memory. */
json_t *painting_finish(struct painting *line);

/* The columns of a table of paintings. */
extern const struct column painted_columns[];

/* The columns of a table whose `text` is wrapped as sentences are. */
extern const struct column wrapped_columns[];
bool table_wraps(const struct table *table);

/* Empties the line into the page. Lines in a row form one table. */
void page_add_painting(struct page *page, struct painting *line);

/* Leaves out a batch page's sentences, where the browser says the same in its own way. */
void page_hide_prose(struct page *page);

/* Shows the table with this key in other columns; with NULL, not at all. */
void page_set_columns(struct page *page, const char *table_key, const struct column *columns);

#endif
