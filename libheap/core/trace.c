/* Marks what the roots reach, as the runtime's collector would. */
#include "edges.h"

enum {
    PROGRESS_INTERVAL = 1 << 18
};

/* A wide object, set aside so that its targets are traced before more of them are found. */
struct suspended {
    struct object_ref object;
    uint64_t resume;
};

/* An ephemeron waits for one object at a time: first itself, then each key. */
struct waiter {
    size_t satisfied;
    size_t next; /* 1 + the next ephemeron that waits for the same object, or 0 */
};

struct tracer {
    struct heap *heap;
    VECTOR(struct object_ref) pending;
    VECTOR(struct suspended) suspended;
    struct waiter *waiters;
    struct map first_waiter; /* by the address waited for; 1 + the ephemeron */
    uint64_t scanned;
    struct scan_batch batch;
};

static void tracer_deinit(struct tracer *tracer) {
    free(tracer->pending.items);
    free(tracer->suspended.items);
    free(tracer->waiters);
    map_deinit(&tracer->first_waiter);
}

/* Returns whether the object was not reached before. */
static inline bool set_reached(struct index *index, uint64_t position) {
    if (index_is_reached(index, position)) {
        return false;
    }
    index->words[position / 64].reached |= UINT64_C(1) << (position % 64);
    return true;
}

static bool reach(struct tracer *tracer, heap_addr target) {
    const struct extent *extent;
    uint64_t position = heap_locate(tracer->heap, &target, &extent);
    if (position == INDEX_NOWHERE || !set_reached(&tracer->heap->index, position)) {
        return true;
    }
    return vector_push(&tracer->pending, index_ref_in(extent, target));
}

static bool record_broken(struct heap *heap, struct object_ref holder) {
    id_vector *holders = &heap->broken_holders;
    heap_id id = heap_referent(heap, holder.address);
    return (holders->count > 0 && holders->items[holders->count - 1] == id) ||
           vector_push(holders, id);
}

static bool reach_targets(struct tracer *tracer) {
    struct heap *heap = tracer->heap;
    struct scan_batch *batch = &tracer->batch;
    size_t count = batch->target_count;
    if (!vector_reserve(&tracer->pending, count)) {
        return false;
    }
    /* A local copy, which the stores to the bits cannot be taken to alias. */
    struct index index = heap->index;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&index.words[index_guess_word(&index, batch->targets[i])]);
    }
    struct object_ref *top = tracer->pending.items + tracer->pending.count;
    for (size_t i = 0; i < count; i++) {
        const struct extent *extent;
        uint64_t position = index_find(&index, batch->targets[i], &extent);
        if (__builtin_expect(position == INDEX_NOWHERE, 0)) {
            enum resolution resolution;
            position = heap_locate_indirect(heap, &batch->targets[i], &extent, &resolution);
            if (resolution == RESOLUTION_BROKEN &&
                !record_broken(heap, batch->objects[batch->holders[i]])) {
                return false;
            }
        }
        if (position != INDEX_NOWHERE && set_reached(&index, position)) {
            *top = index_ref_in(extent, batch->targets[i]);
            __builtin_prefetch(top->bytes);
            top++;
        }
    }
    tracer->pending.count = (size_t)(top - tracer->pending.items);
    return true;
}

static bool is_immortal(const struct heap *heap, const struct area *area) {
    return heap->immortal_spaces >> area->space & 1;
}

/* Waits for the next object that the ephemeron needs or, if there is none, reaches its data. */
static bool advance_ephemeron(struct tracer *tracer, size_t number) {
    struct heap *heap = tracer->heap;
    const struct ephemeron *ephemeron = &heap->ephemerons.items[number];
    struct waiter *waiter = &tracer->waiters[number];
    for (; waiter->satisfied <= ephemeron->key_count; waiter->satisfied++) {
        heap_addr needed =
            waiter->satisfied == 0
                ? ephemeron->object
                : heap->ephemeron_keys.items[ephemeron->first_key + waiter->satisfied - 1];
        const struct extent *extent;
        uint64_t position = heap_locate(heap, &needed, &extent);
        if (position != INDEX_NOWHERE && !index_is_reached(&heap->index, position) &&
            !is_immortal(heap, index_area_at(&heap->index, needed))) {
            uint64_t *first = map_insert(&tracer->first_waiter, needed.raw);
            if (first) {
                waiter->next = *first;
                *first = number + 1;
            }
            return first != NULL;
        }
    }
    struct edge edge = {heap_referent(heap, ephemeron->object),
                        heap_referent(heap, ephemeron->data)};
    if (edge.from == HEAP_NO_OBJECT || edge.to == HEAP_NO_OBJECT) {
        return true;
    }
    return vector_push(&heap->ephemeron_edges, edge) && reach(tracer, ephemeron->data);
}

static bool wake_ephemerons(struct tracer *tracer, heap_addr reached) {
    const uint64_t *first = map_find(&tracer->first_waiter, reached.raw);
    for (size_t waiting = first ? *first : 0; waiting != 0;) {
        size_t number = waiting - 1;
        waiting = tracer->waiters[number].next;
        if (!advance_ephemeron(tracer, number)) {
            return false;
        }
    }
    return true;
}

