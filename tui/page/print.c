#include "print.h"

#include "format.h"
#include "progress.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

enum {
    MEASURED_ROWS = 200, /* at each end of a table; a wider cell between pushes its row along */
    WIDEST_PADDED = 60,
    COLUMN_GAP = 2,
};

bool print_wants_color(FILE *stream) {
    const char *no_color = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(no_color && *no_color) && terminal &&
           strcmp(terminal, "dumb") != 0;
}

bool print_finish(FILE *stream, struct heap_error *error) {
    if (fflush(stream) != 0 || ferror(stream)) {
        return heap_fail(error, HEAP_ERROR_SYSTEM, "cannot write the output: %s", strerror(errno));
    }
    return true;
}

struct printer {
    FILE *stream;
    bool has_color;
    int widths[TABLE_MAX_COLUMNS];
    int owed_blanks; /* written only when text follows, so that no line ends in blanks */
};

static void begin_line(struct printer *printer, enum tone tone) {
    static const char *const escapes[] = {
        [TONE_PLAIN] = "",        [TONE_DIM] = "\033[2m",      [TONE_STRONG] = "\033[1m",
        [TONE_GOOD] = "\033[32m", [TONE_WARNING] = "\033[33m", [TONE_BAD] = "\033[1;31m",
    };
    printer->owed_blanks = 0;
    fputs(printer->has_color ? escapes[tone] : "", printer->stream);
}

static void end_line(const struct printer *printer) {
    fputs(printer->has_color ? "\033[m\n" : "\n", printer->stream);
}

static void print_cell(struct printer *printer, const struct cell *cell, int width,
                       enum format format) {
    if (width == 0 && cell->width == 0) {
        return;
    }
    int padding = width > cell->width ? width - cell->width : 0;
    int before = format_is_right_aligned(format) ? padding : 0;
    size_t length = strlen(cell->text);
    size_t visible = length;
    while (visible > 0 && cell->text[visible - 1] == ' ') {
        visible--;
    }
    printer->owed_blanks += before;
    if (visible > 0) {
        fprintf(printer->stream, "%*s%.*s", printer->owed_blanks, "", (int)visible, cell->text);
        printer->owed_blanks = 0;
    }
    printer->owed_blanks += (int)(length - visible) + padding - before + COLUMN_GAP;
}

static void print_sentence(struct printer *printer, enum tone tone, const char *text) {
    struct cell cell;
    format_text(text, &cell);
    begin_line(printer, tone);
    fputs(cell.text, printer->stream);
    end_line(printer);
}

static bool choose_widths(struct printer *printer, const struct table *table,
                          struct heap_error *error) {
    int last[TABLE_MAX_COLUMNS];
    size_t tail =
        table->row_count / 2 > MEASURED_ROWS ? table->row_count - MEASURED_ROWS : MEASURED_ROWS;
    if (!table_measure(table, 0, MEASURED_ROWS, printer->widths, error) ||
        !table_measure(table, tail, MEASURED_ROWS, last, error)) {
        return false;
    }
    for (size_t i = 0; i < TABLE_MAX_COLUMNS; i++) {
        int width = last[i] > printer->widths[i] ? last[i] : printer->widths[i];
        printer->widths[i] = MIN(width, WIDEST_PADDED);
    }
    return true;
}

static void print_headings(struct printer *printer, const struct column *columns) {
    begin_line(printer, TONE_DIM);
    for (size_t i = 0; columns[i].key; i++) {
        struct cell cell;
        format_text(columns[i].heading && printer->widths[i] > 0 ? columns[i].heading : "", &cell);
        print_cell(printer, &cell, printer->widths[i], columns[i].format);
    }
    end_line(printer);
}

static bool print_table(struct printer *printer, const struct table *table,
                        struct heap_error *error) {
    const struct column *columns = table->columns;
    if (table->title) {
        print_sentence(printer, TONE_STRONG, table->title);
    }
    if (table->row_count == 0) {
        print_sentence(printer, TONE_PLAIN, table->if_empty);
        return true;
    }
    if (!choose_widths(printer, table, error)) {
        return false;
    }
    if (columns[0].heading) {
        print_headings(printer, columns);
    }
    for (size_t index = 0; index < table->row_count && !ferror(printer->stream); index++) {
        struct row row;
        if (!table_row(table, index, &row, error)) {
            return false;
        }
        begin_line(printer, row.tone);
        for (size_t i = 0; columns[i].key; i++) {
            struct cell cell;
            format_cell(&columns[i], row.values, &cell);
            print_cell(printer, &cell, printer->widths[i], columns[i].format);
        }
        end_line(printer);
        json_decref(row.values);
    }
    return true;
}

bool print_text(const struct page *page, FILE *stream, struct heap_error *error) {
    if (page->out_of_memory) {
        return heap_fail_memory(error);
    }
    struct printer printer = {.stream = stream, .has_color = print_wants_color(stream)};
    const char *separator = "";
    for (size_t i = 0; i < page->table_count; i++) {
        const struct table *table = &page->tables[i];
        if (!table->columns || (table->row_count == 0 && !table->if_empty)) {
            continue;
        }
        fputs(separator, stream);
        separator = "\n";
        if (!print_table(&printer, table, error)) {
            return false;
        }
    }
    return print_finish(stream, error);
}

/* ASCII only, so that no control character of any encoding reaches a terminal through JSON. */
static bool print_value(const json_t *value, size_t flags, FILE *stream, struct heap_error *error) {
    if (json_dumpf(value, stream, JSON_COMPACT | JSON_ENSURE_ASCII | flags) != 0) {
        return print_finish(stream, error) && heap_fail_memory(error);
    }
    return true;
}

static bool print_array(const struct table *table, FILE *stream, struct heap_error *error) {
    fprintf(stream, "\"%s\":[", table->key);
    for (size_t index = 0; index < table->row_count; index++) {
        struct row row;
        if (!table_row(table, index, &row, error)) {
            return false;
        }
        json_auto_t *values = row.values;
        fputs(index > 0 ? "," : "", stream);
        if (!print_value(values, JSON_ENCODE_ANY, stream, error)) {
            return false;
        }
    }
    fputs("]", stream);
    return true;
}

bool print_json(const struct page *page, FILE *stream, struct heap_error *error) {
    if (page->out_of_memory) {
        return heap_fail_memory(error);
    }
    fputs("{", stream);
    bool has_members = json_object_size(page->facts) > 0;
    if (has_members && !print_value(page->facts, JSON_EMBED, stream, error)) {
        return false;
    }
    for (size_t i = 0; i < page->table_count; i++) {
        if (!page->tables[i].key) {
            continue;
        }
        fputs(has_members ? "," : "", stream);
        has_members = true;
        if (!print_array(&page->tables[i], stream, error)) {
            return false;
        }
    }
    fputs("}\n", stream);
    return print_finish(stream, error);
}

enum status print_failure(const struct heap_error *error) {
    struct cell message;
    format_text(error->message, &message);
    progress_pause();
    fprintf(stderr, "heapscope: %s\n", message.text);
    progress_resume();
    return STATUS_ERROR;
}
