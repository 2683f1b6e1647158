/* Adds up bytes: by space, outside the heap, and from one object. */
#include "edges.h"

#include <support/pages.h>
#include <support/parallel.h>

void heap_add_measured(const struct heap *heap, const struct object_ref *objects, size_t count,
                       struct heap_amount *amount) {
    uint64_t bytes[SCAN_OBJECTS];
    heap->backend->measure(heap, objects, count, bytes);
    amount->objects += count;
    for (size_t i = 0; i < count; i++) {
        amount->bytes += bytes[i];
    }
}

/* One thread's share of adding up what was reached. */
struct tally {
    const struct heap *heap;
    const struct area *area;
    const struct area *end;
    struct heap_amount reachable[HEAP_MAX_SPACES];
} __attribute__((aligned(128)));

static void run_tally(void *argument) {
    struct tally *tally = argument;
    const struct index *index = &tally->heap->index;
    for (const struct area *area = tally->area; area < tally->end; area++) {
        heap_id first = index_count_below(index, area->range.start);
        heap_id end = index_count_below(index, heap_range_end(area->range));
        struct index_cursor cursor = index_cursor(index, first, end, true);
        struct object_ref objects[SCAN_OBJECTS];
        heap_id ids[SCAN_OBJECTS];
        for (size_t count; (count = index_cursor_next(&cursor, objects, ids)) > 0;) {
            heap_add_measured(tally->heap, objects, count, &tally->reachable[area->space]);
        }
    }
}

static void find_reachable(const struct heap *heap, struct heap_space *spaces) {
    if (heap->index.areas.count == 0) {
        return;
    }
    const struct area *end = heap->index.areas.items + heap->index.areas.count;
    struct tally low = {heap, heap->index.areas.items, .end = end};
    struct tally high = {heap, index_split(&heap->index), .end = end};
    if (high.area) {
        low.end = high.area;
        parallel_pair(run_tally, &low, &high);
    } else {
        run_tally(&low);
    }
    for (size_t i = 0; i < heap->space_count; i++) {
        spaces[i].reachable.objects = low.reachable[i].objects + high.reachable[i].objects;
        spaces[i].reachable.bytes = low.reachable[i].bytes + high.reachable[i].bytes;
    }
}

static int compare_externals(const void *left, const void *right) {
    const struct external *a = left;
    const struct external *b = right;
    return a->buffer != b->buffer ? COMPARE(a->buffer, b->buffer) : COMPARE(a->holder, b->holder);
}

bool heap_find_externals(struct heap *heap, struct heap_error *error) {
    if (!heap->has_externals) {
        heap->externals.count = 0;
        heap->has_externals = heap->backend->find_externals(heap, error);
        vector_sort(&heap->externals, compare_externals);
    }
    return heap->has_externals;
}

/* Holders of one buffer may each see a part of it, so the largest view stands for it. */
static uint64_t external_bytes(const struct heap *heap) {
    const struct external *externals = heap->externals.items;
    uint64_t total = 0;
    uint64_t largest = 0;
    for (size_t i = 0; i < heap->externals.count; i++) {
        if (i > 0 && externals[i].buffer != externals[i - 1].buffer) {
            total += largest;
            largest = 0;
        }
        largest = externals[i].bytes > largest ? externals[i].bytes : largest;
    }
    return total + largest;
}

static uint64_t difference_or_zero(uint64_t whole, uint64_t part) {
    return whole > part ? whole - part : 0;
}

/* Fills in all that follows from out->reachable. */
static bool add_up(struct heap *heap, struct heap_summary *out, struct heap_error *error) {
    if (!heap_find_externals(heap, error)) {
        return false;
    }
    uint64_t capacity[HEAP_MAX_SPACES] = {0};
    for (size_t i = 0; i < heap->index.areas.count; i++) {
        const struct area *area = &heap->index.areas.items[i];
        capacity[area->space] += area->saved.size;
    }
    struct heap_amount all = {0};
    out->space_count = heap->space_count;
    out->free_bytes = heap->idle_bytes;
    for (size_t i = 0; i < heap->space_count; i++) {
        struct heap_space *space = &out->spaces[i];
        space->name = heap->spaces[i].name;
        space->all = heap->spaces[i].all;
        heap_amount_add(&all, space->all);
        /* What lies between static objects is the program's data, and can hold no others. */
        if (!(heap->immortal_spaces >> i & 1)) {
            out->free_bytes += difference_or_zero(capacity[i], space->all.bytes);
        }
    }
    out->unreachable.objects = difference_or_zero(all.objects, out->reachable.objects);
    out->unreachable.bytes = difference_or_zero(all.bytes, out->reachable.bytes);
    out->external_bytes = external_bytes(heap);
    out->held_bytes =
        out->reachable.bytes + out->unreachable.bytes + out->free_bytes + out->external_bytes;
    return true;
}

bool heap_summarize(struct heap *heap, struct heap_summary *out, struct heap_error *error) {
    if (!heap_trace(heap, error)) {
        return false;
    }
    *out = (struct heap_summary){0};
    find_reachable(heap, out->spaces);
    for (size_t i = 0; i < heap->space_count; i++) {
        heap_amount_add(&out->reachable, out->spaces[i].reachable);
    }
    return add_up(heap, out, error);
}

bool heap_summarize_totals(struct heap *heap, struct heap_summary *out, struct heap_error *error) {
    *out = (struct heap_summary){.reachable = heap->reachable};
    return heap->reachable.objects > 0 ? add_up(heap, out, error)
                                       : heap_summarize(heap, out, error);
}

bool heap_reachable_from(struct heap *heap, heap_id object, struct heap_amount *out,
                         struct heap_error *error) {
    /* Only a trace can tell which ephemerons hold their data. */
    if (heap->ephemerons.count > 0 && !heap_trace(heap, error)) {
        return false;
    }
    AUTO_PAGES bool *seen = pages_allocate(heap->index.object_count, sizeof *seen);
    AUTO_VECTOR(heap_id) pending = {0};
    if (!seen || !vector_push(&pending, object)) {
        return heap_fail_memory(error);
    }
    seen[object] = true;
    *out = (struct heap_amount){0};
    struct edge_walk walk;
    edge_walk_init(&walk, heap);
    for (uint64_t round = 0; pending.count > 0; round++) {
        if (round % 65536 == 0 && !heap_report_progress(heap, "tracing", out->objects, 0, error)) {
            return false;
        }
        size_t count = pending.count < SCAN_OBJECTS ? pending.count : SCAN_OBJECTS;
        pending.count -= count;
        edge_walk_start_at(&walk, pending.items + pending.count, count);
        heap_add_measured(heap, walk.batch.objects, count, out);
        while (edge_walk_next(&walk)) {
            for (size_t i = 0; i < walk.edge_count; i++) {
                heap_id target = walk.edges[i].to;
                if (!seen[target] && !vector_push(&pending, target)) {
                    return heap_fail_memory(error);
                }
                seen[target] = true;
            }
        }
    }
    return true;
}
