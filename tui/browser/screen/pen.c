#include "pen.h"

#include "browser/model/arrange.h"

#include <support/text.h>

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

struct wide_text {
    wchar_t text[CELL_SIZE];
    size_t length;
};

static void widen(const char *text, struct wide_text *out) {
    out->length = mbstowcs(out->text, text, CELL_SIZE);
    if (out->length == (size_t)-1) {
        out->length = 0;
    }
}

static int character_width(wchar_t character) {
    return MAX(wcwidth(character), 0);
}

struct pen pen_on_line(struct area area, int line) {
    return (struct pen){.x = area.x, .y = area.y + line, .end = area.x + area.width};
}

/* Puts as much of the text as ends by column `end`. */
static void put(struct pen *pen, enum ink ink, const wchar_t *text, size_t length, int end) {
    int start = pen->x;
    size_t count = 0;
    for (; count < length && pen->x + character_width(text[count]) <= MIN(end, pen->end); count++) {
        pen->x += character_width(text[count]);
    }
    if (pen->x > start) {
        terminal_put(start, pen->y, pen->is_selected ? INK_CURSOR : ink, text, count);
    }
}

void pen_fill(struct pen *pen, enum ink ink, const char *text, int end) {
    wchar_t run[256];
    if (mbtowc(&run[0], text, strlen(text)) <= 0 || character_width(run[0]) != 1) {
        run[0] = L' ';
    }
    wmemset(run, run[0], COUNT_OF(run));
    while (pen->x < MIN(end, pen->end)) {
        put(pen, ink, run, COUNT_OF(run), end);
    }
}

/* Writes over the first match in text that was just put from column `x` up to the pen. */
static void mark_match(const struct pen *pen, int x, const struct cell *cell,
                       const struct wide_text *wide) {
    struct match match;
    if (pen->sought && pen->sought[0] && text_matches(cell->text, pen->sought, &match)) {
        struct pen marker = {
            .x = x + MAX(wcswidth(wide->text, match.start), 0), .y = pen->y, .end = pen->x};
        put(&marker, INK_BANNER, wide->text + match.start, match.length, marker.end);
    }
}

void pen_cell(struct pen *pen, enum ink ink, const struct cell *cell, int width, enum fit fit) {
    struct wide_text wide;
    widen(cell->text, &wide);
    int end = MIN(pen->x + width, pen->end);
    if (cell->width <= end - pen->x) {
        if (fit == FIT_RIGHT) {
            pen_fill(pen, ink, " ", end - cell->width);
        }
        int start = pen->x;
        put(pen, ink, wide.text, wide.length, end);
        mark_match(pen, start, cell, &wide);
    } else {
        int tail_room = fit == FIT_ENDS ? (end - pen->x - 1) / 2 : 0;
        int tail_width = 0;
        size_t tail = wide.length;
        while (tail > 0 && tail_room > 0 &&
               tail_width + character_width(wide.text[tail - 1]) <= tail_room) {
            tail_width += character_width(wide.text[--tail]);
        }
        int start = pen->x;
        put(pen, ink, wide.text, wide.length, end - tail_width - 1);
        mark_match(pen, start, cell, &wide);
        pen_fill(pen, ink, glyph("…", "~"), MIN(pen->x + 1, end));
        put(pen, ink, wide.text + tail, wide.length - tail, end);
    }
    pen_fill(pen, ink, " ", end);
}

void pen_text(struct pen *pen, enum ink ink, const char *text) {
    struct cell cell;
    format_text(text, &cell);
    pen_cell(pen, ink, &cell, cell.width, FIT_LEFT);
}

void pen_spans(struct pen *pen, const json_t *spans) {
    for (size_t index = 0; index < json_array_size(spans); index++) {
        const json_t *span = json_array_get(spans, index);
        pen_text(pen, (enum ink)json_integer_value(json_array_get(span, 0)),
                 json_string_value(json_array_get(span, 1)));
    }
}

int text_width(const char *text) {
    struct cell cell;
    format_text(text, &cell);
    return cell.width;
}

void wrapper_init(struct wrapper *wrapper, const struct table *table, const struct row *row,
                  int width) {
    format_cell(table->columns, row->values, &wrapper->whole);
    wrapper->next = strspn(wrapper->whole.text, " ");
    wrapper->indent = MIN((int)wrapper->next, MAX(width / 2, 0));
    wrapper->width = width - wrapper->indent;
    wrapper->lines = 0;
}

/* Whether the space at `at` is the one in "18.5 MiB" or "40 B". */
static bool joins_a_size(const char *text, size_t at) {
    const char *unit = text + at + 1;
    return at > 0 && isdigit((unsigned char)text[at - 1]) &&
           (unit[0] == 'B' || (unit[0] && text_starts_with(unit + 1, "iB")));
}

bool wrapper_next(struct wrapper *wrapper, struct cell *line) {
    const char *start = wrapper->whole.text + wrapper->next;
    if (wrapper->lines > 0 && !start[0]) {
        return false;
    }
    size_t length = 0;
    size_t length_at_space = 0;
    int width_at_space = 0;
    line->width = 0;
    while (start[length]) {
        wchar_t character = L'?';
        int size = mbtowc(&character, start + length, MB_CUR_MAX);
        if (character == L' ' && !joins_a_size(start, length)) {
            length_at_space = length;
            width_at_space = line->width;
        }
        if (length > 0 && line->width + character_width(character) > wrapper->width) {
            break;
        }
        line->width += character_width(character);
        length += (size_t)MAX(size, 1);
    }
    if (start[length] && length_at_space > 0) {
        length = length_at_space;
        line->width = width_at_space;
    }
    snprintf(line->text, sizeof line->text, "%.*s", (int)length, start);
    wrapper->next += length + strspn(start + length, " ");
    wrapper->lines++;
    return true;
}
