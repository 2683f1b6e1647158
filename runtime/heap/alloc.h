/* The slow paths of allocation. */
#ifndef HRT_INTERNAL_ALLOC_H
#define HRT_INTERNAL_ALLOC_H

#include "heap/threads.h"

/* hrt_alloc_array, for a function that allocates on behalf of the return address `site`. */
void *hrt_alloc_from_site(struct hrt_mutator *mutator, const struct hrt_type *type, size_t length,
                          const void *site);

/* Lets the inline path use the rest of the open run, unless something forbids it. */
void hrt_alloc_restore_limit(struct hrt_thread *thread);

/* Takes a stopped thread's runs away. */
void hrt_alloc_reset(struct hrt_thread *thread);

#endif
