/*
 * Boehm's collector with a heap of a given size. With BOEHM_TUNED it ignores interior pointers and
 * hands out small objects in batches.
 */
#ifndef BENCH_ON_BOEHM_H
#define BENCH_ON_BOEHM_H

#include "bench.h"

#define GC_THREADS
#include <gc.h>

static struct pauses boehm_pauses;

static void time_pauses(GC_EventType event) {
    static double start_ms;
    if (event == GC_EVENT_START) {
        start_ms = now_ms();
    } else if (event == GC_EVENT_END) {
        double pause_ms = now_ms() - start_ms;
        boehm_pauses.count++;
        boehm_pauses.total_ms += pause_ms;
        if (pause_ms > boehm_pauses.longest_ms) {
            boehm_pauses.longest_ms = pause_ms;
        }
    }
}

static inline void start_boehm(long heap_mib) {
#ifdef BOEHM_TUNED
    GC_set_all_interior_pointers(0);
#endif
    GC_INIT();
    GC_expand_hp(((size_t)heap_mib << 20) - GC_get_heap_size());
    GC_set_max_heap_size((size_t)heap_mib << 20);
    GC_set_max_retries(2);
    GC_set_on_collection_event(time_pauses);
}

/* `batch` is a free list for objects of this size, which the collector must be able to see. */
static inline void *boehm_alloc(void **batch, size_t size) {
#ifdef BOEHM_TUNED
    void *object = *batch ? *batch : checked(GC_malloc_many(size));
    *batch = GC_NEXT(object);
    return object;
#else
    (void)batch;
    return checked(GC_MALLOC(size));
#endif
}

#endif
