#include "paint.h"

#include "page/format.h"
#include "page/value.h"

#include <stdarg.h>
#include <string.h>

enum {
    LONGEST_SPAN = 1024
};

const struct column painted_columns[] = {{.key = "text"}, {0}};
const struct column wrapped_columns[] = {{.key = "text"}, {0}};

bool table_wraps(const struct table *table) {
    return table_is_prose(table) || table->columns == wrapped_columns;
}

const char *glyph(const char *unicode, const char *ascii) {
    return locale_is_utf8() ? unicode : ascii;
}

const char *glyph_of_height(double fraction) {
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    static const char *const marks[] = {"_", ".", ":", "-", "=", "+", "#"};
    size_t level = fraction >= 1 ? 6 : fraction > 0 ? (size_t)(fraction * 7) : 0;
    return glyph(blocks[level], marks[level]);
}

void paint(struct painting *line, enum ink ink, const char *format, ...) {
    char text[LONGEST_SPAN];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    if (!line->spans) {
        line->spans = json_array();
    }
    if (json_array_append_new(line->spans, json_pack("[io]", ink, value_text(text))) != 0) {
        line->out_of_memory = true;
    }
}

void paint_repeated(struct painting *line, enum ink ink, const char *text, int count) {
    char run[LONGEST_SPAN] = "";
    for (char *end = run; count > 0 && end + strlen(text) < run + sizeof run; count--) {
        end = stpcpy(end, text);
    }
    paint(line, ink, "%s", run);
}

void paint_bar(struct painting *line, enum ink ink, double share, int width) {
    struct cell bar;
    format_bar(share, width, &bar);
    int length = (int)strcspn(bar.text, " ");
    paint(line, ink, "%.*s", length, bar.text);
    paint_repeated(line, INK_DIM, glyph("·", "."), (int)strlen(bar.text) - length);
}

json_t *painting_finish(struct painting *line) {
    AUTO_VECTOR(char) text = {0};
    bool complete = !line->out_of_memory && vector_reserve(&text, 1);
    for (size_t index = 0; complete && index < json_array_size(line->spans); index++) {
        const json_t *part = json_array_get(json_array_get(line->spans, index), 1);
        size_t length = json_string_length(part);
        complete = vector_reserve(&text, length);
        if (complete) {
            memcpy(text.items + text.count, json_string_value(part), length);
            text.count += length;
        }
    }
    json_t *values =
        complete ? json_pack("{ss%sO*}", "text", text.items, text.count, "spans", line->spans)
                 : NULL;
    json_decref(line->spans);
    *line = (struct painting){0};
    return values;
}

void page_add_painting(struct page *page, struct painting *line) {
    if (page->table_count == 0 || page->tables[page->table_count - 1].columns != painted_columns) {
        page_add_table(page, (struct table){.columns = painted_columns});
    }
    page_add_row(page, (struct row){.values = painting_finish(line)});
}

void page_hide_prose(struct page *page) {
    for (size_t index = 0; index < page->table_count; index++) {
        if (table_is_prose(&page->tables[index])) {
            page->tables[index].columns = NULL;
        }
    }
}

void page_set_columns(struct page *page, const char *table_key, const struct column *columns) {
    for (size_t index = 0; index < page->table_count; index++) {
        if (page->tables[index].key && strcmp(page->tables[index].key, table_key) == 0) {
            page->tables[index].columns = columns;
        }
    }
}
