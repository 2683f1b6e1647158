/* The large-object space: whole pages that never move. All need the lock. */
#ifndef HRT_INTERNAL_LARGE_H
#define HRT_INTERNAL_LARGE_H

#include "heap/heap.h"

/* Zeroed pages, charged to the allowance; NULL if the heap is at its limit. */
void *hrt_large_take(size_t bytes);

/* Records what hrt_large_take gave, once it has a header. */
void hrt_large_publish(void *object, size_t bytes);

/* Frees the objects that have no start bit. A major collection's old bits are cleared too. */
void hrt_large_sweep(bool major);

/* Gives back idle pages until the heap has no more than `goal` resident bytes, if it can. */
void hrt_large_release(size_t goal);

void hrt_large_free(void);

#endif
