/* The pages of `blocks`: a row for each block, and one block line by line. */
#include "pages.h"

#include "cli/invocation.h"
#include "cli/parse.h"
#include "inspect/inspect.h"
#include "page/format.h"
#include "page/value.h"

#include <heap/blocks.h>

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum {
    SKETCH_WIDTH = 32,
    MAP_WIDTH = 64,
};

static const char *const legend = "# reachable, : partly free, g garbage, . free, P pinned, F "
                                  "forwarded, ! marked wrongly, ? missing";

static const struct column block_columns[] = {
    {"address", "address", FORMAT_TEXT},     {"kind", "kind", FORMAT_TEXT},
    {"state", "state", FORMAT_TEXT},         {"slot_bytes", "slot", FORMAT_BYTES},
    {"objects", "objects", FORMAT_COUNT},    {"reachable_bytes", "reachable", FORMAT_BYTES},
    {"free_bytes", "free", FORMAT_BYTES},    {"holes", "holes", FORMAT_COUNT},
    {"fragmentation", "frag", FORMAT_SHARE}, {"pins", "pins", FORMAT_COUNT},
    {"sketch", "lines", FORMAT_TEXT},        {0},
};

static const struct column total_columns[] = {
    {"kind", "kind", FORMAT_TEXT},
    {"count", "count", FORMAT_COUNT},
    {"bytes", "bytes", FORMAT_BYTES},
    {"reachable_bytes", "reachable", FORMAT_BYTES},
    {"free_bytes", "free", FORMAT_BYTES},
    {"holes", "holes", FORMAT_COUNT},
    {"fragmentation", "frag", FORMAT_SHARE},
    {"pins", "pins", FORMAT_COUNT},
    {0},
};

static const struct column object_columns[] = {
    {"address", "address", FORMAT_TEXT},
    {"line", "line", FORMAT_COUNT},
    {"bytes", "bytes", FORMAT_BYTES},
    {"liveness", "", FORMAT_TEXT},
    {"type", "type", FORMAT_TEXT},
    {"preview", "value", FORMAT_TEXT},
    {0},
};

/* Line symbols, from the least worth showing to the most. */
static const char symbols[] = ".g#PF!?";

static char line_symbol(const struct heap_block *block, size_t line) {
    unsigned flags = block->lines[line];
    bool has_survivor = (flags & HEAP_LINE_OCCUPIED) && !(flags & HEAP_LINE_YOUNG);
    if (flags & HEAP_LINE_MISSING) {
        return '?';
    }
    if (flags & HEAP_LINE_FORWARDED) {
        return 'F';
    }
    if (block->has_line_marks && has_survivor != ((flags & HEAP_LINE_MARKED) != 0)) {
        return '!';
    }
    if (flags & HEAP_LINE_PINNED) {
        return 'P';
    }
    return symbols[flags & HEAP_LINE_REACHABLE ? 2 : (flags & HEAP_LINE_OCCUPIED) != 0];
}

/* A character for each line; or, in a narrower map, for the most notable of several. */
static void draw_lines(const struct heap_block *block, size_t width, char *map) {
    width = MIN(width, block->line_count);
    memset(map, symbols[0], width);
    map[width] = '\0';
    for (size_t line = 0; line < block->line_count; line++) {
        char *cell = &map[line * width / block->line_count];
        char symbol = line_symbol(block, line);
        if (strchr(symbols, symbol) > strchr(symbols, *cell)) {
            *cell = symbol;
        }
    }
    for (size_t line = 0; line < block->line_count; line++) {
        char *cell = &map[line * width / block->line_count];
        if (*cell == '#' && line_symbol(block, line) == '.') {
            *cell = ':';
        }
    }
}

static void draw_flag(const struct heap_block *block, enum heap_line_flag flag, char *map) {
    for (size_t line = 0; line < block->line_count; line++) {
        map[line] = block->lines[line] & flag ? '#' : '.';
    }
    map[block->line_count] = '\0';
}

