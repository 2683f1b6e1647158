/*
 * Which objects of a value are reached more than once. Objects lie close together, so two bits for
 * each granule of the pages touched are far smaller and quicker than a table of addresses.
 */
#ifndef VALUES_SHARING_H
#define VALUES_SHARING_H

#include "address_map.h"
#include "word_stack.h"

#include <decode/header.h>

enum {
    SHARING_PAGE_BYTES = 4096,
    SHARING_GROUPS = SHARING_PAGE_BYTES / DECODE_GRANULE / 64,
};

/* 64 granules. */
struct sharing_group {
    uint64_t seen;
    uint64_t shared;
    size_t first_rank;
};

struct sharing_page {
    struct sharing_page *next;
    struct sharing_group groups[SHARING_GROUPS];
};

/* A zeroed one is empty. */
struct sharing {
    size_t count; /* of shared objects */
    struct address_map pages_by_end;
    struct sharing_page *pages;
    uintptr_t recent_end;
    struct sharing_page *recent;
};

/* `root` may be NULL. `pending` is scratch space, left empty. False when out of memory. */
bool hrt_sharing_find(struct sharing *sharing, const void *root, struct word_stack *pending);
void hrt_sharing_release(struct sharing *sharing);

/* For an object of the value: whether it is shared, and if so its own number below `count`. */
bool hrt_sharing_rank(struct sharing *sharing, const void *object, size_t *rank);

#endif
