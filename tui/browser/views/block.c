/* One block: what the collector recorded of each line, above what a fresh trace finds there. */
#include "views.h"

#include "check/pages.h"
#include "page/value.h"

#include <heap/blocks.h>
#include <support/text.h>

#include <inttypes.h>

enum strip {
    STRIP_RECORDED,
    STRIP_RECOMPUTED,
    STRIP_PINS,
    STRIP_COUNT,
};

enum {
    LINES_ACROSS_PANE = 64,
    /* Beside enum heap_line_flag, in a row's "flags". */
    HAS_MARKS = 1 << 16,
};

static const struct column line_columns[] = {
    {"index", "line", FORMAT_COUNT},       {"address", "address", FORMAT_TEXT},
    {"recorded", "recorded", FORMAT_TEXT}, {"recomputed", "recomputed", FORMAT_TEXT},
    {"pins", "pins", FORMAT_TEXT},         {0},
};

static const struct column object_columns[] = {
    {"address", "address", FORMAT_TEXT},
    {"type", "type", FORMAT_TEXT},
    {"bytes", "size", FORMAT_BYTES},
    {"preview", "value", FORMAT_TEXT},
    {0},
};

struct mark {
    const char *name;
    const char *unicode;
    const char *ascii;
    enum ink ink;
};

static const struct mark marked = {"marked", "■", "#", INK_BLUE};
static const struct mark young = {"new", "▪", "+", INK_TEAL};
static const struct mark unmarked_but_live = {"live but unmarked", "!", "!", INK_BAD};
static const struct mark unmarked = {"unmarked", "·", ".", INK_DIM};
static const struct mark live = {"live", "■", "#", INK_GREEN};
static const struct mark garbage = {"garbage", "□", "o", INK_AMBER};
static const struct mark empty = {"free", "·", ".", INK_DIM};
static const struct mark missing = {"missing", "?", "?", INK_WARNING};
static const struct mark pinned = {"pinned", "P", "P", INK_PURPLE};
static const struct mark forwarded = {"forwarded", "F", "F", INK_WARNING};
static const struct mark nothing = {NULL, "", "", INK_PLAIN};

static const struct mark *recorded_mark(unsigned flags) {
    if (!(flags & HAS_MARKS)) {
        return &nothing;
    }
    return flags & HEAP_LINE_MARKED      ? &marked
           : flags & HEAP_LINE_YOUNG     ? &young
           : flags & HEAP_LINE_REACHABLE ? &unmarked_but_live
                                         : &unmarked;
}

static const struct mark *mark_of(unsigned flags, enum strip strip) {
    switch (strip) {
    case STRIP_RECORDED:
        return recorded_mark(flags);
    case STRIP_RECOMPUTED:
        return flags & HEAP_LINE_MISSING     ? &missing
               : flags & HEAP_LINE_REACHABLE ? &live
               : flags & HEAP_LINE_OCCUPIED  ? &garbage
                                             : &empty;
    default:
        return flags & HEAP_LINE_FORWARDED ? &forwarded
               : flags & HEAP_LINE_PINNED  ? &pinned
                                           : &nothing;
    }
}

static unsigned flags_of(const json_t *values) {
    return (unsigned)json_integer_value(json_object_get(values, "flags"));
}

static struct tile line_tile(const json_t *values, int strip) {
    const struct mark *mark = mark_of(flags_of(values), (enum strip)strip);
    return (struct tile){glyph(mark->unicode, mark->ascii), mark->ink, false};
}

static const char *line_label(const json_t *values, int strip) {
    if (!(flags_of(values) & HAS_MARKS)) {
        return strip == STRIP_RECOMPUTED ? json_string_value(json_object_get(values, "address"))
                                         : "";
    }
    return strip == STRIP_RECORDED ? "recorded" : strip == STRIP_RECOMPUTED ? "recomputed" : "";
}

