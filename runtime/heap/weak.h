/* Weak references and ephemerons, within a collection. */
#ifndef HRT_INTERNAL_WEAK_H
#define HRT_INTERNAL_WEAK_H

#include "heap/heap.h"

/* How many ephemerons wait for a key that has not been reached. */
extern HRT_HIDDEN size_t hrt_weak_waiter_count;

static inline bool hrt_weak_has_waiters(void) {
    return hrt_weak_waiter_count > 0;
}

/* Notes a weak object that has been marked, and returns how many fields the marker is to skip. */
size_t hrt_weak_discover(void *object);

/* Tells the ephemerons that wait for `key`, by its address before any move, that it is alive. */
void hrt_weak_wake(const void *key);

/* Drains the marker until no ephemeron adds to it, and clears the fields of the dead. */
void hrt_weak_resolve(void);

#endif
