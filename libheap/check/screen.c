#include "screen.h"

#include "sift.h"

#include <support/parallel.h>

enum {
    MIN_PARALLEL_OBJECTS = 1 << 15,
    PROGRESS_SHARES = 256,
    PROGRESS_BATCHES = 1 << 14,
};

/* Threads take shares of the index in turn, so that neither waits for the other's half. */
struct screening {
    uint64_t next_word;
    bool has_failed;
};

struct screener {
    struct screening *screening;
    struct heap_error *error; /* for the caller's thread, which reports progress; else NULL */
    bool is_cancelled;
    bool has_failed;
    id_vector flagged;
    struct sift sift;
    struct scan_batch batch;
};

/* Also says how `target` resolves, if no object starts there. */
static inline bool is_condemned(const struct heap *heap, heap_addr target,
                                enum resolution *resolution) {
    const struct extent *extent;
    uint64_t position = index_find(&heap->index, target, &extent);
    if (position == INDEX_NOWHERE) {
        position = heap_locate_indirect(heap, &target, &extent, resolution);
    }
    return position != INDEX_NOWHERE && !index_is_reached(&heap->index, position) &&
           heap->index.condemned[position / 64] >> (position % 64) & 1;
}

static bool targets_are_sound(const struct heap *heap, const struct scan_batch *batch) {
    for (size_t i = 0; i < batch->target_count; i++) {
        __builtin_prefetch(&heap->index.words[index_guess_word(&heap->index, batch->targets[i])]);
    }
    for (size_t i = 0; i < batch->target_count; i++) {
        enum resolution resolution = RESOLUTION_HARMLESS;
        if (is_condemned(heap, batch->targets[i], &resolution) || resolution == RESOLUTION_BROKEN) {
            return false;
        }
    }
    return true;
}

/* Those of them that are broken are for the rules to judge. */
static bool runtime_holds_condemned(const struct heap *heap) {
    bool found = false;
    enum resolution ignored;
    for (size_t i = 0; i < heap->roots.count; i++) {
        found |= is_condemned(heap, heap->roots.items[i].target, &ignored);
    }
    for (size_t i = 0; i < heap->ephemerons.count; i++) {
        found |= is_condemned(heap, heap->ephemerons.items[i].data, &ignored);
    }
    return found;
}

static bool take_flagged(const struct heap *heap, struct scan_batch *batch, id_vector *flagged) {
    for (; batch->flagged != 0; batch->flagged &= batch->flagged - 1) {
        heap_addr holder = batch->objects[__builtin_ctzll(batch->flagged)].address;
        if (!vector_push(flagged, heap_referent(heap, holder))) {
            return false;
        }
    }
    return true;
}

static void scan_batch(struct screener *screener) {
    struct sift *sift = &screener->sift;
    struct scan_batch *batch = &screener->batch;
    for (batch->next = 0; batch->next < batch->count;) {
        sift->heap->backend->scan(sift->heap, batch);
        screener->has_failed |= !targets_are_sound(sift->heap, batch);
    }
    screener->has_failed |= !take_flagged(sift->heap, batch, &screener->flagged);
    batch->count = 0;
}

static void screen_words(struct screener *screener) {
    struct sift *sift = &screener->sift;
    const struct index *index = &sift->heap->index;
    struct scan_batch *batch = &screener->batch;
    bool is_sifted = sift->heap->backend->sift(sift);
    for (size_t i = 0; i < sift->word_count && !screener->has_failed; i++) {
        uint64_t word = sift->first_word + i;
        uint64_t bits = is_sifted ? sift->unsure[i] : index_uncondemned(index, word);
        for (; bits != 0; bits &= bits - 1) {
            uint64_t position = word * 64 + (uint64_t)__builtin_ctzll(bits);
            uint64_t offset = (position - sift->extent->position) << index->word_shift;
            batch->objects[batch->count++] =
                index_ref_in(sift->extent, heap_addr_plus(sift->extent->range.start, offset));
            if (batch->count == SCAN_OBJECTS) {
                scan_batch(screener);
            }
        }
    }
    scan_batch(screener);
}

/* The sift's extent only moves on, as the shares do. */
static void screen_share(struct screener *screener, uint64_t word, uint64_t end) {
    struct sift *sift = &screener->sift;
    const struct index *index = &sift->heap->index;
    const struct extent *last = &index->extents.items[index->extents.count - 1];
    for (; word < end; word += sift->word_count) {
        while (sift->extent != last && sift->extent[1].position <= word * 64) {
            sift->extent++;
        }
        uint64_t extent_end = sift->extent == last ? end : sift->extent[1].position / 64;
        sift->first_word = word;
        sift->word_count = (extent_end < end ? extent_end : end) - word;
        screen_words(screener);
    }
}

static void run_screener(void *argument) {
    struct screener *screener = argument;
    struct screening *screening = screener->screening;
    const struct heap *heap = screener->sift.heap;
    uint64_t total = heap->index.word_count;
    for (uint64_t round = 0; !__atomic_load_n(&screening->has_failed, __ATOMIC_RELAXED); round++) {
        uint64_t first = __atomic_fetch_add(&screening->next_word, SIFT_WORDS, __ATOMIC_RELAXED);
        if (first >= total) {
            return;
        }
        screen_share(screener, first, first + SIFT_WORDS < total ? first + SIFT_WORDS : total);
        screener->is_cancelled =
            screener->error && round % PROGRESS_SHARES == 0 &&
            !heap_report_progress(heap, "checking", first, total, screener->error);
        if (screener->has_failed || screener->is_cancelled) {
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

static void reach_uncondemned(struct index *index) {
    for (uint64_t word = 0; word < index->word_count; word++) {
        index->words[word].reached = index_uncondemned(index, word);
    }
}

bool screen_heap(struct heap *heap, bool *has_passed, struct heap_error *error) {
    struct index *index = &heap->index;
    reach_uncondemned(index);
    /* The first word is the empty extent's. */
    struct screening screening = {.next_word = 1, .has_failed = runtime_holds_condemned(heap)};
    struct screener other = {
        &screening,
        .sift = {heap, index->extents.items, .nursery = heap->backend->prepare_sift(heap)},
        .batch.wants_flags = true,
    };
    struct screener caller = other;
    caller.error = error;
    if (index->object_count > MIN_PARALLEL_OBJECTS) {
        parallel_pair(run_screener, &caller, &other);
    } else {
        run_screener(&caller);
    }
    reach_uncondemned(index);
    heap->flagged_holders.count = 0;
    *has_passed =
        !screening.has_failed && merge(&caller.flagged, &other.flagged, &heap->flagged_holders);
    free(caller.flagged.items);
    free(other.flagged.items);
    return !caller.is_cancelled;
}

bool screen_flag_reached(struct heap *heap, struct heap_error *error) {
    heap->flagged_holders.count = 0;
    struct index_cursor cursor = index_cursor(&heap->index, 0, heap->index.object_count, true);
    struct scan_batch batch = {.wants_flags = true};
    heap_id ids[SCAN_OBJECTS];
    for (uint64_t round = 0; (batch.count = index_cursor_next(&cursor, batch.objects, ids)) > 0;
         round++) {
        if (round % PROGRESS_BATCHES == 0 &&
            !heap_report_progress(heap, "checking", ids[0], heap->index.object_count, error)) {
            return false;
        }
        for (batch.next = 0; batch.next < batch.count;) {
            heap->backend->scan(heap, &batch);
        }
        if (!take_flagged(heap, &batch, &heap->flagged_holders)) {
            return heap_fail_memory(error);
        }
    }
    return true;
}