static void add_totals(struct page *page, const struct heap_block *block) {
    struct painting line = {0};
    paint(&line, INK_STRONG, "%s at 0x%" PRIx64, block->kind, block->range.start.raw);
    paint(&line, INK_PLAIN, ", %s", format_bytes(block->range.size).text);
    if (block->state) {
        paint(&line, INK_PLAIN, ", %s", block->state);
    }
    if (block->slot_bytes > 0) {
        paint(&line, INK_PLAIN, ", slots of %s", format_bytes(block->slot_bytes).text);
    }
    page_add_painting(page, &line);
    paint(&line, INK_PLAIN, "%s of %s objects reachable, %s; %s free in %s hole%s",
          format_count(block->reachable.objects).text, format_count(block->all.objects).text,
          format_bytes(block->reachable.bytes).text, format_bytes(block->free_bytes).text,
          format_count(block->holes).text, text_plural(block->holes));
    page_add_painting(page, &line);
}

static unsigned flags_of_line(const struct heap_block *block, size_t number) {
    return block->lines[number] | (block->has_line_marks ? HAS_MARKS : 0);
}

/* Of the marks that these strips show. */
static void add_legend(struct page *page, const struct heap_block *block, enum strip first,
                       enum strip last) {
    static const struct mark *const marks[] = {&marked,  &young,   &unmarked_but_live,
                                               &live,    &garbage, &empty,
                                               &missing, &pinned,  &forwarded};
    struct painting line = {0};
    for (const struct mark *const *mark = marks; mark < marks + COUNT_OF(marks); mark++) {
        bool is_shown = false;
        for (size_t number = 0; number < block->line_count; number++) {
            for (enum strip strip = first; strip <= last; strip++) {
                is_shown |= mark_of(flags_of_line(block, number), strip) == *mark;
            }
        }
        if (is_shown) {
            paint(&line, (*mark)->ink, "%s", glyph((*mark)->unicode, (*mark)->ascii));
            paint(&line, INK_DIM, " %s  ", (*mark)->name);
        }
    }
    page_add_painting(page, &line);
}

bool pane_of_block(struct page *page, size_t index, struct heap *heap, struct heap_error *error) {
    struct heap_block block;
    if (!heap_block(heap, index, &block, error)) {
        return false;
    }
    add_totals(page, &block);
    struct painting line = {0};
    for (size_t number = 0; number < block.line_count; number++) {
        const struct mark *mark = mark_of(block.lines[number], STRIP_RECOMPUTED);
        paint(&line, mark->ink, "%s", glyph(mark->unicode, mark->ascii));
        if ((number + 1) % LINES_ACROSS_PANE == 0 || number + 1 == block.line_count) {
            page_add_painting(page, &line);
        }
    }
    add_legend(page, &block, STRIP_RECOMPUTED, STRIP_RECOMPUTED);
    return true;
}

static heap_addr line_start(const struct heap_block *block, size_t number) {
    return heap_addr_plus(block->range.start, number * block->line_bytes);
}

static bool build_lines(struct page *page, const struct place *place, const struct session *session,
                        struct heap_error *error) {
    struct heap_block block;
    if (!heap_block(session->heap, place->link.index, &block, error)) {
        return false;
    }
    page_set_title(page, "%s 0x%" PRIx64, block.kind, block.range.start.raw);
    add_totals(page, &block);
    add_legend(page, &block, STRIP_RECORDED, STRIP_PINS);
    page_add_table(page, (struct table){.key = "lines", .columns = line_columns});
    for (size_t number = 0; number < block.line_count; number++) {
        unsigned flags = flags_of_line(&block, number);
        /* clang-format off */
        json_t *values = json_pack("{sososiss?ss?ss?}",
                                   "index", value_count(number),
                                   "address", value_address(line_start(&block, number)),
                                   "flags", (int)flags,
                                   "recorded", mark_of(flags, STRIP_RECORDED)->name,
                                   "recomputed", mark_of(flags, STRIP_RECOMPUTED)->name,
                                   "pins", mark_of(flags, STRIP_PINS)->name);
        /* clang-format on */
        page_add_row(page, (struct row){.values = values});
    }
    return true;
}

