/*
 * The inner loop of screening a 64-bit heap, into which each back end inlines its own test. Where
 * a scan would hand over every reference, this only says which objects need one.
 */
#ifndef CHECK_SIFT_H
#define CHECK_SIFT_H

#include "core/model.h"

enum {
    SIFT_WORDS = 512,
    SIFT_PREFETCH_BYTES = 2048,
};

/* Up to SIFT_WORDS words of the index, all of one extent. */
struct sift {
    const struct extent *extent;
    uint64_t first_word;
    size_t word_count;
    uint64_t unsure[SIFT_WORDS]; /* the result: start bits of the objects that failed the test */
};

/* What index_find needs, in a form that stays in registers. */
struct sift_finder {
    const struct index *index;
    const struct index_word *words;
    struct heap_range range;
    uint64_t position;
};

static inline bool sift_starts_object(struct sift_finder *finder, heap_addr address) {
    if (__builtin_expect(!heap_range_contains(finder->range, address), 0)) {
        const struct extent *extent = index_nearest_extent(finder->index, address);
        finder->range = extent->range;
        finder->position = extent->position;
        if (!heap_range_contains(finder->range, address)) {
            return false;
        }
    }
    uint64_t offset = address.raw - finder->range.start.raw;
    uint64_t position = finder->position + offset / sizeof(uint64_t);
    return (finder->words[position / 64].starts >> (position % 64) & 1) &
           (offset % sizeof(uint64_t) == 0);
}

/* True only if a scan would not flag the object, and each of its targets starts an object. */
typedef bool sift_test(const void *context, struct sift_finder *finder, struct object_ref object);

static inline __attribute__((always_inline)) void
sift_with(const struct heap *heap, struct sift *sift, sift_test *test, const void *context) {
    const struct extent extent = *sift->extent;
    struct sift_finder finder = {&heap->index, heap->index.words, extent.range, extent.position};
    for (size_t i = 0; i < sift->word_count; i++) {
        uint64_t word = sift->first_word + i;
        uint64_t base = (word * 64 - extent.position) * sizeof(uint64_t);
        uint64_t unsure = 0;
        for (uint64_t bits = finder.words[word].starts; bits != 0; bits &= bits - 1) {
            uint64_t offset = base + (uint64_t)__builtin_ctzll(bits) * sizeof(uint64_t);
            struct object_ref object = {heap_addr_plus(extent.range.start, offset),
                                        extent.bytes + offset};
            __builtin_prefetch(object.bytes + SIFT_PREFETCH_BYTES);
            if (!test(context, &finder, object)) {
                unsure |= bits & -bits;
            }
        }
        sift->unsure[i] = unsure;
    }
}

#endif