static json_t *block_values(const struct heap_block *block) {
    char sketch[SKETCH_WIDTH + 1];
    char lines[HEAP_MAX_LINES + 1];
    char recorded[HEAP_MAX_LINES + 1];
    char recomputed[HEAP_MAX_LINES + 1];
    draw_lines(block, SKETCH_WIDTH, sketch);
    draw_lines(block, HEAP_MAX_LINES, lines);
    draw_flag(block, HEAP_LINE_MARKED, recorded);
    draw_flag(block, HEAP_LINE_REACHABLE, recomputed);
    /* clang-format off */
    return json_pack("{so ss ss so so so so so so so so sf so so ss ss so ss}",
                     "address", value_address(block->range.start),
                     "kind", block->kind,
                     "space", block->space,
                     "state", value_text(block->state),
                     "bytes", value_count(block->range.size),
                     "slot_bytes", block->slot_bytes ? value_count(block->slot_bytes) : json_null(),
                     "objects", value_count(block->all.objects),
                     "reachable_bytes", value_count(block->reachable.bytes),
                     "free_bytes", value_count(block->free_bytes),
                     "holes", value_count(block->holes),
                     "largest_hole_bytes", value_count(block->largest_hole_bytes),
                     "fragmentation", block->fragmentation,
                     "pins", value_count(block->pins),
                     "line_bytes", value_count(block->line_bytes),
                     "sketch", sketch,
                     "lines", lines,
                     "recorded", value_text(block->has_line_marks ? recorded : NULL),
                     "recomputed", recomputed);
    /* clang-format on */
}

static bool block_row(const struct table *table, size_t index, struct row *row,
                      struct heap_error *error) {
    struct heap_block block;
    if (!heap_block(table->heap, index, &block, error)) {
        return false;
    }
    row->values = value_or_fail(block_values(&block), error);
    row->link = (struct link){.kind = LINK_BLOCK, .index = index};
    return row->values != NULL;
}

struct total {
    const char *kind;
    uint64_t count;
    uint64_t bytes;
    uint64_t reachable_bytes;
    uint64_t free_bytes;
    uint64_t hole_bytes;
    uint64_t scattered_bytes; /* in holes other than the largest of their block */
    uint64_t holes;
    uint64_t pins;
};

static void add_total(struct page *page, const struct total *total) {
    /* clang-format off */
    json_t *values = json_pack("{sssososososososo}",
                               "kind", total->kind,
                               "count", value_count(total->count),
                               "bytes", value_count(total->bytes),
                               "reachable_bytes", value_count(total->reachable_bytes),
                               "free_bytes", value_count(total->free_bytes),
                               "holes", value_count(total->holes),
                               "fragmentation", value_share(total->scattered_bytes, total->hole_bytes),
                               "pins", value_count(total->pins));
    /* clang-format on */
    page_add_row(page, (struct row){.values = values});
}

static bool add_totals(struct page *page, struct heap *heap, struct heap_error *error) {
    AUTO_VECTOR(struct total) totals = {0};
    for (size_t i = 0; i < heap_block_count(heap); i++) {
        struct heap_block block;
        if (!heap_block(heap, i, &block, error)) {
            return false;
        }
        size_t kind = 0;
        while (kind < totals.count && strcmp(totals.items[kind].kind, block.kind) != 0) {
            kind++;
        }
        if (kind == totals.count && !vector_push(&totals, (struct total){.kind = block.kind})) {
            return heap_fail_memory(error);
        }
        struct total *total = &totals.items[kind];
        total->count++;
        total->bytes += block.range.size;
        total->reachable_bytes += block.reachable.bytes;
        total->free_bytes += block.free_bytes;
        total->scattered_bytes += block.hole_bytes - block.largest_hole_bytes;
        total->hole_bytes += block.hole_bytes;
        total->holes += block.holes;
        total->pins += block.pins;
    }
    page_add_table(page, (struct table){.key = "totals", .columns = total_columns});
    for (size_t i = 0; i < totals.count; i++) {
        add_total(page, &totals.items[i]);
    }
    return true;
}

bool page_blocks(struct page *page, struct heap *heap, struct heap_error *error) {
    page_set_title(page, "blocks");
    if (!add_totals(page, heap, error)) {
        return false;
    }
    page_add_line(page, TONE_DIM, NO_LINK, "%s", legend);
    page_add_table(page, (struct table){
                             .key = "blocks",
                             .columns = block_columns,
                             .if_empty = "No block is in use.",
                             .row_count = heap_block_count(heap),
                             .source = block_row,
                             .heap = heap,
                         });
    return true;
}

