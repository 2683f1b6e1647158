#include "rows.h"

#include "layout.h"
#include "pen.h"

#include <string.h>
#include <sys/param.h>

struct canvas {
    struct listing *listing;
    struct area area;
    struct hits *hits;
    int line; /* the next to be drawn */
};

static bool is_selected(const struct canvas *canvas, size_t item) {
    return item == canvas->listing->cursor && (canvas->hits || item > 0);
}

/* Below the area, the pen writes nothing. */
static struct pen start_line(struct canvas *canvas, bool selected) {
    struct pen pen = pen_on_line(canvas->area, canvas->line);
    if (canvas->line++ >= canvas->area.height) {
        pen.end = pen.x;
    }
    pen.is_selected = selected && canvas->hits;
    struct pen background = pen;
    pen_fill(&background, INK_PLAIN, " ", pen.is_selected ? pen.end : 0);
    pen_text(&pen, INK_PLAIN, selected ? glyph("›", ">") : " ");
    pen.end -= MARGIN;
    pen.sought =
        canvas->listing->sought[0] ? canvas->listing->sought : canvas->listing->arrangement.filter;
    return pen;
}

static enum ink ink_of_cell(const struct column *column, enum tone tone) {
    static const struct {
        const char *key;
        enum ink ink;
    } inks[] = {
        {"address", INK_DIM}, {"index", INK_DIM},   {"declared", INK_DIM}, {"type", INK_PURPLE},
        {"kind", INK_TEAL},   {"what", INK_PURPLE}, {"rule", INK_TEAL},
    };
    if (tone != TONE_PLAIN) {
        return (enum ink)tone;
    }
    for (size_t index = 0; index < COUNT_OF(inks); index++) {
        if (strcmp(column->key, inks[index].key) == 0) {
            return inks[index].ink;
        }
    }
    return column->format == FORMAT_BAR ? INK_BLUE : INK_PLAIN;
}

static enum ink ink_of_growth(json_int_t bytes) {
    return bytes > 0 ? INK_WARNING : bytes < 0 ? INK_GREEN : INK_DIM;
}

static enum fit fit_of(const struct column *column) {
    /* Words line up at their tags. */
    if (format_is_right_aligned(column->format) || strcmp(column->key, "raw") == 0) {
        return FIT_RIGHT;
    }
    return column->format == FORMAT_PATH ? FIT_ENDS : FIT_LEFT;
}

static void format_heading(const struct column *column, const struct arrangement *arrangement,
                           struct cell *out) {
    const char *mark = arrangement->reversed ? glyph("▴", "^") : glyph("▾", "v");
    char heading[HEAP_NAME_SIZE];
    snprintf(heading, sizeof heading, "%s%s", column->heading ? column->heading : "",
             column == arrangement->sort ? mark : "");
    format_text(heading, out);
}

/* A NULL row stands for the headings. */
static void draw_cells(struct canvas *canvas, const struct section *section, const struct row *row,
                       struct pen pen) {
    const struct arrangement *arrangement = &canvas->listing->arrangement;
    pen.sought = row ? pen.sought : NULL;
    for (size_t index = 0; index < TABLE_MAX_COLUMNS; index++) {
        if (section->shown_widths[index] == 0) {
            continue;
        }
        const struct column *column = &section->table->columns[index];
        struct cell cell;
        enum ink ink = column == arrangement->sort ? INK_TITLE : INK_STRONG;
        const json_t *value = row ? json_object_get(row->values, column->key) : NULL;
        if (column->format == FORMAT_BAR && json_is_number(value)) {
            struct painting bar = {0};
            paint_bar(&bar, ink_of_cell(column, row->tone), json_number_value(value),
                      section->shown_widths[index]);
            json_auto_t *painted = painting_finish(&bar);
            pen_spans(&pen, json_object_get(painted, "spans"));
            pen.x += COLUMN_GAP;
            continue;
        }
        if (row) {
            format_cell(column, row->values, &cell);
            ink = column->format == FORMAT_BYTES_DELTA ? ink_of_growth(json_integer_value(value))
                                                       : ink_of_cell(column, row->tone);
        } else {
            format_heading(column, arrangement, &cell);
        }
        pen_cell(&pen, ink, &cell, section->shown_widths[index], fit_of(column));
        pen.x += COLUMN_GAP;
    }
}

