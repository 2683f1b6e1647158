#include "arrange.h"

#include "page/print.h"

#include <support/text.h>

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static bool keep_going(struct progress progress, const char *activity, size_t done, size_t total,
                       struct heap_error *error) {
    return done % 256 != 0 || progress.report(progress.context, activity, done, total) ||
           heap_fail(error, HEAP_ERROR_CANCELLED, "cancelled");
}

struct folded {
    wchar_t text[CELL_SIZE];
};

static void fold_case(const char *text, struct folded *out) {
    size_t length = mbstowcs(out->text, text, CELL_SIZE - 1);
    length = length == (size_t)-1 ? 0 : length;
    for (size_t index = 0; index < length; index++) {
        out->text[index] = (wchar_t)towlower((wint_t)out->text[index]);
    }
    out->text[length] = L'\0';
}

static void fold_query(const char *query, struct folded *out) {
    fold_case(query + strspn(query, " \t"), out);
    for (size_t end = wcslen(out->text); end > 0 && iswspace((wint_t)out->text[end - 1]); end--) {
        out->text[end - 1] = L'\0';
    }
}

bool text_matches(const char *text, const char *query, struct match *out) {
    struct folded whole;
    struct folded part;
    fold_case(text, &whole);
    fold_query(query, &part);
    const wchar_t *found = wcsstr(whole.text, part.text);
    *out = (struct match){found ? (size_t)(found - whole.text) : 0, wcslen(part.text)};
    return found != NULL;
}

static bool row_matches(const struct table *table, const struct row *row,
                        const struct folded *query) {
    for (const struct column *column = table->columns; column->key; column++) {
        if (column->format == FORMAT_BAR) {
            continue;
        }
        struct cell cell;
        struct folded folded;
        format_cell(column, row->values, &cell);
        fold_case(cell.text, &folded);
        if (wcsstr(folded.text, query->text)) {
            return true;
        }
    }
    return false;
}

bool listing_search(struct listing *listing, const char *query, int direction,
                    struct progress progress, struct heap_error *error) {
    struct folded folded;
    fold_query(query, &folded);
    snprintf(listing->sought, sizeof listing->sought, "%s", query);
    size_t count = listing->item_count;
    for (size_t step = 1; step <= count; step++) {
        if (!keep_going(progress, "Searching", step, count, error)) {
            return false;
        }
        size_t item = (listing->cursor + (direction > 0 ? step : count - step)) % count;
        const struct row *row = listing_row(listing, item);
        if (row && row_matches(listing_section(listing, item)->table, row, &folded)) {
            listing->cursor = item;
            listing->has_jumped = true;
            return true;
        }
    }
    return heap_fail(error, HEAP_ERROR_MISSING, "no row contains \"%s\"", query);
}

/* Numbers sort largest first, then text in its order, then blanks. */
struct sort_key {
    size_t row;
    double number; /* -INFINITY unless the cell is a number */
    char *text;    /* NULL unless it is text */
};

struct sort_keys {
    VECTOR(struct sort_key) list;
};

static void sort_keys_deinit(struct sort_keys *keys) {
    for (size_t index = 0; index < keys->list.count; index++) {
        free(keys->list.items[index].text);
    }
    free(keys->list.items);
}

static int compare_keys(const void *left_pointer, const void *right_pointer) {
    const struct sort_key *left = left_pointer;
    const struct sort_key *right = right_pointer;
    int order = COMPARE(right->number, left->number);
    if (order == 0) {
        order = left->text && right->text ? strverscmp(left->text, right->text)
                                          : COMPARE(!left->text, !right->text);
    }
    return order != 0 ? order : COMPARE(left->row, right->row);
}

static bool add_key(struct sort_keys *keys, size_t index, const struct row *row,
                    const struct column *sort) {
    struct sort_key key = {.row = index, .number = -INFINITY};
    const json_t *value = sort ? json_object_get(row->values, sort->key) : NULL;
    if (!vector_reserve(&keys->list, 1)) {
        return false;
    }
    if (json_is_number(value)) {
        key.number = json_number_value(value);
    } else if (value && !json_is_null(value)) {
        struct cell cell;
        format_cell(sort, row->values, &cell);
        if (text_starts_with(cell.text, "0x") && isxdigit((unsigned char)cell.text[2])) {
            key.number = -(double)strtoull(cell.text, NULL, 16);
        }
        if (!(key.text = strdup(cell.text))) {
            return false;
        }
    }
    return vector_push(&keys->list, key);
}

