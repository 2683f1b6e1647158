#include "screen.h"

#include "sift.h"

#include <support/parallel.h>

enum {
    MIN_PARALLEL_OBJECTS = 1 << 15
};

/* Threads take shares of the index in turn, so that neither waits for the other's half. */
struct screening {
    const struct heap *heap;
    uint64_t next_word;
    bool has_failed;
};

struct screener {
    struct screening *screening;
    const struct extent *extent;
    id_vector flagged;
    struct scan_batch batch;
};

static bool targets_are_sound(struct screener *screener) {
    const struct heap *heap = screener->screening->heap;
    struct scan_batch *batch = &screener->batch;
    const struct extent *extent = screener->extent;
    for (size_t i = 0; i < batch->target_count; i++) {
        if (__builtin_expect(index_find(&heap->index, batch->targets[i], &extent) == INDEX_NOWHERE,
                             0)) {
            enum resolution resolution;
            heap_locate_indirect(heap, &batch->targets[i], &screener->extent, &resolution);
            if (resolution == RESOLUTION_BROKEN) {
                return false;
            }
        }
    }
    screener->extent = extent;
    return true;
}

static bool scan_batch(struct screener *screener) {
    const struct heap *heap = screener->screening->heap;
    struct scan_batch *batch = &screener->batch;
    for (batch->next = 0; batch->next < batch->count;) {
        heap->backend->scan(heap, batch);
        if (!targets_are_sound(screener)) {
            return false;
        }
    }
    for (; batch->flagged != 0; batch->flagged &= batch->flagged - 1) {
        heap_addr holder = batch->objects[__builtin_ctzll(batch->flagged)].address;
        if (!vector_push(&screener->flagged, heap_referent(heap, holder))) {
            return false;
        }
    }
    batch->count = 0;
    return true;
}

static bool screen_words(struct screener *screener, struct sift *sift) {
    const struct heap *heap = screener->screening->heap;
    const struct index *index = &heap->index;
    struct scan_batch *batch = &screener->batch;
    bool is_sifted = heap->backend->sift && heap->backend->sift(heap, sift);
    for (size_t i = 0; i < sift->word_count; i++) {
        uint64_t word = sift->first_word + i;
        uint64_t bits = is_sifted ? sift->unsure[i] : index->words[word].starts;
        for (; bits != 0; bits &= bits - 1) {
            uint64_t position = word * 64 + (uint64_t)__builtin_ctzll(bits);
            heap_addr address =
                heap_addr_plus(sift->extent->range.start, (position - sift->extent->position)
                                                              << index->word_shift);
            batch->objects[batch->count++] = index_ref_in(sift->extent, address);
            if (batch->count == SCAN_OBJECTS && !scan_batch(screener)) {
                return false;
            }
        }
    }
    return scan_batch(screener);
}

/* `*extent` only moves on, as the shares do. */
static bool screen_share(struct screener *screener, const struct extent **extent, uint64_t word,
                         uint64_t end) {
    const struct index *index = &screener->screening->heap->index;
    const struct extent *last = &index->extents.items[index->extents.count - 1];
    while (word < end) {
        while (*extent != last && (*extent)[1].position <= word * 64) {
            ++*extent;
        }
        uint64_t limit =
            *extent != last && (*extent)[1].position / 64 < end ? (*extent)[1].position / 64 : end;
        struct sift sift;
        sift.extent = *extent;
        sift.first_word = word;
        sift.word_count = limit - word;
        if (!screen_words(screener, &sift)) {
            return false;
        }
        word = limit;
    }
    return true;
}

static void run_screener(void *argument) {
    struct screener *screener = argument;
    struct screening *screening = screener->screening;
    const struct index *index = &screening->heap->index;
    const struct extent *extent = index->extents.items;
    while (!__atomic_load_n(&screening->has_failed, __ATOMIC_RELAXED)) {
        uint64_t first = __atomic_fetch_add(&screening->next_word, SIFT_WORDS, __ATOMIC_RELAXED);
        if (first >= index->word_count) {
            return;
        }
        uint64_t end =
            first + SIFT_WORDS < index->word_count ? first + SIFT_WORDS : index->word_count;
        if (!screen_share(screener, &extent, first, end)) {
            __atomic_store_n(&screening->has_failed, true, __ATOMIC_RELAXED);
        }
    }
}

static bool merge(const id_vector *left, const id_vector *right, id_vector *out) {
    if (!vector_reserve(out, left->count + right->count)) {
        return false;
    }
    for (size_t i = 0, j = 0; i < left->count || j < right->count;) {
        bool is_left = j == right->count || (i < left->count && left->items[i] < right->items[j]);
        out->items[out->count++] = is_left ? left->items[i++] : right->items[j++];
    }
    return true;
}

bool screen_heap(struct heap *heap) {
    struct index *index = &heap->index;
    struct screening screening = {.heap = heap};
    struct screener one = {.screening = &screening, .extent = index->extents.items};
    struct screener other = one;
    if (index->object_count > MIN_PARALLEL_OBJECTS) {
        parallel_pair(run_screener, &one, &other);
    } else {
        run_screener(&one);
    }
    bool passed =
        !screening.has_failed && merge(&one.flagged, &other.flagged, &heap->flagged_holders);
    free(one.flagged.items);
    free(other.flagged.items);
    for (uint64_t word = 0; passed && word < index->word_count; word++) {
        index->words[word].reached = index->words[word].starts;
    }
    return passed;
}

void screen_undo(struct heap *heap) {
    for (uint64_t word = 0; word < heap->index.word_count; word++) {
        heap->index.words[word].reached = 0;
    }
    heap->flagged_holders.count = 0;
}
