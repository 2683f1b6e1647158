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

/* 0, which is no object's position, if `target` is misaligned or in no extent. */
static inline uint64_t position_of(const struct index *index, heap_addr target) {
    const struct extent *extent = index_guess_extent(index, target);
    uint64_t offset = target.raw - extent->range.start.raw;
    if (__builtin_expect(offset >= extent->range.size || offset % sizeof offset != 0, 0)) {
        uint64_t position = index_find(index, target, &extent);
        return position == INDEX_NOWHERE ? 0 : position;
    }
    return extent->position + offset / sizeof offset;
}

void sift_look_up(struct sift *sift, size_t count) {
    const struct index index = sift->heap->index;
    uint64_t positions[SIFT_TARGETS];
    for (size_t i = 0; i < count; i++) {
        positions[i] = position_of(&index, sift->targets[i]);
        __builtin_prefetch(&index.words[positions[i] / 64]);
    }
    for (size_t i = 0; i < count; i++) {
        if (__builtin_expect(index_is_reached(&index, positions[i]), 1)) {
            continue;
        }
        unsigned holder = sift->holders[i];
        bool is_object = index.words[positions[i] / 64].starts >> (positions[i] % 64) & 1;
        if (holder < SIFT_YOUNG_HOLDER || !is_object ||
            !heap_range_contains(sift->nursery, sift->targets[i])) {
            sift->unsure[holder / 64 % SIFT_WORDS] |= UINT64_C(1) << (holder % 64);
        }
    }
}
