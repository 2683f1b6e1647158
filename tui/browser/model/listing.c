#include "listing.h"

#include "page/value.h"

#include <string.h>
#include <sys/param.h>

enum {
    CACHE_SIZE = 4096, /* a large screen of tiles */
    DEFAULT_SELECTION_LIMIT = 16,
    LINK_SEARCH_LIMIT = 2000,
};

struct cached_row {
    size_t item;
    struct row row;
};

void listing_forget_rows(struct listing *listing) {
    for (size_t slot = 0; listing->cache && slot < CACHE_SIZE; slot++) {
        json_decref(listing->cache[slot].row.values);
    }
    free(TAKE(listing->cache));
    json_decref(TAKE(listing->stand_in.values));
}

void listing_deinit(struct listing *listing) {
    listing_forget_rows(listing);
    for (size_t index = 0; index < listing->section_count; index++) {
        free(listing->sections[index].order);
    }
    page_deinit(&listing->page);
    memset(listing, 0, sizeof *listing);
}

void listing_index(struct listing *listing) {
    listing_forget_rows(listing);
    listing->section_count = listing->page.table_count;
    listing->item_count = 0;
    for (size_t index = 0; index < listing->section_count; index++) {
        struct section *section = &listing->sections[index];
        const struct table *table = &listing->page.tables[index];
        section->table = table;
        if (!section->order) {
            section->row_count = table->columns ? table->row_count : 0;
        }
        bool says_it_is_empty = table->columns && (table->if_empty || table->row_count > 0);
        section->first_item = listing->item_count;
        section->item_count = MAX(section->row_count, says_it_is_empty ? 1U : 0U);
        listing->item_count += section->item_count;
    }
    listing->top = 0;
    listing_move(listing, 0);
}

struct section *listing_section(struct listing *listing, size_t item) {
    struct section *section = listing->sections;
    while (item >= section->first_item + section->item_count) {
        section++;
    }
    return section;
}

static bool has_key(const struct section *section, const char *key) {
    return section->table->key && strcmp(section->table->key, key) == 0;
}

bool listing_is_grid(const struct listing *listing, const struct section *section) {
    return listing->grid && section->row_count > 0 && has_key(section, listing->grid->table_key);
}

bool section_is_tabular(const struct section *section) {
    return section->table->columns && !table_is_prose(section->table);
}

size_t section_row_index(const struct section *section, size_t item) {
    size_t place = item - section->first_item;
    return section->order ? section->order[place] : place;
}

static const struct row *stand_in(struct listing *listing, const struct heap_error *error) {
    struct painting line = {0};
    paint(&line, INK_BAD, "%s", error->message);
    json_decref(listing->stand_in.values);
    listing->stand_in = (struct row){.values = painting_finish(&line)};
    return &listing->stand_in;
}

const struct row *listing_row(struct listing *listing, size_t item) {
    if (item >= listing->item_count) {
        return NULL;
    }
    const struct section *section = listing_section(listing, item);
    if (section->row_count == 0) {
        return NULL;
    }
    size_t index = section_row_index(section, item);
    if (!section->table->source) {
        return &section->table->stored.items[index];
    }
    if (!listing->cache && !(listing->cache = calloc(CACHE_SIZE, sizeof *listing->cache))) {
        return NULL;
    }
    struct cached_row *cached = &listing->cache[item % CACHE_SIZE];
    if (cached->row.values && cached->item == item) {
        return &cached->row;
    }
    if (listing->is_frozen) {
        listing->missed_a_row = true;
        return NULL;
    }
    struct row row = {0};
    struct heap_error error;
    if (!table_row(section->table, index, &row, &error)) {
        return stand_in(listing, &error);
    }
    json_decref(cached->row.values);
    *cached = (struct cached_row){item, row};
    return &cached->row;
}

void listing_move(struct listing *listing, ptrdiff_t items) {
    size_t last = listing->item_count > 0 ? listing->item_count - 1 : 0;
    if (items < 0) {
        listing->cursor -= MIN(listing->cursor, (size_t)-items);
    } else {
        listing->cursor += (size_t)items;
    }
    listing->cursor = MIN(listing->cursor, last);
}

void listing_move_line(struct listing *listing, int direction) {
    if (listing->item_count == 0) {
        return;
    }
    const struct section *section = listing_section(listing, listing->cursor);
    size_t step = 1;
    if (listing_is_grid(listing, section)) {
        size_t before = listing->cursor - section->first_item;
        size_t to_leave = direction < 0 ? before + 1 : section->item_count - before;
        step = MIN(MAX(listing->tiles_across, 1U), to_leave);
    }
    listing_move(listing, direction * (ptrdiff_t)step);
}

/* Looks at the first `limit` rows of each table. A NULL link stands for any. */
static bool select_first(struct listing *listing, const struct link *link, size_t limit) {
    for (size_t index = 0; index < listing->section_count; index++) {
        const struct section *section = &listing->sections[index];
        for (size_t place = 0; place < MIN(section->row_count, limit); place++) {
            const struct row *row = listing_row(listing, section->first_item + place);
            if (!row || row->link.kind == LINK_NONE) {
                continue;
            }
            if (!link || (row->link.kind == link->kind && row->link.object == link->object &&
                          row->link.index == link->index &&
                          (!link->name || strcmp(row->link.name, link->name) == 0))) {
                listing->cursor = section->first_item + place;
                return true;
            }
        }
    }
    return false;
}

void listing_select_default(struct listing *listing) {
    listing->cursor = 0;
    if (select_first(listing, NULL, DEFAULT_SELECTION_LIMIT)) {
        return;
    }
    for (size_t index = 0; index < listing->section_count; index++) {
        const struct section *section = &listing->sections[index];
        if (section->row_count > 0 && section_is_tabular(section)) {
            listing->cursor = section->first_item;
            return;
        }
    }
}

bool listing_select_link(struct listing *listing, struct link link) {
    return select_first(listing, &link, LINK_SEARCH_LIMIT);
}

size_t listing_start_of(const struct listing *listing, const char *table_key) {
    for (size_t index = 0; index < listing->section_count; index++) {
        if (has_key(&listing->sections[index], table_key)) {
            return listing->sections[index].first_item;
        }
    }
    return listing->item_count;
}

bool listing_select_row(struct listing *listing, const char *table_key, size_t row) {
    for (size_t index = 0; index < listing->section_count; index++) {
        const struct section *section = &listing->sections[index];
        if (has_key(section, table_key) && row < section->row_count) {
            listing->cursor = section->first_item + row;
            return true;
        }
    }
    return false;
}

bool listing_selected_in(struct listing *listing, const char *table_key, size_t *row) {
    const struct section *section =
        listing->item_count > 0 ? listing_section(listing, listing->cursor) : NULL;
    if (!section || section->row_count == 0 || !has_key(section, table_key)) {
        return false;
    }
    *row = section_row_index(section, listing->cursor);
    return true;
}
