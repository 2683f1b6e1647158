/* Goes between addresses, positions and ids. */
#include "index.h"

/*
 * Binary search without a branch to mispredict: the last of `count` records whose leading 64-bit
 * key is at most `key`, or else the first.
 */
static inline size_t last_at_most(const void *first_key, size_t stride, size_t count,
                                  uint64_t key) {
    size_t low = 0;
    while (count > 1) {
        size_t half = count / 2;
        const uint64_t *middle = (const void *)((const char *)first_key + (low + half) * stride);
        low += *middle <= key ? half : 0;
        count -= half;
    }
    return low;
}

const struct area *index_area_at(const struct index *index, heap_addr address) {
    if (index->areas.count == 0) {
        return NULL;
    }
    const struct area *areas = index->areas.items;
    areas += last_at_most(&areas->range.start, sizeof *areas, index->areas.count, address.raw);
    return heap_range_contains(areas->range, address) ? areas : NULL;
}

const struct extent *index_nearest_extent(const struct index *index, heap_addr address) {
    const struct extent *extents = index->extents.items;
    return extents +
           last_at_most(&extents->range.start, sizeof *extents, index->extents.count, address.raw);
}

static const struct extent *extent_at_position(const struct index *index, uint64_t position) {
    const struct extent *extents = index->extents.items;
    return extents +
           last_at_most(&extents->position, sizeof *extents, index->extents.count, position);
}

static struct object_ref ref_in_extent(const struct index *index, const struct extent *extent,
                                       uint64_t position) {
    uint64_t offset = (position - extent->position) << index->word_shift;
    return (struct object_ref){heap_addr_plus(extent->range.start, offset), extent->bytes + offset};
}

struct object_ref index_ref_at(const struct index *index, uint64_t position) {
    return ref_in_extent(index, extent_at_position(index, position), position);
}

uint64_t index_position_of(const struct index *index, heap_id object) {
    uint64_t word = index->samples[object / 64];
    uint64_t count = index->samples[object / 64 + 1] - word + 1;
    while (count > 1) {
        uint64_t half = count / 2;
        word += index->ranks[word + half] <= object ? half : 0;
        count -= half;
    }
    uint64_t starts = index->words[word].starts;
    for (uint32_t before = object - index->ranks[word]; before > 0; before--) {
        starts &= starts - 1;
    }
    return word * 64 + (uint64_t)__builtin_ctzll(starts);
}

void index_refs(const struct index *index, const heap_id *ids, size_t count,
                struct object_ref *refs) {
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&index->samples[ids[i] / 64]);
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t first = index->samples[ids[i] / 64];
        uint64_t span = index->samples[ids[i] / 64 + 1] - first;
        __builtin_prefetch(&index->ranks[first + span / 2]);
        __builtin_prefetch(&index->words[first + span * (ids[i] % 64) / 64]);
    }
    for (size_t i = 0; i < count; i++) {
        refs[i] = index_ref(index, ids[i]);
        __builtin_prefetch(refs[i].bytes);
    }
}

uint64_t index_position_from(const struct index *index, heap_addr address) {
    const struct extent *extent = index_extent_for(index, address);
    uint64_t offset = address.raw - extent->range.start.raw;
    if (offset >= extent->range.size) {
        return extent->position + (extent->range.size >> index->word_shift) + 1;
    }
    return extent->position + ((offset + (1U << index->word_shift) - 1) >> index->word_shift);
}

uint32_t index_count_below(const struct index *index, heap_addr address) {
    return index_rank(index, index_position_from(index, address));
}

struct index_cursor index_cursor(const struct index *index, heap_id first, heap_id end,
                                 bool reached_only) {
    struct index_cursor cursor = {.index = index, .reached_only = reached_only};
    if (first < end) {
        cursor.position = index_position_of(index, first);
        cursor.end = index_position_of(index, end - 1) + 1;
        cursor.extent = extent_at_position(index, cursor.position);
    }
    return cursor;
}

size_t index_cursor_next(struct index_cursor *cursor, struct object_ref *objects, heap_id *ids) {
    const struct index *index = cursor->index;
    const struct extent *last_extent = &index->extents.items[index->extents.count - 1];
    size_t count = 0;
    while (cursor->position < cursor->end) {
        uint64_t base = cursor->position / 64 * 64;
        const struct index_word *word = &index->words[base / 64];
        uint64_t bits = cursor->reached_only ? word->reached : word->starts;
        bits &= UINT64_MAX << (cursor->position - base);
        if (cursor->end - base < 64) {
            bits &= (UINT64_C(1) << (cursor->end - base)) - 1;
        }
        while (cursor->extent != last_extent && cursor->extent[1].position <= base) {
            cursor->extent++;
        }
        for (; bits != 0; bits &= bits - 1) {
            uint64_t position = base + (uint64_t)__builtin_ctzll(bits);
            if (count == SCAN_OBJECTS) {
                cursor->position = position;
                return count;
            }
            objects[count] = ref_in_extent(index, cursor->extent, position);
            __builtin_prefetch(objects[count].bytes);
            ids[count++] = index_rank(index, position);
        }
        cursor->position = base + 64;
    }
    return count;
}
