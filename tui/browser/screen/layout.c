#include "layout.h"

#include "pen.h"

#include <string.h>
#include <sys/param.h>

bool layout_has_headings(const struct listing *listing, const struct section *section) {
    return section->table->columns[0].heading && section->row_count > 0 &&
           !listing_is_grid(listing, section);
}

bool layout_has_gap(const struct section *section) {
    if (section->first_item == 0) {
        return false;
    }
    /* Sentences under a painted line belong to it, as to a heading. */
    const struct section *above = section - 1;
    while (above->item_count == 0) {
        above--;
    }
    return above->table->columns != painted_columns || section->table->columns != wrapped_columns;
}

int layout_lead_height(const struct listing *listing, const struct section *section) {
    return layout_has_gap(section) + (section->table->title != NULL) +
           layout_has_headings(listing, section);
}

static void count_tiles_across(struct listing *listing, struct area area) {
    const struct grid *grid = listing->grid;
    int across = grid ? (area.width - MARGIN - grid->label_width) / grid->tile_width : 1;
    listing->tiles_across = (size_t)MAX(across >= 16 ? across - across % 16 : across, 1);
}

static size_t start_of_line(struct listing *listing, size_t item) {
    const struct section *section = listing_section(listing, item);
    return listing_is_grid(listing, section)
               ? item - (item - section->first_item) % listing->tiles_across
               : item;
}

static size_t next_line(struct listing *listing, size_t item) {
    const struct section *section = listing_section(listing, item);
    size_t step = listing_is_grid(listing, section) ? listing->tiles_across : 1;
    return MIN(item + step, section->first_item + section->item_count);
}

static int prose_height(const struct table *table, const struct row *row, int width) {
    struct wrapper wrapper;
    struct cell line;
    wrapper_init(&wrapper, table, row, width);
    while (wrapper_next(&wrapper, &line)) {
    }
    return wrapper.lines;
}

/* With whatever stands above it at the start of a table. */
static int line_height(struct listing *listing, size_t item, struct area area) {
    const struct section *section = listing_section(listing, item);
    int height = 1;
    if (listing_is_grid(listing, section)) {
        height = listing->grid->tile_height;
    } else if (table_wraps(section->table) && listing_row(listing, item)) {
        height = prose_height(section->table, listing_row(listing, item), area.width - 2 * MARGIN);
    }
    return height + (item == section->first_item ? layout_lead_height(listing, section) : 0);
}

int layout_height(struct listing *listing, size_t end, struct area area) {
    count_tiles_across(listing, area);
    int height = 0;
    for (size_t item = 0; item < end && height < area.height; item = next_line(listing, item)) {
        height += line_height(listing, item, area);
    }
    return MIN(height, area.height);
}

/* The first item that can be at the top with `last` still in sight. */
static size_t earliest_top(struct listing *listing, size_t last, struct area area) {
    size_t top = start_of_line(listing, last);
    int height = line_height(listing, top, area);
    while (top > 0) {
        size_t above = start_of_line(listing, top - 1);
        const struct section *section = listing_section(listing, above);
        bool repeats_headings =
            above > section->first_item && layout_has_headings(listing, section);
        height += line_height(listing, above, area);
        if (height + repeats_headings > area.height) {
            break;
        }
        top = above;
    }
    return top;
}

void layout_scroll(struct listing *listing, struct area area) {
    count_tiles_across(listing, area);
    if (listing->item_count == 0) {
        return;
    }
    size_t earliest = earliest_top(listing, listing->cursor, area);
    size_t top = MIN(listing->top, listing->cursor);
    if (listing->has_jumped && (listing->top < earliest || listing->top > listing->cursor)) {
        struct area upper_half = {.width = area.width, .height = area.height / 2 + 1};
        top = earliest_top(listing, listing->cursor, upper_half);
    }
    listing->has_jumped = false;
    top = MIN(top, earliest_top(listing, listing->item_count - 1, area));
    top = MAX(top, earliest);
    listing->top = start_of_line(listing, top);
}

