/* What Immix adds to the view of a block: its state, marks, runs, pins and forwarding. */
#include "view.h"

#include "check/blocks.h"

#include <dump/ranges.h>

/* The index of the first of `count` sorted records whose leading address is `address` or more. */
static size_t first_from(const void *records, size_t count, size_t record_size, heap_addr address) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        const heap_addr *found = (const void *)((const char *)records + middle * record_size);
        if (found->raw < address.raw) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

/* Flags the lines on which such addresses lie, and counts them. */
static uint64_t flag_addresses(struct heap_block *block, const void *records, size_t count,
                               size_t record_size, enum heap_line_flag flag) {
    size_t first = first_from(records, count, record_size, block->range.start);
    size_t end = first_from(records, count, record_size, heap_range_end(block->range));
    for (size_t i = first; i < end; i++) {
        const heap_addr *address = (const void *)((const char *)records + i * record_size);
        blocks_flag_lines(block, (struct heap_range){*address, 1}, flag);
    }
    return end - first;
}

static void describe_lines(struct heap *heap, struct heap_block *block) {
    const struct hrt_view *view = hrt_view_of(heap);
    uint8_t marks[DECODE_LINES_PER_BLOCK];
    block->has_line_marks = hrt_view_line_marks(heap, block->range.start, marks);
    for (size_t line = 0; line < DECODE_LINES_PER_BLOCK; line++) {
        block->lines[line] |= marks[line] != 0 ? HEAP_LINE_MARKED : 0;
    }
    for (size_t i = dump_search(&view->runs, block->range.start);
         i < view->runs.count && heap_range_contains(block->range, view->runs.items[i].range.start);
         i++) {
        blocks_flag_lines(block, view->runs.items[i].range, HEAP_LINE_YOUNG);
    }
    flag_addresses(block, view->forwardings.items, view->forwardings.count,
                   sizeof *view->forwardings.items, HEAP_LINE_FORWARDED);
    blocks_count_line_holes(block);
}

void hrt_view_describe_block(struct heap *heap, const struct area *area, struct heap_block *out) {
    static const char *const states[] = {
        [DECODE_BLOCK_RELEASED] = "released",     [DECODE_BLOCK_FREE] = "free",
        [DECODE_BLOCK_RECYCLABLE] = "recyclable", [DECODE_BLOCK_FULL] = "full",
        [DECODE_BLOCK_ALLOCATING] = "allocating", [DECODE_BLOCK_EVACUATING] = "evacuating",
    };
    const struct hrt_view *view = hrt_view_of(heap);
    out->pins = flag_addresses(out, view->pinned.items, view->pinned.count,
                               sizeof *view->pinned.items, HEAP_LINE_PINNED);
    if (area->space == HRT_SPACE_IMMIX) {
        unsigned state = hrt_view_block_state(view, area->range.start);
        out->state = state < COUNT_OF(states) ? states[state] : "unknown";
        describe_lines(heap, out);
    } else if (area->space == HRT_SPACE_LARGE && out->all.objects > 0) {
        out->state =
            hrt_view_is_old(view, index_ref(&heap->index, out->first_object)) ? "old" : "young";
    }
}
