#include "sift.h"

void sift_unsettle(struct index *index, struct heap_range range) {
    uint64_t position = index_position_from(index, range.start);
    uint64_t end = index_position_from(index, heap_range_end(range));
    while (position < end) {
        uint64_t count = end - position < 64 - position % 64 ? end - position : 64 - position % 64;
        index->words[position / 64].reached &= ~(UINT64_MAX >> (64 - count) << (position % 64));
        position += count;
    }
}

void sift_look_up(struct sift *sift, size_t count) {
    const struct index index = sift->heap->index;
    const struct heap_range ordinary = sift->ordinary;
    /* Position 0 is never an object's. */
    uint64_t positions[SIFT_TARGETS];
    for (size_t i = 0; i < count; i++) {
        heap_addr target = sift->targets[i];
        const struct extent *extent = index_extent_for(&index, target);
        uint64_t offset = target.raw - extent->range.start.raw;
        positions[i] = 0;
        if (__builtin_expect(offset < extent->range.size && offset % sizeof(uint64_t) == 0 &&
                                 heap_range_contains(ordinary, target),
                             1)) {
            positions[i] = extent->position + offset / sizeof(uint64_t);
            __builtin_prefetch(&index.words[positions[i] / 64]);
        }
    }
    for (size_t i = 0; i < count; i++) {
        const struct index_word *word = &index.words[positions[i] / 64];
        if (__builtin_expect(word->reached >> (positions[i] % 64) & 1, 1)) {
            continue;
        }
        unsigned holder = sift->holders[i];
        if (holder < SIFT_YOUNG_HOLDER || !(word->starts >> (positions[i] % 64) & 1)) {
            sift->unsure[holder / 64 % SIFT_WORDS] |= UINT64_C(1) << (holder % 64);
        }
    }
}
