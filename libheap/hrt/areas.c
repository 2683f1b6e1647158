/* The memory that may hold objects: blocks in use, large objects and local stacks. */
#include "view.h"

#include <support/bits.h>
#include <support/pages.h>

#include <inttypes.h>

unsigned hrt_view_block_state(const struct hrt_view *view, heap_addr address) {
    uint64_t block = (address.raw - view->block_space.start.raw) / DECODE_BLOCK_BYTES;
    return HRT_U8(HRT_RECORD(view->blocks, decode_block, block), decode_block, state);
}

bool hrt_view_line_marks(const struct heap *heap, heap_addr start,
                         uint8_t marks[static DECODE_LINES_PER_BLOCK]) {
    const struct hrt_view *view = hrt_view_of(heap);
    uint64_t line = (start.raw - view->block_space.start.raw) / DECODE_LINE_BYTES;
    return hrt_view_side_table(heap, heap_addr_plus(view->lines, line), marks,
                               DECODE_LINES_PER_BLOCK);
}

static bool add_area(struct heap *heap, struct heap_range range, const char *kind,
                     enum hrt_space space, struct heap_error *error) {
    struct area area = {.range = range, .kind = kind, .space = space};
    return vector_push(&heap->index.areas, area) || heap_fail_memory(error);
}

static bool add_blocks(struct heap *heap, struct heap_error *error) {
    const struct hrt_view *view = hrt_view_of(heap);
    for (uint64_t offset = 0; offset < view->block_space.size; offset += DECODE_BLOCK_BYTES) {
        struct heap_range range = {heap_addr_plus(view->block_space.start, offset),
                                   DECODE_BLOCK_BYTES};
        unsigned state = hrt_view_block_state(view, range.start);
        if (state > DECODE_BLOCK_EVACUATING &&
            !hrt_view_contradict(heap, range.start, error, "a block has the unknown state %u",
                                 state)) {
            return false;
        }
        if (state == DECODE_BLOCK_FREE) {
            heap->idle_bytes += DECODE_BLOCK_BYTES;
        } else if (state != DECODE_BLOCK_RELEASED &&
                   !add_area(heap, range, "block", HRT_SPACE_IMMIX, error)) {
            return false;
        }
    }
    return true;
}

static bool add_large_objects(struct heap *heap, struct heap_error *error) {
    const struct hrt_view *view = hrt_view_of(heap);
    for (uint64_t i = 0; i < view->large.count; i++) {
        const uint8_t *record = HRT_RECORD(view->large, decode_large, i);
        struct heap_range range = {HRT_ADDRESS(view, record, decode_large, start),
                                   HRT_CELL(view, record, decode_large, size)};
        bool fits = heap_range_contains(view->large_space, range.start) &&
                    range.size <= heap_range_end(view->large_space).raw - range.start.raw &&
                    (range.start.raw | range.size) % DECODE_LINE_BYTES == 0;
        if (fits ? !add_area(heap, range, "large", HRT_SPACE_LARGE, error)
                 : !hrt_view_contradict(heap, range.start, error,
                                        "a large object of %" PRIu64
                                        " bytes is recorded outside their space",
                                        range.size)) {
            return false;
        }
    }
    return true;
}

static bool add_local_runs(struct heap *heap, struct heap_error *error) {
    const struct hrt_regions *regions = &hrt_view_of(heap)->regions;
    heap->idle_bytes += regions->spare_bytes;
    for (size_t i = 0; i < regions->runs.count; i++) {
        if (!add_area(heap, regions->runs.items[i].range, "locals", HRT_SPACE_LOCAL, error)) {
            return false;
        }
    }
    return true;
}

