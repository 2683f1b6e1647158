/* Works out each block's occupancy from its objects, whatever the runtime has recorded. */
#include "blocks.h"

#include "core/model.h"

enum {
    MIN_LINE_BYTES = 128
};

size_t heap_block_count(const struct heap *heap) {
    return heap->index.areas.count;
}

size_t heap_block_at(const struct heap *heap, heap_addr address) {
    const struct area *area = index_area_at(&heap->index, address);
    return area ? (size_t)(area - heap->index.areas.items) : heap_block_count(heap);
}

void blocks_flag_lines(struct heap_block *block, struct heap_range range,
                       enum heap_line_flag flag) {
    if (range.size == 0) {
        return;
    }
    uint64_t offset = range.start.raw - block->range.start.raw;
    uint64_t last = (offset + range.size - 1) / block->line_bytes;
    for (uint64_t line = offset / block->line_bytes; line <= last && line < block->line_count;
         line++) {
        block->lines[line] |= (uint8_t)flag;
    }
}

static void add_hole(struct heap_block *block, uint64_t bytes) {
    block->holes += bytes > 0;
    block->hole_bytes += bytes;
    if (bytes > block->largest_hole_bytes) {
        block->largest_hole_bytes = bytes;
    }
}

void blocks_count_line_holes(struct heap_block *block) {
    block->holes = 0;
    block->hole_bytes = 0;
    block->largest_hole_bytes = 0;
    uint64_t bytes = 0;
    for (size_t line = 0; line < block->line_count; line++) {
        if (block->lines[line] & (HEAP_LINE_OCCUPIED | HEAP_LINE_MARKED | HEAP_LINE_MISSING)) {
            add_hole(block, bytes);
            bytes = 0;
        } else {
            bytes += block->line_bytes;
        }
    }
    add_hole(block, bytes);
}

static void add_objects(struct heap *heap, const struct area *area, struct heap_block *block) {
    const struct index *index = &heap->index;
    block->first_object = index_count_below(index, area->range.start);
    heap_id end = index_count_below(index, heap_range_end(area->range));
    uint64_t before = heap->backend->header_offset;
    struct index_cursor cursor = index_cursor(index, block->first_object, end, false);
    struct object_ref objects[SCAN_OBJECTS];
    heap_id ids[SCAN_OBJECTS];
    uint64_t bytes[SCAN_OBJECTS];
    uint64_t free_from = area->range.start.raw;
    for (size_t count; (count = index_cursor_next(&cursor, objects, ids)) > 0;) {
        heap->backend->measure(heap, objects, count, bytes);
        for (size_t i = 0; i < count; i++) {
            struct heap_range extent = {heap_addr_minus(objects[i].address, before), bytes[i]};
            uint64_t word = (objects[i].address.raw - area->range.start.raw) >> index->word_shift;
            bool is_reached = index_is_reached(index, area->position + word);
            block->all.objects++;
            block->all.bytes += bytes[i];
            block->reachable.objects += is_reached;
            block->reachable.bytes += is_reached ? bytes[i] : 0;
            blocks_flag_lines(block, extent,
                              HEAP_LINE_OCCUPIED | (is_reached ? HEAP_LINE_REACHABLE : 0));
            add_hole(block, extent.start.raw > free_from ? extent.start.raw - free_from : 0);
            free_from = heap_range_end(extent).raw;
        }
    }
    uint64_t saved_end = area->range.start.raw + area->saved.size;
    add_hole(block, saved_end > free_from ? saved_end - free_from : 0);
    block->free_bytes = block->hole_bytes;
}

bool heap_block(struct heap *heap, size_t index, struct heap_block *out, struct heap_error *error) {
    if (!heap_trace(heap, error)) {
        return false;
    }
    const struct area *area = &heap->index.areas.items[index];
    *out = (struct heap_block){
        .range = area->range,
        .kind = area->kind,
        .space = heap->spaces[area->space].name,
        .line_bytes = MIN_LINE_BYTES,
    };
    while ((area->range.size - 1) / out->line_bytes >= HEAP_MAX_LINES) {
        out->line_bytes *= 2;
    }
    out->line_count = (area->range.size - 1) / out->line_bytes + 1;
    struct heap_range missing = {heap_addr_plus(area->range.start, area->saved.size),
                                 area->range.size - area->saved.size};
    blocks_flag_lines(out, missing, HEAP_LINE_MISSING);
    add_objects(heap, area, out);
    heap->backend->describe_block(heap, area, out);
    if (out->hole_bytes > 0) {
        out->fragmentation = 1 - (double)out->largest_hole_bytes / (double)out->hole_bytes;
    }
    return true;
}
