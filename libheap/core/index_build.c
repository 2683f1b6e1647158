/* Builds the index: areas into extents, and start bits into ids. */
#include "index.h"

#include <support/pages.h>

#include <inttypes.h>

/* Bridging a gap costs 4% of its size in bits and ranks, and saves searching among extents. */
enum {
    LARGEST_BRIDGED_GAP = 256 << 10
};

enum {
    MIN_PARALLEL_BYTES = 8 << 20
};

/* Ids leave room for HEAP_NO_OBJECT, and for analyses to number a few nodes of their own. */
#define OBJECT_LIMIT UINT64_C(4000000000)

static int compare_areas(const void *left, const void *right) {
    const struct area *a = left;
    const struct area *b = right;
    return COMPARE(a->range.start.raw, b->range.start.raw);
}

/* Keeps the areas that are aligned, do not wrap round, and start past the one before. */
static void drop_impossible_areas(struct index *index) {
    uint64_t alignment_mask = (UINT64_C(1) << index->word_shift) - 1;
    uint64_t previous_end = 0;
    size_t kept = 0;
    for (size_t i = 0; i < index->areas.count; i++) {
        struct heap_range range = index->areas.items[i].range;
        uint64_t end = heap_range_end(range).raw;
        if (range.start.raw < previous_end || end < range.start.raw ||
            (range.start.raw & alignment_mask) != 0) {
            index->overlapping_areas++;
        } else if (range.size > 0) {
            index->areas.items[kept++] = index->areas.items[i];
            previous_end = end;
        }
    }
    index->areas.count = kept;
}

static uint64_t saved_length(const struct dump *dump, struct heap_range range) {
    uint64_t length = 0;
    while (length < range.size) {
        uint64_t piece = dump_span(dump, heap_addr_plus(range.start, length)).size;
        if (piece == 0) {
            return length;
        }
        length += piece;
    }
    return range.size;
}

/* `span` is what the dump holds in one piece from the area's start. */
static bool find_bytes(struct index *index, const struct dump *dump, struct area *area,
                       struct dump_span span) {
    uint64_t size =
        span.size >= area->range.size ? area->range.size : saved_length(dump, area->range);
    index->missing_bytes += area->range.size - size;
    area->saved = (struct dump_span){span.bytes, size};
    if (size <= span.size) {
        return true;
    }
    uint8_t *copy = malloc(size);
    if (!copy || !vector_push(&index->copies, copy)) {
        free(copy);
        return false;
    }
    area->saved.bytes = copy;
    return dump_read(dump, area->range.start, copy, size);
}

static bool continues_extent(const struct extent *extent, const struct area *area) {
    uint64_t offset = area->range.start.raw - extent->range.start.raw;
    return offset - extent->range.size <= LARGEST_BRIDGED_GAP &&
           (uintptr_t)extent->bytes + offset == (uintptr_t)area->saved.bytes;
}

/* One word more than the extent needs, so that the position of its end is its own. */
static uint64_t position_after(const struct index *index, const struct extent *extent) {
    return extent->position + (((extent->range.size >> index->word_shift) + 1) / 64 + 1) * 64;
}

static bool place_area(struct index *index, struct area *area) {
    struct extent *last = &index->extents.items[index->extents.count - 1];
    if (last->range.size == 0 || !continues_extent(last, area)) {
        struct extent fresh = {
            .range.start = area->range.start,
            .bytes = area->saved.bytes,
            .position = position_after(index, last),
        };
        if (!vector_push(&index->extents, fresh)) {
            return false;
        }
        last = &index->extents.items[index->extents.count - 1];
    }
    uint64_t offset = area->range.start.raw - last->range.start.raw;
    last->range.size = offset + area->saved.size;
    area->position = last->position + (offset >> index->word_shift);
    return true;
}