static void draw_prose(struct canvas *canvas, const struct table *table, const struct row *row,
                       bool selected) {
    struct wrapper wrapper;
    struct cell line;
    wrapper_init(&wrapper, table, row, canvas->area.width - 2 * MARGIN);
    while (wrapper_next(&wrapper, &line)) {
        struct pen pen = start_line(canvas, selected);
        if (wrapper.lines > 1) {
            /* Only the first line has the cursor's mark. */
            pen.x = canvas->area.x;
        }
        pen_fill(&pen, INK_PLAIN, " ", canvas->area.x + MARGIN + wrapper.indent);
        pen_cell(&pen, (enum ink)row->tone, &line, line.width, FIT_LEFT);
    }
}

static void draw_row(struct canvas *canvas, const struct section *section, size_t item) {
    const struct row *row = listing_row(canvas->listing, item);
    const struct table *table = section->table;
    struct area spot = canvas->area;
    spot.y += canvas->line;
    if (row && table_wraps(table)) {
        draw_prose(canvas, table, row, is_selected(canvas, item));
    } else {
        struct pen pen = start_line(canvas, is_selected(canvas, item));
        if (section->row_count == 0) {
            pen_text(&pen, INK_DIM, table->row_count > 0 ? "No row matches." : table->if_empty);
        } else if (row && json_object_get(row->values, "spans")) {
            pen_spans(&pen, json_object_get(row->values, "spans"));
        } else if (row) {
            draw_cells(canvas, section, row, pen);
        }
    }
    spot.height = canvas->area.y + MIN(canvas->line, canvas->area.height) - spot.y;
    hits_add(canvas->hits, spot, HIT_ITEM, item);
}

static void draw_band(struct canvas *canvas, size_t first, size_t end) {
    const struct grid *grid = canvas->listing->grid;
    for (int line = 0; line < grid->tile_height && canvas->line < canvas->area.height; line++) {
        struct pen pen = start_line(canvas, false);
        pen.end += MARGIN;
        int tiles_start = pen.x + grid->label_width;
        for (size_t item = first; item < end; item++) {
            const struct row *row = listing_row(canvas->listing, item);
            if (!row || row == &canvas->listing->stand_in) {
                continue;
            }
            if (item == first) {
                pen_text(&pen, INK_DIM, grid->label(row->values, line));
            }
            struct tile tile = grid->tile(row->values, line);
            pen.x = tiles_start + (int)(item - first) * grid->tile_width;
            hits_add(canvas->hits, (struct area){pen.x, pen.y, grid->tile_width, 1}, HIT_ITEM,
                     item);
            /* The cursor takes the last line of its tile, which in a tall one is mostly blank. */
            pen.is_selected = is_selected(canvas, item) && line + 1 == grid->tile_height;
            pen_text(&pen, tile.ink,
                     !pen.is_selected         ? tile.text
                     : grid->tile_height == 1 ? glyph("◆", "@")
                     : tile.text[0]           ? tile.text
                                              : glyph("▲", "^"));
            pen.is_selected = false;
            pen_text(&pen, tile.ink, tile.joins_next ? tile.text : "");
        }
    }
}

static void draw_lead(struct canvas *canvas, const struct section *section, size_t item) {
    if (item == section->first_item) {
        canvas->line += layout_has_gap(section);
        if (section->table->title) {
            struct pen pen = start_line(canvas, false);
            pen_text(&pen, INK_TITLE, section->table->title);
        }
    }
    if (layout_has_headings(canvas->listing, section) && canvas->area.height > 1) {
        draw_cells(canvas, section, NULL, start_line(canvas, false));
    }
}

/* A title with no row under it, or one line of a picture in a pane, would only puzzle. */
static bool has_room_to_begin(const struct canvas *canvas, const struct section *section) {
    int rows = !canvas->hits && section->item_count > 1 ? 2 : 1;
    return canvas->line + layout_lead_height(canvas->listing, section) + rows <=
           canvas->area.height;
}

void draw_listing(struct listing *listing, struct area area, struct hits *hits) {
    struct canvas canvas = {.listing = listing, .area = area, .hits = hits};
    layout_scroll(listing, area);
    layout_columns(listing, area);
    size_t item = listing->top;
    while (item < listing->item_count && canvas.line < area.height) {
        const struct section *section = listing_section(listing, item);
        if (item == section->first_item && item > listing->top && item != listing->cursor &&
            !has_room_to_begin(&canvas, section)) {
            break;
        }
        if (item == section->first_item || item == listing->top) {
            draw_lead(&canvas, section, item);
        }
        if (canvas.line >= area.height) {
            break;
        }
        if (listing_is_grid(listing, section)) {
            size_t end =
                MIN(item + listing->tiles_across, section->first_item + section->row_count);
            draw_band(&canvas, item, end);
            item = end;
        } else {
            draw_row(&canvas, section, item++);
        }
    }
    listing->items_shown = item - listing->top;
}
