/* Address space, and the layout of the heap's reservation. */
#ifndef HRT_INTERNAL_MEMORY_H
#define HRT_INTERNAL_MEMORY_H

#include "heap/heap.h"

/* The heap gets memory in steps of this size, which is that of a huge page. */
enum {
    HRT_COMMIT_BYTES = 2 * HRT_MIB
};

/* The table of runs has address space for every possible hole, and so many more. */
enum {
    HRT_SPARE_RUNS = 4096
};

size_t hrt_page_bytes(void);

/* Address space that is inaccessible, and left out of cores, until it is committed. Or NULL. */
void *hrt_memory_reserve(size_t bytes);
void hrt_memory_free(void *start, size_t bytes);

/* Commits the pages that the range touches. */
bool hrt_memory_commit(void *start, size_t bytes);

/* The parts of the reservation that an inspector has no use for. */
struct hrt_scratch {
    void **mark_stack; /* has room for every object that the committed spaces can hold */
    uint8_t *large_pages;
};

extern struct hrt_scratch hrt_scratch;

/* Reserves spaces for a heap of up to `max_bytes`, and enters them in the descriptor. */
bool hrt_spaces_reserve(size_t max_bytes);
void hrt_spaces_free(void);

/* Commits more of a space, at `offset` from the base, and its share of the side tables. */
bool hrt_spaces_commit(size_t offset, size_t bytes);

/* Gives back the memory of an empty range, and of its share of the side tables. */
void hrt_spaces_release(const void *start, size_t bytes);

/* Gives back what a wide graph made the mark stack touch. */
void hrt_spaces_trim_mark_stack(void);

#endif