static bool object_row(const struct table *table, size_t index, struct row *row,
                       struct heap_error *error) {
    const struct heap_block *block = table->context;
    heap_id object = block->first_object + (heap_id)index;
    bool is_reachable = heap_is_reachable(table->heap, object);
    uint64_t offset = heap_object_address(table->heap, object).raw - block->range.start.raw;
    row->values = value_object(table->heap, object, error);
    row->tone = is_reachable ? TONE_PLAIN : TONE_DIM;
    row->link = link_to_object(object);
    return row->values &&
           value_extend(row->values,
                        json_pack("{soss}", "line", value_count(offset / block->line_bytes),
                                  "liveness", is_reachable ? "reachable" : "garbage"),
                        error);
}

static void add_maps(struct page *page, const struct heap_block *block) {
    char lines[HEAP_MAX_LINES + 1];
    char recorded[HEAP_MAX_LINES + 1];
    draw_lines(block, HEAP_MAX_LINES, lines);
    draw_flag(block, HEAP_LINE_MARKED, recorded);
    page_add_line(page, TONE_DIM, NO_LINK, "Lines of %s: %s", format_bytes(block->line_bytes).text,
                  legend);
    for (size_t line = 0; line < block->line_count; line += MAP_WIDTH) {
        if (block->has_line_marks) {
            page_add_line(page, TONE_DIM, NO_LINK, "%3zu recorded   %.*s", line, MAP_WIDTH,
                          recorded + line);
        }
        page_add_line(page, TONE_PLAIN, NO_LINK, "%3zu recomputed %.*s", line, MAP_WIDTH,
                      lines + line);
    }
}

bool page_block(struct page *page, struct heap *heap, size_t index, struct heap_error *error) {
    AUTO_FREE struct heap_block *block = malloc(sizeof *block);
    if (!block) {
        return heap_fail_memory(error);
    }
    if (!heap_block(heap, index, block, error)) {
        return false;
    }
    page_set_title(page, "%s %#" PRIx64, block->kind, block->range.start.raw);
    json_t *facts = block_values(block);
    json_object_del(facts, "objects");
    page_add_facts(page, facts);
    page_add_line(page, TONE_STRONG, NO_LINK, "%s, %s%s%s", page->title,
                  format_bytes(block->range.size).text, block->state ? ", " : "",
                  block->state ? block->state : "");
    page_add_line(page, TONE_PLAIN, NO_LINK,
                  "%s reachable, %s free; holes: %s, the largest of %s; pins: %s",
                  format_bytes(block->reachable.bytes).text, format_bytes(block->free_bytes).text,
                  format_count(block->holes).text, format_bytes(block->largest_hole_bytes).text,
                  format_count(block->pins).text);
    add_maps(page, block);
    struct table objects = {
        .key = "objects",
        .columns = object_columns,
        .row_count = block->all.objects,
        .source = object_row,
        .heap = heap,
        .release = free,
    };
    objects.context = TAKE(block);
    page_add_table(page, objects);
    return true;
}

static bool build_blocks(struct page *page, struct heap *heap, const struct invocation *invocation,
                         struct heap_error *error) {
    page_notes(page, heap);
    if (invocation->operands.count == 0) {
        return page_blocks(page, heap, error);
    }
    const char *operand = invocation->operands.items[0];
    uint64_t address;
    heap_id object;
    if (!parse_word(operand, &address, error)) {
        if (!parse_object(heap, operand, &object, error)) {
            return false;
        }
        address = heap_object_address(heap, object).raw;
    }
    size_t index = heap_block_at(heap, heap_addr_of(address));
    if (index == heap_block_count(heap)) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "%#" PRIx64 " lies in no block that is in use",
                         address);
    }
    return page_block(page, heap, index, error);
}

const struct command command_blocks = {
    .name = "blocks",
    .operands = "TARGET [ADDRESS]",
    .summary = "Immix line maps or OCaml's pools and chunks, with holes and pins",
    .details = "Given an address or a root's name, shows that block's lines and objects. "
               "Fragmentation is the share of reusable bytes outside their block's largest hole.",
    .targets = TARGET_ONE,
    .max_operands = 1,
    .build = build_blocks,
};