/* Slices are large enough that few share an entry. Where they do, the larger extent has it. */
static bool make_guesses(struct index *index) {
    index->guesses = reallocarray(NULL, INDEX_GUESSES, sizeof(const struct extent *));
    if (!index->guesses) {
        return false;
    }
    for (size_t i = 0; i < INDEX_GUESSES; i++) {
        index->guesses[i] = index->extents.items;
    }
    uint64_t bytes = index->word_count * 64 << index->word_shift;
    while (bytes >> index->slice_shift > INDEX_GUESSES / 8) {
        index->slice_shift++;
    }
    for (size_t i = 1; i < index->extents.count; i++) {
        const struct extent *extent = &index->extents.items[i];
        uint64_t last = (heap_range_end(extent->range).raw - 1) >> index->slice_shift;
        for (uint64_t slice = extent->range.start.raw >> index->slice_shift; slice <= last;
             slice++) {
            const struct extent **guess = &index->guesses[slice % INDEX_GUESSES];
            *guess = extent->range.size > (*guess)->range.size ? extent : *guess;
        }
    }
    return true;
}

bool index_lay_out(struct index *index, const struct dump *dump, struct heap_error *error) {
    index->word_shift = dump_info(dump)->machine.word_size == 8 ? 3 : 2;
    vector_sort(&index->areas, compare_areas);
    drop_impossible_areas(index);

    /* An empty extent at address 0 spares every search its special cases. */
    if (!vector_push(&index->extents, (struct extent){0})) {
        return heap_fail_memory(error);
    }
    for (size_t i = 0; i < index->areas.count; i++) {
        struct area *area = &index->areas.items[i];
        if (!find_bytes(index, dump, area, dump_span(dump, area->range.start)) ||
            (area->saved.size > 0 && !place_area(index, area))) {
            return heap_fail_memory(error);
        }
    }
    index->word_count = position_after(index, &index->extents.items[index->extents.count - 1]) / 64;
    index->words = pages_allocate(index->word_count, sizeof *index->words);
    index->condemned = pages_allocate(index->word_count, sizeof *index->condemned);
    return (index->words && index->condemned && make_guesses(index)) || heap_fail_memory(error);
}

const struct area *index_split(const struct index *index) {
    uint64_t total = 0;
    for (size_t i = 0; i < index->areas.count; i++) {
        total += index->areas.items[i].saved.size;
    }
    uint64_t before = 0;
    uint64_t end_position = 0;
    for (size_t i = 0; i < index->areas.count && total >= MIN_PARALLEL_BYTES; i++) {
        const struct area *area = &index->areas.items[i];
        if (area->saved.size == 0) {
            continue;
        }
        if (before + area->saved.size / 2 >= total / 2 &&
            area->position / 64 >= (end_position + 63) / 64) {
            return area;
        }
        before += area->saved.size;
        end_position = area->position + (area->saved.size >> index->word_shift);
    }
    return NULL;
}

bool index_number(struct index *index, struct heap_error *error) {
    index->ranks = pages_allocate(index->word_count + 1, sizeof *index->ranks);
    index->samples = pages_allocate(index->word_count + 1, sizeof *index->samples);
    if (!index->ranks || !index->samples) {
        return heap_fail_memory(error);
    }
    uint64_t count = 0;
    uint64_t sampled = 0;
    for (uint64_t word = 0; word < index->word_count; word++) {
        index->ranks[word] = (uint32_t)count;
        count += (uint64_t)__builtin_popcountll(index->words[word].starts);
        if (count > sampled * 64) {
            index->samples[sampled++] = word;
        }
    }
    if (count > OBJECT_LIMIT) {
        return heap_fail(error, HEAP_ERROR_MEMORY,
                         "the heap has %" PRIu64 " objects, and the limit is %" PRIu64, count,
                         OBJECT_LIMIT);
    }
    index->samples[sampled] = index->word_count - 1;
    index->ranks[index->word_count] = (uint32_t)count;
    index->object_count = (uint32_t)count;
    return true;
}

void index_deinit(struct index *index) {
    for (size_t i = 0; i < index->copies.count; i++) {
        free(index->copies.items[i]);
    }
    free(index->copies.items);
    free(index->areas.items);
    free(index->extents.items);
    free(index->guesses);
    pages_free(index->words);
    pages_free(index->condemned);
    pages_free(index->ranks);
    pages_free(index->samples);
}
