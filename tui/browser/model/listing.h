/*
 * A page as one list with a cursor. Its items are the rows of its tables, after any filter and
 * sort, numbered from 0. A row is computed only when someone asks for it.
 */
#ifndef BROWSER_LISTING_H
#define BROWSER_LISTING_H

#include "page/format.h"
#include "paint.h"

struct tile {
    const char *text;
    enum ink ink;
    bool joins_next; /* its glyph is repeated across the gap */
};

/* Draws the rows of one table as tiles, side by side in bands. */
struct grid {
    const char *table_key;
    int tile_width;
    int tile_height;
    int label_width;
    struct tile (*tile)(const json_t *values, int line);
    /* What stands to the left of a band, given its first tile. */
    const char *(*label)(const json_t *values, int line);
};

struct section {
    const struct table *table;
    size_t first_item;
    size_t item_count; /* 1 for an empty table that says so */
    size_t row_count;
    size_t *order; /* the table's rows as filtered and sorted; NULL for all, in their own order */
    int widths[TABLE_MAX_COLUMNS]; /* the most seen so far, so that columns hold still */
    int shown_widths[TABLE_MAX_COLUMNS];
};

enum {
    QUERY_SIZE = 512
};

struct arrangement {
    char filter[QUERY_SIZE];
    const struct column *sort; /* NULL for the page's own order */
    bool reversed;
};

struct cached_row;

/* A zeroed one is empty. It points into itself, so it must not be moved. */
struct listing {
    struct page page;
    const struct grid *grid; /* may be NULL */
    struct arrangement arrangement;
    char sought[QUERY_SIZE]; /* by the last search here */

    struct section sections[PAGE_MAX_TABLES];
    size_t section_count;
    size_t item_count;
    size_t cursor;
    size_t top;
    bool has_jumped; /* so if the cursor is out of sight, it is brought to the middle */

    /* As last drawn. */
    size_t tiles_across;
    size_t items_shown;

    struct cached_row *cache;
    bool is_frozen;      /* the heap is in use: only rows that are already known can be had */
    bool missed_a_row;   /* while frozen */
    struct row stand_in; /* for a row that could not be computed */
};

void listing_deinit(struct listing *listing);

/* Numbers the items. Call it once the page is built. */
void listing_index(struct listing *listing);

/* Releases the rows kept for redrawing. */
void listing_forget_rows(struct listing *listing);

/* `item` must be below item_count. */
struct section *listing_section(struct listing *listing, size_t item);
bool listing_is_grid(const struct listing *listing, const struct section *section);

/* Whether it has columns of data, as opposed to sentences or a picture. */
bool section_is_tabular(const struct section *section);
size_t section_row_index(const struct section *section, size_t item);

/* NULL if there is no such row. The result lasts until the next call. */
const struct row *listing_row(struct listing *listing, size_t item);

/* Each stops at the ends of the list. A line of a grid is a whole band. */
void listing_move(struct listing *listing, ptrdiff_t items);
void listing_move_line(struct listing *listing, int direction);

/* Selects the first row that leads somewhere, or else the first row of data. */
void listing_select_default(struct listing *listing);

/* Selects the row with this link, if it is near the start of its table. */
bool listing_select_link(struct listing *listing, struct link link);

/* The first item of the table with this key; item_count if there is no such table. */
size_t listing_start_of(const struct listing *listing, const char *table_key);

/* Selects a row of the table with this key, in a listing that is not filtered or sorted. */
bool listing_select_row(struct listing *listing, const char *table_key, size_t row);

/* Whether the cursor is on a row of the table with this key; and if so, on which. */
bool listing_selected_in(struct listing *listing, const char *table_key, size_t *row);

#endif