/* Takes the runs from their records, and then the open ones up to their mutators' cursors. */
static bool read_runs(struct hrt_view *view) {
    if (!vector_reserve(&view->runs, view->run_records.count)) {
        return false;
    }
    for (uint64_t i = 0; i < view->run_records.count; i++) {
        const uint8_t *record = HRT_RECORD(view->run_records, decode_run, i);
        view->runs.items[view->runs.count++] = (struct hrt_run){
            .range = {HRT_ADDRESS(view, record, decode_run, start),
                      HRT_U32(view, record, decode_run, size)},
            .used = HRT_U32(view, record, decode_run, used),
            .has_open_tail = view->lacks_mutators,
        };
    }
    for (size_t i = 0; i < view->mutators.count; i++) {
        const struct hrt_mutator_view *mutator = &view->mutators.items[i];
        uint64_t open =
            (mutator->run.raw - view->run_records.address.raw) / sizeof(struct decode_run);
        if (mutator->run.raw != 0 && open < view->runs.count) {
            struct hrt_run *run = &view->runs.items[open];
            uint64_t reached = mutator->cursor.raw - run->range.start.raw;
            run->used = reached > run->used && reached <= run->range.size ? reached : run->used;
            run->has_open_tail |= mutator->cursor_lags;
        }
    }
    return true;
}

static const char *run_problem(const struct hrt_view *view, const struct hrt_run *run,
                               uint64_t previous_end) {
    uint64_t offset = run->range.start.raw - view->block_space.start.raw;
    if (offset >= view->block_space.size ||
        offset % DECODE_BLOCK_BYTES + run->range.size > DECODE_BLOCK_BYTES) {
        return "lies in no one block";
    }
    if (run->used > run->range.size || (offset | run->used) % DECODE_GRANULE != 0) {
        return "has an impossible length";
    }
    if (hrt_view_block_state(view, run->range.start) <= DECODE_BLOCK_FREE) {
        return "lies in a block that is recorded as free";
    }
    return run->range.start.raw < previous_end ? "overlaps another" : NULL;
}

static int compare_runs(const void *left, const void *right) {
    const struct hrt_run *a = left;
    const struct hrt_run *b = right;
    return COMPARE(a->range.start.raw, b->range.start.raw);
}

static bool load_runs(struct heap *heap, struct heap_error *error) {
    struct hrt_view *view = hrt_view_of(heap);
    view->young_lines = bits_allocate(view->block_space.size / DECODE_LINE_BYTES);
    if (!view->young_lines || !read_runs(view)) {
        return heap_fail_memory(error);
    }
    vector_sort(&view->runs, compare_runs);
    size_t kept = 0;
    uint64_t previous_end = 0;
    for (size_t i = 0; i < view->runs.count; i++) {
        struct hrt_run run = view->runs.items[i];
        if (run.range.start.raw == 0 || run.range.size == 0) {
            continue;
        }
        const char *problem = run_problem(view, &run, previous_end);
        if (problem) {
            if (!hrt_view_contradict(heap, run.range.start, error, "an allocation run %s",
                                     problem)) {
                return false;
            }
            continue;
        }
        view->runs.items[kept++] = run;
        previous_end = heap_range_end(run.range).raw;
        uint64_t offset = run.range.start.raw - view->block_space.start.raw;
        for (uint64_t line = offset / DECODE_LINE_BYTES;
             line * DECODE_LINE_BYTES < offset + run.range.size; line++) {
            bits_set(view->young_lines, line);
        }
    }
    view->runs.count = kept;
    return true;
}

static enum heap_state state_of(const struct hrt_view *view) {
    if (view->phase != DECODE_PHASE_RUNNING) {
        return HEAP_COLLECTING;
    }
    for (size_t i = 0; i < view->mutators.count; i++) {
        if (view->mutators.items[i].state == DECODE_MUTATOR_RUNNING) {
            return HEAP_MUTATING;
        }
    }
    return HEAP_QUIESCENT;
}

bool hrt_view_find_areas(struct heap *heap, struct heap_error *error) {
    if (!hrt_view_load(heap, error)) {
        return false;
    }
    static const char *const phases[] = {"idle", "marking", "sweeping"};
    const struct hrt_view *view = hrt_view_of(heap);
    heap->info.state = state_of(view);
    heap->info.phase = view->phase < COUNT_OF(phases) ? phases[view->phase] : "unknown";
    heap->spaces[HRT_SPACE_IMMIX].name = "immix";
    heap->spaces[HRT_SPACE_LARGE].name = "large";
    heap->spaces[HRT_SPACE_LOCAL].name = "local";
    heap->space_count = HRT_SPACE_COUNT;
    return add_blocks(heap, error) && add_large_objects(heap, error) &&
           add_local_runs(heap, error) && load_runs(heap, error);
}
