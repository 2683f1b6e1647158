/* The heap map: a tile for each block, as tall as the block is full. */
#include "views.h"

#include "check/pages.h"

static const struct level {
    double below;
    enum ink ink;
    const char *name;
} levels[] = {
    {0.25, INK_AMBER, "under 25%"},
    {0.75, INK_GREEN, "under 75%"},
    {2, INK_BLUE, "more"},
};

static struct tile block_tile(const json_t *values, int line) {
    (void)line;
    double reachable = json_number_value(json_object_get(values, "reachable_bytes"));
    double size = json_number_value(json_object_get(values, "bytes"));
    if (reachable <= 0 || size <= 0) {
        return (struct tile){glyph("·", "'"), INK_DIM};
    }
    double share = reachable < size ? reachable / size : 1;
    const struct level *level = levels;
    while (share >= level->below) {
        level++;
    }
    /* Short of the full height, so that lines of tiles stay apart. */
    return (struct tile){glyph_of_height(share * 0.87), level->ink};
}

static const char *block_label(const json_t *values, int line) {
    (void)line;
    const char *address = json_string_value(json_object_get(values, "address"));
    return address ? address : "";
}

static void add_legend(struct page *page) {
    struct painting line = {0};
    paint(&line, INK_DIM, "Reachable:  %s none", glyph("·", "'"));
    for (const struct level *level = levels; level < levels + COUNT_OF(levels); level++) {
        paint(&line, level->ink, "   %s",
              glyph_of_height(level->below < 1 ? level->below * 0.8 : 0.87));
        paint(&line, INK_DIM, " %s", level->name);
    }
    page_add_painting(page, &line);
}

static bool page_map(struct page *page, struct heap *heap, struct heap_error *error) {
    add_legend(page);
    bool built = page_blocks(page, heap, error);
    page_hide_prose(page);
    return built;
}

static const struct grid block_grid = {
    .table_key = "blocks",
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
    .pane_height = 8,
    .grid = &block_grid,
    .other_form = &view_block_table,
    .hints = HINTS(ACTION_FOLLOW, ACTION_BACK, ACTION_OTHER_FORM, ACTION_SORT, ACTION_FILTER),
};
