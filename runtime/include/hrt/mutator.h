/*
 * A thread's access to the heap. A collection starts only when every attached thread is at a
 * safepoint or has stepped aside. Each allocation is a safepoint, as is any call that says so.
 * Across one, objects may move, and a reference survives only in a root (see hrt/roots.h).
 */
#ifndef HRT_MUTATOR_H
#define HRT_MUTATOR_H

#include <decode/descriptor.h>
#include <decode/error.h>
#include <decode/header.h>
#include <hrt/locals.h>
#include <hrt/order.h>

#include <stddef.h>

HEAP_API_BEGIN

enum {
    HRT_MAX_MAKE_BYTES = 256
};

/* Its fields are public only so that the fast paths can be inlined, or emitted by a compiler. */
struct hrt_mutator {
    struct decode_mutator shared;
    uintptr_t barrier_mask; /* a store takes the slow path if the header has any of these bits */
    uintptr_t stop_requested;
    struct hrt_locals locals;
    uint64_t staging[HRT_MAX_MAKE_BYTES / 8]; /* holds a new object's fields during a collection */
};

/* Attaches the calling thread. NULL if there is no heap or memory, or it is attached already. */
struct hrt_mutator *hrt_attach(struct heap_error *error);

/* Detaches it, dropping its shadow stack and locals. A thread that exits is detached anyway. */
void hrt_detach(struct hrt_mutator *mutator);

/*
 * Bracket a call that may block, so that other threads can collect meanwhile. In between, the
 * thread may use no root and no object, except the raw fields of a pinned one. A safepoint.
 */
void hrt_step_aside(struct hrt_mutator *mutator);
void hrt_step_back(struct hrt_mutator *mutator);

void hrt_safepoint_slow(struct hrt_mutator *mutator);

/* For long loops that do not allocate. */
static inline void hrt_safepoint(struct hrt_mutator *mutator) {
    if (__builtin_expect(__atomic_load_n(&mutator->stop_requested, __ATOMIC_RELAXED) != 0, 0)) {
        hrt_safepoint_slow(mutator);
    }
}

HEAP_API_END

#endif