static const struct column *sort_column_of(const struct table *table, const struct column *sort) {
    for (const struct column *column = table->columns; column->key; column++) {
        if (column == sort) {
            return column;
        }
    }
    return NULL;
}

/* Sets the section's order and row_count, unless the arrangement leaves its table alone. */
static bool arrange_section(struct section *section, const struct arrangement *arrangement,
                            struct progress progress, struct heap_error *error) {
    const struct table *table = section->table;
    const struct column *sort = sort_column_of(table, arrangement->sort);
    struct folded query;
    fold_query(arrangement->filter, &query);
    if (!sort && query.text[0] == L'\0') {
        return true;
    }
    CLEANUP(sort_keys_deinit) struct sort_keys keys = {0};
    for (size_t index = 0; index < table->row_count; index++) {
        struct row row = {0};
        if (!keep_going(progress, sort ? "Sorting" : "Filtering", index, table->row_count, error) ||
            !table_row(table, index, &row, error)) {
            return false;
        }
        bool is_wanted = query.text[0] == L'\0' || row_matches(table, &row, &query);
        bool had_room = !is_wanted || add_key(&keys, index, &row, sort);
        json_decref(row.values);
        if (!had_room) {
            return heap_fail_memory(error);
        }
    }
    if (sort) {
        vector_sort(&keys.list, compare_keys);
    }
    size_t count = keys.list.count;
    if (!(section->order = calloc(count + 1, sizeof *section->order))) {
        return heap_fail_memory(error);
    }
    for (size_t place = 0; place < count; place++) {
        bool reversed = sort && arrangement->reversed;
        section->order[place] = keys.list.items[reversed ? count - 1 - place : place].row;
    }
    section->row_count = count;
    return true;
}

bool listing_arrange(struct listing *listing, const struct arrangement *arrangement,
                     struct progress progress, struct heap_error *error) {
    struct section arranged[PAGE_MAX_TABLES] = {0};
    bool succeeded = true;
    for (size_t index = 0; succeeded && index < listing->section_count; index++) {
        arranged[index].table = listing->sections[index].table;
        succeeded = !section_is_tabular(&arranged[index]) ||
                    arrange_section(&arranged[index], arrangement, progress, error);
    }
    for (size_t index = 0; index < listing->section_count; index++) {
        struct section *section = &listing->sections[index];
        free(succeeded ? section->order : arranged[index].order);
        if (succeeded) {
            section->order = arranged[index].order;
            section->row_count = arranged[index].row_count;
        }
    }
    if (succeeded) {
        listing->arrangement = *arrangement;
        listing_index(listing);
    }
    return succeeded;
}

const struct column *listing_next_sort(struct listing *listing) {
    if (listing->item_count == 0) {
        return NULL;
    }
    const struct section *section = listing_section(listing, listing->cursor);
    const struct column *columns = section->table->columns;
    const struct column *current = sort_column_of(section->table, listing->arrangement.sort);
    for (const struct column *column = current ? current + 1 : columns; column->key; column++) {
        bool repeats_a_number = column->format == FORMAT_BAR || strcmp(column->key, "share") == 0;
        bool is_blank =
            section->widths[column - columns] == 0 && !listing_is_grid(listing, section);
        if (column->heading && column->heading[0] && !repeats_a_number && !is_blank) {
            return column;
        }
    }
    return NULL;
}

struct writing {
    const struct section *section;
    struct progress progress;
};

static bool arranged_row(const struct table *table, size_t index, struct row *row,
                         struct heap_error *error) {
    const struct writing *writing = table->context;
    const struct section *section = writing->section;
    return keep_going(writing->progress, "Writing", index, table->row_count, error) &&
           table_row(section->table, section_row_index(section, section->first_item + index), row,
                     error);
}

bool listing_write(const struct listing *listing, FILE *stream, struct progress progress,
                   struct heap_error *error) {
    struct writing writings[PAGE_MAX_TABLES];
    struct page borrowed = listing->page;
    for (size_t index = 0; index < listing->section_count; index++) {
        writings[index] = (struct writing){&listing->sections[index], progress};
        borrowed.tables[index].row_count = listing->sections[index].row_count;
        borrowed.tables[index].source = arranged_row;
        borrowed.tables[index].context = &writings[index];
    }
    return print_text(&borrowed, stream, error);
}
