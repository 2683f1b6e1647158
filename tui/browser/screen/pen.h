/* Writing along one line of the screen, never past its end. */
#ifndef BROWSER_PEN_H
#define BROWSER_PEN_H

#include "terminal.h"

struct pen {
    int x;
    int y;
    int end;
    bool is_selected;   /* everything is then in the cursor's ink */
    const char *sought; /* stands out wherever it is written; may be NULL */
};

struct pen pen_on_line(struct area area, int line);

/* Text is UTF-8, and whatever cannot be printed is escaped. What does not fit ends in "…". */
void pen_text(struct pen *pen, enum ink ink, const char *text);
void pen_spans(struct pen *pen, const json_t *spans);
int text_width(const char *text);

enum fit {
    FIT_LEFT,
    FIT_RIGHT,
    FIT_ENDS, /* to the left, but what does not fit is cut from the middle */
};

/* Takes exactly `width` columns, if the line has them. */
void pen_cell(struct pen *pen, enum ink ink, const struct cell *cell, int width, enum fit fit);

/* Repeats a glyph of one column up to `end`. */
void pen_fill(struct pen *pen, enum ink ink, const char *text, int end);

/* Breaks a sentence into lines at its spaces. Every line is indented as the first is. */
struct wrapper {
    struct cell whole;
    size_t next;
    int indent;
    int width;
    int lines; /* so far */
};

void wrapper_init(struct wrapper *wrapper, const struct table *table, const struct row *row,
                  int width);

/* Gives a line without its indent. False after the last; an empty sentence has one. */
bool wrapper_next(struct wrapper *wrapper, struct cell *line);

#endif
