/*
 * Cleaning up after dead objects of the heap. `external_bytes` is what an object holds outside the
 * heap: it brings collections forward, and the inspector charges it to the object. Adding is not a
 * safepoint, and fails only if memory has run out or the object is not in the heap.
 */
#ifndef HRT_FINALIZERS_H
#define HRT_FINALIZERS_H

#include <hrt/mutator.h>

HEAP_API_BEGIN

/* May do anything, and may keep the object. It needs a root across safepoints like any other. */
typedef void hrt_finalizer(struct hrt_mutator *mutator, void *object, void *data);

/* When the object is found dead, it is kept with all that it refers to, and the call is queued. */
bool hrt_finalizer_add(struct hrt_mutator *mutator, void *object, hrt_finalizer *function,
                       void *data, size_t external_bytes);

/* Runs the queued calls on this thread, in no particular order, and counts them. A safepoint. */
size_t hrt_finalizers_run(struct hrt_mutator *mutator);

/* May read the object's raw fields and free what they own, but must not use the heap. */
typedef void hrt_destructor(void *object, void *data);

/* The call is made by the collection that frees the object. `function` may be NULL. */
bool hrt_destructor_add(struct hrt_mutator *mutator, void *object, hrt_destructor *function,
                        void *data, size_t external_bytes);

HEAP_API_END

#endif
