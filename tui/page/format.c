#include "format.h"

#include <support/text.h>

#include <inttypes.h>
#include <langinfo.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

enum {
    BAR_WIDTH = 16
};

struct short_text format_count(uint64_t count) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct short_text out = {{0}};
    char *end = out.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) {
            *end++ = ',';
        }
        *end++ = digits[i];
    }
    return out;
}

struct short_text format_bytes(uint64_t bytes) {
    static const char units[] = "KMGTPE";
    struct short_text out;
    if (bytes < 1024) {
        (void)snprintf(out.text, sizeof out.text, "%" PRIu64 " B", bytes);
        return out;
    }
    double scaled = (double)bytes / 1024;
    size_t unit = 0;
    for (; scaled >= 1023.95; unit++) {
        scaled /= 1024;
    }
    (void)snprintf(out.text, sizeof out.text, "%.1f %ciB", scaled, units[unit]);
    return out;
}

/* Writes into a cell, and ends it with dots once it is full. */
struct writer {
    struct cell *cell;
    size_t length;
    bool is_full;
};

static struct writer writer_for(struct cell *cell) {
    cell->text[0] = '\0';
    cell->width = 0;
    return (struct writer){.cell = cell};
}

static void put(struct writer *writer, const char *bytes, size_t size, int width) {
    if (writer->is_full) {
        return;
    }
    if (writer->length + size + sizeof "..." > CELL_SIZE) {
        writer->is_full = true;
        bytes = "...";
        size = 3;
        width = 3;
    }
    *(char *)mempcpy(writer->cell->text + writer->length, bytes, size) = '\0';
    writer->length += size;
    writer->cell->width += width;
}

static void put_ascii(struct writer *writer, const char *text) {
    put(writer, text, strlen(text), (int)strlen(text));
}

static void put_escaped(struct writer *writer, unsigned char byte) {
    char escape[sizeof "\\xNN"];
    const char *named = byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : byte == '\t' ? "\\t" : NULL;
    (void)snprintf(escape, sizeof escape, "\\x%02x", byte);
    put_ascii(writer, named ? named : escape);
}

bool locale_is_utf8(void) {
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

/* These count as printable, but reorder the text around them. */
static bool is_direction_control(wchar_t character) {
    return character == 0x061c || character == 0x200e || character == 0x200f ||
           (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static void put_text(struct writer *writer, const char *bytes, size_t size) {
    for (size_t at = 0; at < size && !writer->is_full;) {
        unsigned char byte = (unsigned char)bytes[at];
        if (byte >= ' ' && byte <= '~') {
            put(writer, &bytes[at++], 1, 1);
            continue;
        }
        wchar_t character = 0;
        size_t length = mbrtowc(&character, bytes + at, size - at, &(mbstate_t){0});
        if (locale_is_utf8() && length <= MB_LEN_MAX && iswprint((wint_t)character) &&
            wcwidth(character) >= 0 && !is_direction_control(character)) {
            put(writer, bytes + at, length, wcwidth(character));
            at += length;
        } else {
            put_escaped(writer, byte);
            at++;
        }
    }
}

void format_text(const char *text, struct cell *out) {
    struct writer writer = writer_for(out);
    put_text(&writer, text, strlen(text));
}

/* Never in the form of an integer. */
static void put_real(struct writer *writer, double real) {
    struct real_text digits = text_of_real(real);
    put_ascii(writer, digits.text);
    put_ascii(writer, strpbrk(digits.text, ".e") ? "" : ".0");
}

static void put_value(struct writer *writer, const json_t *value) {
    if (json_is_string(value)) {
        put_text(writer, json_string_value(value), json_string_length(value));
    } else if (json_is_real(value)) {
        put_real(writer, json_real_value(value));
    } else {
        char text[CELL_SIZE];
        size_t size = json_dumpb(value, text, sizeof text, JSON_ENCODE_ANY);
        put_text(writer, text, size <= sizeof text ? size : 0);
    }
}

static void put_path(struct writer *writer, const json_t *steps) {
    bool after_phrase = false;
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const char *label = json_string_value(json_array_get(steps, i));
        bool is_field = label && (label[0] != '\0' && strchr(".[(", label[0]));
        put_ascii(writer, i > 0 && (after_phrase || !is_field) ? " " : "");
        put_value(writer, json_array_get(steps, i));
        after_phrase = label && strchr(label, ' ');
    }
}

void format_path(const json_t *steps, struct cell *out) {
    struct writer writer = writer_for(out);
    put_path(&writer, steps);
}

void format_bar(double share, int width, struct cell *out) {
    struct writer writer = writer_for(out);
    static const char *const eighths[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    bool has_blocks = locale_is_utf8();
    long remaining = lround(fmin(fmax(share, 0), 1) * width * 8);
    for (int i = 0; i < width; i++, remaining -= 8) {
        long filled = remaining < 0 ? 0 : remaining > 8 ? 8 : remaining;
        const char *glyph = has_blocks ? eighths[filled] : filled >= 4 ? "#" : " ";
        put(&writer, glyph, strlen(glyph), 1);
    }
}

static void put_number(struct writer *writer, enum format format, json_int_t number) {
    bool is_delta = format == FORMAT_COUNT_DELTA || format == FORMAT_BYTES_DELTA;
    bool is_bytes = format == FORMAT_BYTES || format == FORMAT_BYTES_DELTA;
    uint64_t size = number < 0 ? -(uint64_t)number : (uint64_t)number;
    put_ascii(writer, number < 0 ? "-" : is_delta && number > 0 ? "+" : "");
    put_ascii(writer, (is_bytes ? format_bytes(size) : format_count(size)).text);
}

void format_cell(const struct column *column, const json_t *values, struct cell *out) {
    struct writer writer = writer_for(out);
    const json_t *value = json_object_get(values, column->key);
    if (!value || json_is_null(value)) {
        return;
    }
    if (column->format == FORMAT_PATH && json_is_array(value)) {
        put_path(&writer, value);
    } else if (column->format == FORMAT_TEXT || !json_is_number(value)) {
        put_value(&writer, value);
    } else if (column->format == FORMAT_BAR) {
        format_bar(json_number_value(value), BAR_WIDTH, out);
    } else if (column->format == FORMAT_SHARE) {
        struct short_text percent;
        (void)snprintf(percent.text, sizeof percent.text, "%.1f%%", json_number_value(value) * 100);
        put_ascii(&writer, percent.text);
    } else {
        put_number(&writer, column->format, json_integer_value(value));
    }
}

bool format_is_right_aligned(enum format format) {
    return format != FORMAT_TEXT && format != FORMAT_BAR && format != FORMAT_PATH;
}

bool table_measure(const struct table *table, size_t first, size_t count,
                   int widths[TABLE_MAX_COLUMNS], struct heap_error *error) {
    const struct column *columns = table->columns;
    memset(widths, 0, TABLE_MAX_COLUMNS * sizeof *widths);
    for (size_t index = first; index < table->row_count && index - first < count; index++) {
        struct row row;
        if (!table_row(table, index, &row, error)) {
            return false;
        }
        for (size_t i = 0; columns[i].key; i++) {
            struct cell cell;
            format_cell(&columns[i], row.values, &cell);
            widths[i] = cell.width > widths[i] ? cell.width : widths[i];
        }
        json_decref(row.values);
    }
    for (size_t i = 0; columns[i].key; i++) {
        int heading = columns[i].heading ? (int)strlen(columns[i].heading) : 0;
        widths[i] = widths[i] > 0 && heading > widths[i] ? heading : widths[i];
    }
    return true;
}