/* Leaves the batch empty when there is nothing left to scan. */
static void take_batch(struct tracer *tracer) {
    struct scan_batch *batch = &tracer->batch;
    batch->next = 0;
    batch->resume = 0;
    batch->count = tracer->pending.count < SCAN_OBJECTS ? tracer->pending.count : SCAN_OBJECTS;
    tracer->pending.count -= batch->count;
    for (size_t i = 0; i < batch->count; i++) {
        batch->objects[i] = tracer->pending.items[tracer->pending.count + i];
    }
    if (batch->count == 0 && tracer->suspended.count > 0) {
        struct suspended wide = tracer->suspended.items[--tracer->suspended.count];
        batch->objects[batch->count++] = wide.object;
        batch->resume = wide.resume;
    }
}

static bool scan_batch(struct tracer *tracer) {
    struct scan_batch *batch = &tracer->batch;
    if (tracer->first_waiter.count > 0 && batch->resume == 0) {
        for (size_t i = 0; i < batch->count; i++) {
            if (!wake_ephemerons(tracer, batch->objects[i].address)) {
                return false;
            }
        }
    }
    while (batch->next < batch->count) {
        tracer->heap->backend->scan(tracer->heap, batch);
        if (!reach_targets(tracer)) {
            return false;
        }
        if (batch->next < batch->count && batch->resume != 0) {
            struct suspended wide = {batch->objects[batch->next++], batch->resume};
            batch->resume = 0;
            if (!vector_push(&tracer->suspended, wide)) {
                return false;
            }
        }
    }
    return true;
}

static bool drain(struct tracer *tracer, struct heap_error *error) {
    uint64_t next_report = tracer->scanned;
    for (take_batch(tracer); tracer->batch.count > 0; take_batch(tracer)) {
        if (tracer->scanned >= next_report) {
            next_report += PROGRESS_INTERVAL;
            if (!heap_report_progress(tracer->heap, "tracing", tracer->scanned,
                                      tracer->heap->index.object_count, error)) {
                return false;
            }
        }
        tracer->scanned += tracer->batch.count;
        if (!scan_batch(tracer)) {
            return heap_fail_memory(error);
        }
    }
    return true;
}

static bool trace_roots(struct tracer *tracer, struct heap_error *error) {
    const struct heap *heap = tracer->heap;
    for (size_t i = 0; i < heap->roots.count; i++) {
        heap_addr target = heap->roots.items[i].target;
        if (target.raw != 0 && !reach(tracer, target)) {
            return heap_fail_memory(error);
        }
    }
    return drain(tracer, error);
}

/* Those that no root led to are not scanned, since the collector would not scan them either. */
static void reach_immortals(struct heap *heap) {
    struct index *index = &heap->index;
    for (size_t i = 0; i < index->areas.count; i++) {
        const struct area *area = &index->areas.items[i];
        if (!is_immortal(heap, area)) {
            continue;
        }
        uint64_t end = area->position + (area->saved.size >> index->word_shift);
        for (uint64_t position = area->position; position < end; position++) {
            struct index_word *word = &index->words[position / 64];
            word->reached |= word->starts & UINT64_C(1) << (position % 64);
        }
    }
}

static bool trace_ephemerons(struct tracer *tracer, struct heap_error *error) {
    size_t count = tracer->heap->ephemerons.count;
    tracer->waiters = calloc(count + 1, sizeof *tracer->waiters);
    if (!tracer->waiters) {
        return heap_fail_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        if (!advance_ephemeron(tracer, i)) {
            return heap_fail_memory(error);
        }
    }
    return drain(tracer, error);
}

static int compare_ids(const void *left, const void *right) {
    return COMPARE(*(const heap_id *)left, *(const heap_id *)right);
}

static void sort_distinct(id_vector *ids) {
    vector_sort(ids, compare_ids);
    size_t distinct = 0;
    for (size_t i = 0; i < ids->count; i++) {
        if (distinct == 0 || ids->items[distinct - 1] != ids->items[i]) {
            ids->items[distinct++] = ids->items[i];
        }
    }
    ids->count = distinct;
}

void heap_forget_trace(struct heap *heap) {
    for (uint64_t word = 0; word < heap->index.word_count; word++) {
        heap->index.words[word].reached = 0;
    }
    heap->broken_holders.count = 0;
    heap->ephemeron_edges.count = 0;
}

bool heap_trace(struct heap *heap, struct heap_error *error) {
    if (heap->is_traced) {
        return true;
    }
    CLEANUP(tracer_deinit)
    struct tracer tracer = {.heap = heap};
    heap->is_traced = trace_roots(&tracer, error) && trace_ephemerons(&tracer, error);
    if (heap->is_traced) {
        reach_immortals(heap);
        vector_sort(&heap->ephemeron_edges, edge_compare_sources);
        sort_distinct(&heap->broken_holders);
    } else {
        heap_forget_trace(heap);
    }
    return heap->is_traced;
}

bool heap_is_reachable(const struct heap *heap, heap_id object) {
    return index_is_reached(&heap->index, index_position_of(&heap->index, object));
}
