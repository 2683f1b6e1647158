/* Compares the recorded line marks with the survivors, in both directions. */
#include "check.h"

#include <support/text.h>

#include <inttypes.h>

struct block_lines {
    heap_addr start;
    uint8_t marks[DECODE_LINES_PER_BLOCK];
    bool covered[DECODE_LINES_PER_BLOCK];
};

static void check_survivor(struct heap *heap, struct checker *checker, struct block_lines *block,
                           heap_id object) {
    uint64_t offset = heap_object_address(heap, object).raw - block->start.raw;
    uint64_t last = (offset + heap_object_bytes(heap, object) - 1) / DECODE_LINE_BYTES;
    uint64_t first_unmarked = 0;
    uint64_t unmarked = 0;
    for (uint64_t line = offset / DECODE_LINE_BYTES; line <= last; line++) {
        block->covered[line] = true;
        if (block->marks[line] == 0 && unmarked++ == 0) {
            first_unmarked = line;
        }
    }
    if (unmarked > 0) {
        check_report(checker, RULE_UNMARKED_LINE, check_place_object(heap, object),
                     "the collector missed a line when it marked, or the object's size has grown",
                     "lies on %" PRIu64 " unmarked line%s, from line %" PRIu64
                     " of the block at %#" PRIx64 ", which the allocator will reuse",
                     unmarked, text_plural(unmarked), first_unmarked, block->start.raw);
    }
}

/* What lay on a line is unknown if a header on it is damaged or forwarded, or it is missing. */
static bool is_decidable(struct heap *heap, struct checker *checker, heap_addr start,
                         heap_addr line) {
    const struct hrt_view *view = hrt_view_of(heap);
    return view->forwardings.count == 0 && !map_find(&view->uncertain_areas, start.raw) &&
           !check_is_damaged(checker, line) &&
           !check_is_damaged(checker, heap_addr_plus(line, DECODE_LINE_BYTES - 1));
}

static void check_stale_lines(struct heap *heap, struct checker *checker,
                              const struct block_lines *block) {
    uint64_t count = 0;
    heap_addr first = {0};
    for (uint64_t line = 0; line < DECODE_LINES_PER_BLOCK; line++) {
        heap_addr address = heap_addr_plus(block->start, line * DECODE_LINE_BYTES);
        if (block->marks[line] != 0 && !block->covered[line] &&
            is_decidable(heap, checker, block->start, address) && count++ == 0) {
            first = address;
        }
    }
    if (count == 0) {
        return;
    }
    struct place place = check_place_address(first);
    heap_id before = index_count_below(&heap->index, first) - 1;
    if (before != HEAP_NO_OBJECT && heap_object_address(heap, before).raw >= block->start.raw) {
        place.previous = heap_object_address(heap, before);
    }
    check_report(checker, RULE_STALE_LINE, place,
                 "marks outlived their collection, or the object before them has shrunk",
                 "%" PRIu64 " marked line%s of the block at %#" PRIx64
                 " will not be reused, though no survivor lies there",
                 count, text_plural(count), block->start.raw);
}

void hrt_check_lines(struct heap *heap, struct checker *checker) {
    const struct hrt_view *view = hrt_view_of(heap);
    bool applies = check_applies(checker, RULE_UNMARKED_LINE);
    if (!check_applies(checker, RULE_STALE_LINE) || !applies) {
        return;
    }
    for (size_t i = 0; i < view->mismarked_blocks.count; i++) {
        struct block_lines block = {.start = view->mismarked_blocks.items[i]};
        hrt_view_line_marks(heap, block.start, block.marks);
        heap_id end =
            index_count_below(&heap->index, heap_addr_plus(block.start, DECODE_BLOCK_BYTES));
        for (heap_id object = index_count_below(&heap->index, block.start); object < end;
             object++) {
            if (hrt_view_is_old(view, index_ref(&heap->index, object))) {
                check_survivor(heap, checker, &block, object);
            }
        }
        check_stale_lines(heap, checker, &block);
        check_discard_text(checker);
    }
}
