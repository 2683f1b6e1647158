#include "heap/finalizers.h"

#include "heap/mark.h"
#include "heap/threads.h"
#include "heap/types.h"

static struct hrt_table watched = {&hrt_descriptor.finalizers, sizeof(struct decode_finalizer), 0};
static struct hrt_table queue = {&hrt_descriptor.finalizing, sizeof(struct decode_finalizer), 0};
static size_t old_count;       /* the first so many watched objects have survived a collection */
static size_t finalizer_count; /* watched or queued; the queue always has room for them all */

static bool watch(struct hrt_mutator *mutator, struct decode_finalizer record) {
    if (!hrt_in_heap(hrt_cell_pointer(record.object))) {
        return false;
    }
    bool queues = !record.immediate.word;
    hrt_lock();
    bool added =
        hrt_table_reserve(&queue, finalizer_count + queues) && hrt_table_append(&watched, &record);
    if (added) {
        finalizer_count += queues;
        hrt_heap.external_bytes += record.external_bytes.word;
        hrt_heap.allowance -= (intptr_t)hrt_min(record.external_bytes.word, hrt_heap.max_bytes);
        if (hrt_heap.allowance <= 0) {
            hrt_heap.allowance = 0;
            hrt_thread_of(mutator)->wants_collection = true;
            __atomic_store_n(&mutator->shared.limit.word, 0, __ATOMIC_RELAXED);
        }
    }
    hrt_unlock();
    return added;
}

bool hrt_finalizer_add(struct hrt_mutator *mutator, void *object, hrt_finalizer *function,
                       void *data, size_t external_bytes) {
    struct decode_finalizer record = {
        {(uintptr_t)object}, {(uintptr_t)function}, {(uintptr_t)data}, {external_bytes}, {false}};
    return watch(mutator, record);
}

bool hrt_destructor_add(struct hrt_mutator *mutator, void *object, hrt_destructor *function,
                        void *data, size_t external_bytes) {
    struct decode_finalizer record = {
        {(uintptr_t)object}, {(uintptr_t)function}, {(uintptr_t)data}, {external_bytes}, {true}};
    return watch(mutator, record);
}

static bool dequeue(struct decode_finalizer *record) {
    hrt_lock();
    size_t count = hrt_table_count(&queue);
    if (count > 0) {
        *record = ((struct decode_finalizer *)hrt_table_records(&queue))[count - 1];
        hrt_publish(&queue.shared->count, count - 1);
        finalizer_count--;
        hrt_heap.external_bytes -= record->external_bytes.word;
    }
    hrt_unlock();
    return count > 0;
}

size_t hrt_finalizers_run(struct hrt_mutator *mutator) {
    size_t count = 0;
    for (struct decode_finalizer record; dequeue(&record); count++) {
        hrt_finalizer *function = (hrt_finalizer *)record.function.word;
        function(mutator, hrt_cell_pointer(record.object), hrt_cell_pointer(record.data));
    }
    return count;
}

static void mark_queue_from(size_t first) {
    struct decode_finalizer *records = hrt_table_records(&queue);
    for (size_t index = first; index < hrt_table_count(&queue); index++) {
        hrt_mark_slot(&records[index].object.word, hrt_schemes[0]);
    }
}

void hrt_finalizers_mark_queue(void) {
    mark_queue_from(0);
}

void hrt_finalizers_queue_dead(bool major) {
    struct decode_finalizer *records = hrt_table_records(&watched);
    size_t first_queued = hrt_table_count(&queue);
    size_t kept = major ? 0 : old_count;
    for (size_t index = kept; index < hrt_table_count(&watched); index++) {
        if (records[index].immediate.word ||
            hrt_mark_survivor(hrt_cell_pointer(records[index].object))) {
            records[kept++] = records[index];
        } else {
            hrt_table_append(&queue, &records[index]);
        }
    }
    hrt_publish(&watched.shared->count, kept);
    /* Only now, so that an object with several finalizers has them all queued. */
    mark_queue_from(first_queued);
}

static void destroy(const struct decode_finalizer *record) {
    hrt_destructor *function = (hrt_destructor *)record->function.word;
    if (function) {
        function(hrt_cell_pointer(record->object), hrt_cell_pointer(record->data));
    }
    hrt_heap.external_bytes -= record->external_bytes.word;
}

void hrt_finalizers_sweep(bool major) {
    struct decode_finalizer *records = hrt_table_records(&watched);
    size_t kept = major ? 0 : old_count;
    for (size_t index = kept; index < hrt_table_count(&watched); index++) {
        void *survivor = hrt_mark_survivor(hrt_cell_pointer(records[index].object));
        if (survivor) {
            records[kept] = records[index];
            records[kept++].object.word = (uintptr_t)survivor;
        } else {
            destroy(&records[index]);
        }
    }
    hrt_publish(&watched.shared->count, kept);
    old_count = kept;
}

void hrt_finalizers_free(void) {
    const struct decode_finalizer *records = hrt_table_records(&watched);
    for (size_t index = 0; index < hrt_table_count(&watched); index++) {
        if (records[index].immediate.word) {
            destroy(&records[index]);
        }
    }
    hrt_table_free(&watched);
    hrt_table_free(&queue);
    old_count = 0;
    finalizer_count = 0;
}
