#include "drawing.h"

#include "page/value.h"

#include <support/text.h>

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

const struct column drawing_columns[] = {{"line", NULL, FORMAT_TEXT}, {0}};

void draw_line(struct page *page, enum tone tone, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    json_t *values = json_pack("{s:o}", "line", json_vsprintf(format, arguments));
    va_end(arguments);
    page_add_row(page, (struct row){values, tone, NO_LINK});
}

void drawing_start(struct page *page) {
    page_add_table(page, (struct table){.columns = drawing_columns});
}

static struct line bit_range(const struct heap_bit_field *field) {
    struct line range = {0};
    text_append(range.text, "%u", field->high);
    if (field->low != field->high) {
        text_append(range.text, "-%u", field->low);
    }
    return range;
}

/* Narrow fields are drawn bit by bit, and wide ones in hex so that a word fits a screen. */
static struct line field_digits(const struct heap_bit_field *field) {
    struct line digits = {0};
    unsigned width = field->high - field->low + 1;
    if (width > 8) {
        text_append(digits.text, "0x%" PRIx64, field->value);
        return digits;
    }
    while (width-- > 0) {
        text_append(digits.text, "%c", field->value >> width & 1 ? '1' : '0');
    }
    return digits;
}

static void draw_boxes(struct page *page, const struct heap_explanation *word) {
    static const char dashes[] = "------------------------";
    struct line ranges = {"  "};
    struct line border = {"  +"};
    struct line names = {"  |"};
    struct line values = {"  |"};
    for (unsigned index = 0; index < word->field_count; index++) {
        const struct heap_bit_field *field = &word->fields[index];
        struct line range = bit_range(field);
        struct line digits = field_digits(field);
        int width = (int)MAX(MAX(strlen(range.text), strlen(digits.text)), strlen(field->name));
        text_append(ranges.text, "  %-*s ", width, range.text);
        text_append(border.text, "%.*s+", width + 2, dashes);
        text_append(names.text, " %-*s |", width, field->name);
        text_append(values.text, " %-*s |", width, digits.text);
    }
    draw_line(page, TONE_DIM, "%s", ranges.text);
    draw_line(page, TONE_DIM, "%s", border.text);
    draw_line(page, TONE_PLAIN, "%s", names.text);
    draw_line(page, TONE_PLAIN, "%s", values.text);
    draw_line(page, TONE_DIM, "%s", border.text);
}

void draw_word(struct page *page, struct decode_machine machine,
               const struct heap_explanation *word) {
    draw_line(page, TONE_STRONG, "0x%0*" PRIx64 "  %s", machine.word_size * 2, word->word,
              word->summary);
    draw_boxes(page, word);
    for (unsigned index = 0; index < word->field_count; index++) {
        draw_line(page, TONE_PLAIN, "  %-8s  %s", word->fields[index].name,
                  word->fields[index].meaning);
    }
}

void draw_gap(struct page *page) {
    draw_line(page, TONE_PLAIN, "%s", "");
}

json_t *bit_fields_json(const struct heap_explanation *word) {
    json_t *fields = json_array();
    for (unsigned index = 0; index < word->field_count; index++) {
        const struct heap_bit_field *field = &word->fields[index];
        fields =
            value_append(fields, json_pack("{s:s, s:i, s:i, s:o, s:s}", "name", field->name, "high",
                                           field->high, "low", field->low, "bits",
                                           value_word(field->value), "meaning", field->meaning));
    }
    return fields;
}
