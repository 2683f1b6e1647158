/* The heap map: a tile for each block, as tall as it is full. A large block takes several. */
#include "views.h"

#include "check/pages.h"
#include "page/value.h"

#include <heap/blocks.h>

#include <string.h>
#include <sys/param.h>

enum {
    TILE_BYTES = 32 * 1024,
    MOST_TILES_FOR_A_BLOCK = 256,
};

static const struct column tile_columns[] = {
    {"address", "address", FORMAT_TEXT},
    {"kind", "kind", FORMAT_TEXT},
    {"occupancy", "reachable", FORMAT_SHARE},
    {0},
};

static const struct level {
    double below;
    enum ink ink;
    const char *name;
} levels[] = {
    {0.25, INK_AMBER, "under 25%"},
    {0.75, INK_GREEN, "under 75%"},
    {2, INK_BLUE, "more"},
};

struct block_part {
    size_t block;
    heap_addr address;
    const char *kind;
    double occupancy;
    bool continues;
};

/* Short of the tallest, so that lines of tiles stay apart. */
static const char *tile_glyph(double occupancy) {
    return glyph_of_height(MIN(occupancy, 1) * 0.85);
}

static struct tile block_tile(const json_t *values, int line) {
    (void)line;
    double occupancy = json_number_value(json_object_get(values, "occupancy"));
    bool continues = json_is_true(json_object_get(values, "continues"));
    if (occupancy <= 0) {
        return (struct tile){glyph("·", "'"), INK_DIM, continues};
    }
    const struct level *level = levels;
    while (MIN(occupancy, 1) >= level->below) {
        level++;
    }
    return (struct tile){tile_glyph(occupancy), level->ink, continues};
}

static const char *block_label(const json_t *values, int line) {
    (void)line;
    return json_string_value(json_object_get(values, "address"));
}

static bool part_row(const struct table *table, size_t index, struct row *row,
                     struct heap_error *error) {
    (void)error;
    const struct block_part *part = (const struct block_part *)table->context + index;
    row->values = json_pack("{sosssfsb}", "address", value_address(part->address), "kind",
                            part->kind, "occupancy", part->occupancy, "continues", part->continues);
    row->link = (struct link){.kind = LINK_BLOCK, .index = part->block};
    return true;
}

typedef VECTOR(struct block_part) block_parts;

/* Whether anything reachable lies in the `size` bytes from `offset`. */
static bool is_live_in(const struct heap_block *block, uint64_t offset, uint64_t size) {
    for (uint64_t line = offset / MAX(block->line_bytes, 1U);
         line < block->line_count && line * block->line_bytes < offset + size; line++) {
        if (block->lines[line] & HEAP_LINE_REACHABLE) {
            return true;
        }
    }
    return false;
}

/* What is reachable in a large block is spread evenly over the tiles that have any of it. */
static bool add_parts(block_parts *parts, size_t index, const struct heap_block *block) {
    uint64_t step = roundup(block->range.size / MOST_TILES_FOR_A_BLOCK + 1, (uint64_t)TILE_BYTES);
    uint64_t count = MAX(block->range.size / step, 1U);
    uint64_t last_size = block->range.size - (count - 1) * step;
    uint64_t live_bytes = 0;
    bool is_live[MOST_TILES_FOR_A_BLOCK];
    for (uint64_t tile = 0; tile < count; tile++) {
        uint64_t size = tile + 1 < count ? step : last_size;
        is_live[tile] = is_live_in(block, tile * step, size);
        live_bytes += is_live[tile] ? size : 0;
    }
    double occupancy = MIN((double)block->reachable.bytes / (double)MAX(live_bytes, 1U), 1);
    for (uint64_t tile = 0; tile < count; tile++) {
        struct block_part part = {
            .block = index,
            .address = heap_addr_plus(block->range.start, tile * step),
            .kind = block->kind,
            .occupancy = is_live[tile] ? occupancy : 0,
            .continues = tile + 1 < count,
        };
        if (!vector_push(parts, part)) {
            return false;
        }
    }
    return true;
}

/* Static data is no part of what a collector manages, so only the table lists it. */
static bool add_tiles(struct page *page, struct heap *heap, struct heap_error *error) {
    AUTO_FREE block_parts parts = {0};
    for (size_t index = 0; index < heap_block_count(heap); index++) {
        struct heap_block block;
        if (!heap_block(heap, index, &block, error)) {
            return false;
        }
        if (strcmp(block.space, "static") != 0 && !add_parts(&parts, index, &block)) {
            return heap_fail_memory(error);
        }
    }
    page_add_table(page, (struct table){
                             .key = "tiles",
                             .columns = tile_columns,
                             .if_empty = "No block is in use.",
                             .row_count = parts.count,
                             .source = part_row,
                             .context = TAKE(parts.items),
                             .release = free,
                         });
    return true;
}

static void add_legend(struct page *page) {
    struct painting line = {0};
    paint(&line, INK_DIM, "Reachable share of each block:  %s none", glyph("·", "'"));
    for (const struct level *level = levels; level < levels + COUNT_OF(levels); level++) {
        paint(&line, level->ink, "  %s", tile_glyph(level->below - 0.1));
        paint(&line, INK_DIM, " %s", level->name);
    }
    page_add_painting(page, &line);
}

static bool page_map(struct page *page, struct heap *heap, struct heap_error *error) {
    if (!page_blocks(page, heap, error)) {
        return false;
    }
    page_hide_prose(page);
    page_set_columns(page, "blocks", NULL);
    add_legend(page);
    return add_tiles(page, heap, error);
}

static void select_first_tile(struct view *view, const struct session *session) {
    (void)session;
    listing_select_row(&view->listing, "tiles", 0);
}

static const struct grid block_grid = {
    .table_key = "tiles",
    .tile_width = 2,
    .tile_height = 1,
    .label_width = 15,
    .tile = block_tile,
    .label = block_label,
};

static const struct view_type view_block_table = {
    .title = "blocks",
    .page_of_heap = page_blocks,
    .other_form = &view_map,
    .hints = HINTS(ACTION_FOLLOW, ACTION_OTHER_FORM, ACTION_SORT, ACTION_FILTER, ACTION_SEARCH),
};

const struct view_type view_map = {
    .title = "heap map",
    .page_of_heap = page_map,
    .select = select_first_tile,
    .pane_height = 8,
    .grid = &block_grid,
    .other_form = &view_block_table,
    .hints = HINTS(ACTION_FOLLOW, ACTION_BACK, ACTION_OTHER_FORM, ACTION_SORT, ACTION_FILTER),
};