static void measure(struct listing *listing, struct section *section, size_t first, size_t end) {
    const struct column *columns = section->table->columns;
    for (size_t item = first; item < end; item++) {
        const struct row *row = listing_row(listing, item);
        for (size_t index = 0; row && index < TABLE_MAX_COLUMNS && columns[index].key; index++) {
            struct cell cell;
            format_cell(&columns[index], row->values, &cell);
            if (cell.width > 0) {
                int heading = columns[index].heading ? text_width(columns[index].heading) : 0;
                cell.width =
                    columns[index].format == FORMAT_SHARE ? text_width("100.0%") : cell.width;
                heading += &columns[index] == listing->arrangement.sort;
                section->widths[index] = MAX(section->widths[index], MAX(cell.width, heading));
            }
        }
    }
}

static int total_width(const int widths[TABLE_MAX_COLUMNS]) {
    int total = -COLUMN_GAP;
    for (size_t index = 0; index < TABLE_MAX_COLUMNS; index++) {
        total += widths[index] > 0 ? widths[index] + COLUMN_GAP : 0;
    }
    return total;
}

/* Half a number would mislead. */
static bool can_shrink(const struct column *column) {
    return (column->format == FORMAT_TEXT || column->format == FORMAT_PATH) &&
           strcmp(column->key, "address") != 0 && strcmp(column->key, "raw") != 0;
}

/* Takes from the widest texts, leaving each at least `least`. A path says most, so it yields last.
 */
static void shrink(struct section *section, int room, int least) {
    enum {
        PATH_ALLOWANCE = 8
    };
    int *widths = section->shown_widths;
    memcpy(widths, section->widths, sizeof section->widths);
    for (int excess = total_width(widths) - room; excess > 0; excess--) {
        int *widest = NULL;
        int most = 0;
        for (size_t index = 0; index < TABLE_MAX_COLUMNS; index++) {
            if (widths[index] <= least) {
                continue;
            }
            const struct column *column = &section->table->columns[index];
            int weight = widths[index] + (column->format == FORMAT_PATH ? 0 : PATH_ALLOWANCE);
            if (weight > most && can_shrink(column)) {
                widest = &widths[index];
                most = weight;
            }
        }
        if (!widest) {
            return;
        }
        (*widest)--;
    }
}

static void leave_out(struct section *section, const char *key) {
    for (size_t index = 0; index < TABLE_MAX_COLUMNS; index++) {
        if (section->widths[index] > 0 && strcmp(section->table->columns[index].key, key) == 0) {
            section->widths[index] = 0;
        }
    }
}

static void narrow_bars(struct section *section, int most) {
    for (size_t index = 0; index < TABLE_MAX_COLUMNS; index++) {
        if (section->widths[index] > most && section->table->columns[index].format == FORMAT_BAR) {
            section->widths[index] = most;
        }
    }
}

/* Gives up one thing after another until the rest fits. */
static void fit_columns(struct section *section, int room) {
    enum {
        COMFORTABLE_WIDTH = 26,
        TIGHT_WIDTH = 13,
        LEGIBLE_WIDTH = 9,
        NARROW_BAR_WIDTH = 8,
    };
    struct section fitted = *section;
    if (total_width(fitted.widths) > room) {
        narrow_bars(&fitted, NARROW_BAR_WIDTH);
    }
    shrink(&fitted, room, COMFORTABLE_WIDTH);
    if (total_width(fitted.shown_widths) > room) {
        /* These say least, and the pane gives the address of the selected row. */
        leave_out(&fitted, "address");
        leave_out(&fitted, "thread");
        shrink(&fitted, room, TIGHT_WIDTH);
    }
    if (total_width(fitted.shown_widths) > room) {
        narrow_bars(&fitted, 0);
        shrink(&fitted, room, LEGIBLE_WIDTH);
    }
    for (size_t last = TABLE_MAX_COLUMNS - 1; last > 0 && total_width(fitted.shown_widths) > room;
         last--) {
        fitted.shown_widths[last] = 0;
    }
    memcpy(section->shown_widths, fitted.shown_widths, sizeof fitted.widths);
}

void layout_columns(struct listing *listing, struct area area) {
    for (size_t index = 0; index < listing->section_count; index++) {
        struct section *section = &listing->sections[index];
        size_t first = MAX(listing->top, section->first_item);
        size_t end = MIN(first + (size_t)area.height, section->first_item + section->row_count);
        if (first < end && first < listing->top + (size_t)area.height &&
            section_is_tabular(section) && !listing_is_grid(listing, section)) {
            measure(listing, section, first, end);
            fit_columns(section, area.width - 2 * MARGIN);
        }
    }
}
