/* Hooks through which a program watches the collector. Each replaces the last; NULL is none. */
#ifndef HRT_EVENTS_H
#define HRT_EVENTS_H

#include <hrt/heap.h>

HEAP_API_BEGIN

enum hrt_event_kind {
    HRT_EVENT_BEFORE_COLLECTION,
    HRT_EVENT_AFTER_COLLECTION,
};

struct hrt_event {
    enum hrt_event_kind kind;
    enum hrt_collection collection;
    uint64_t pause_ns;        /* after a collection: its length, without the hook's own time */
    size_t queued_finalizers; /* that wait for hrt_finalizers_run */
};

/*
 * Runs on the collecting thread while all others are stopped and the heap is quiescent, so it can
 * validate the heap, read statistics or take a snapshot. It must not allocate in the heap.
 */
typedef void hrt_event_hook(const struct hrt_event *event, void *data);

void hrt_set_event_hook(hrt_event_hook *hook, void *data);

/*
 * Runs on the thread whose allocation of `bytes` cannot be met even after a full collection. It may
 * drop references and return true to try again, return false to fail it, or leave by longjmp.
 */
typedef bool hrt_out_of_memory_hook(struct hrt_mutator *mutator, size_t bytes, void *data);

void hrt_set_out_of_memory_hook(hrt_out_of_memory_hook *hook, void *data);

HEAP_API_END

#endif