static void select_first_line(struct view *view, const struct session *session) {
    (void)session;
    listing_select_row(&view->listing, "lines", 0);
}

/* The first of the block's objects that ends after `address`, or the id after its last. */
static bool first_object_from(struct heap *heap, const struct heap_block *block, heap_addr address,
                              heap_id *out, struct heap_error *error) {
    heap_id low = block->first_object;
    heap_id high = low + (heap_id)block->all.objects;
    while (low < high) {
        heap_id middle = low + (high - low) / 2;
        struct heap_object object;
        if (!heap_describe(heap, middle, &object, error)) {
            return false;
        }
        if (heap_range_end(object.extent).raw <= address.raw) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    *out = low;
    return true;
}

static bool pane_of_line(struct page *page, struct view *view, const struct row *row,
                         const struct session *session, struct heap_error *error) {
    enum {
        LISTED_OBJECTS = 60
    };
    struct heap *heap = session->heap;
    struct heap_block block;
    heap_id first;
    size_t number;
    if (!listing_selected_in(&view->listing, "lines", &number)) {
        return true;
    }
    if (!heap_block(heap, view->place.link.index, &block, error) ||
        !first_object_from(heap, &block, line_start(&block, number), &first, error)) {
        return false;
    }
    const struct mark *recorded = recorded_mark(flags_of(row->values));
    page_set_title(page, "%s %zu at 0x%" PRIx64 "%s%s", block.has_line_marks ? "line" : "part",
                   number, line_start(&block, number).raw, recorded->name ? ", " : "",
                   recorded->name ? recorded->name : "");
    page_add_table(page,
                   (struct table){.columns = object_columns, .if_empty = "No object lies here."});
    for (heap_id id = first;
         id - block.first_object < block.all.objects && id - first < LISTED_OBJECTS &&
         heap_object_address(heap, id).raw < line_start(&block, number + 1).raw;
         id++) {
        struct row listed = {.values = value_object(heap, id, error),
                             .tone = heap_is_reachable(heap, id) ? TONE_PLAIN : TONE_DIM};
        if (!listed.values) {
            return false;
        }
        page_add_row(page, listed);
    }
    return true;
}

static bool build_objects(struct page *page, const struct place *place,
                          const struct session *session, struct heap_error *error) {
    bool built = page_block(page, session->heap, place->link.index, error);
    page_hide_prose(page);
    return built;
}

static void select_object(struct view *view, const struct session *session) {
    (void)session;
    listing_select_row(&view->listing, "objects", view->place.link.object);
}

/* Its link's `object` is the place among the block's objects at which it opens. */
static const struct view_type view_block_objects = {
    .title = "objects",
    .build = build_objects,
    .select = select_object,
};

static bool follow_line(struct view *view, const struct row *row, const struct session *session,
                        struct place *to, struct heap_error *error) {
    struct heap_block block;
    heap_id first;
    size_t number = 0;
    (void)row;
    listing_selected_in(&view->listing, "lines", &number);
    if (!heap_block(session->heap, view->place.link.index, &block, error) ||
        !first_object_from(session->heap, &block, line_start(&block, number), &first, error)) {
        return false;
    }
    *to = (struct place){.type = &view_block_objects, .link = view->place.link};
    to->link.object = first - block.first_object;
    return true;
}

static const struct grid line_grid = {
    .table_key = "lines",
    .tile_width = 1,
    .tile_height = STRIP_COUNT,
    .label_width = 15,
    .tile = line_tile,
    .label = line_label,
};

const struct view_type view_block = {
    .build = build_lines,
    .select = select_first_line,
    .follow = follow_line,
    .pane = pane_of_line,
    .pane_height = 4,
    .pane_width = WORD_PANE_WIDTH,
    .grid = &line_grid,
    .hints = HINTS(ACTION_FOLLOW, ACTION_BACK, ACTION_SEARCH),
};
