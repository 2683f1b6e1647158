/* Writing along one line of the screen, never past its end. */
#ifndef BROWSER_PEN_H
#define BROWSER_PEN_H

#include "terminal.h"

struct pen {
    int x;
    int y;
    int end;
    bool is_selected; /* everything is then in the cursor's ink */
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

/* Moves the next line of at most `width` columns from `*text` to `line`, breaking at a space. */
void wrap_line(const char **text, int width, struct cell *line);

#endif
