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

/* A group is 64 granules. */
struct sharing_page {
    uint64_t seen[SHARING_GROUPS];
    uint64_t shared[SHARING_GROUPS];
    size_t first_rank[SHARING_GROUPS];
    struct sharing_page *next;
    uintptr_t last_byte;
};

enum sharing_scope {
    SHARING_EVERYWHERE,
    SHARING_AMONG_LOCALS, /* references to the heap are not followed */
};

struct sharing {
    enum sharing_scope scope;
    size_t count; /* of shared objects */
    struct sharing_page *recent;
    struct sharing_page first; /* which is all that most small values need */
    struct address_map others; /* by last byte */
};

/* Starts out with the page of `root`, which may be NULL. */
void hrt_sharing_init(struct sharing *sharing, const void *root, enum sharing_scope scope);
void hrt_sharing_release(struct sharing *sharing);

/* `pending` is scratch space, left empty. False when out of memory. */
bool hrt_sharing_find(struct sharing *sharing, const void *root, struct word_stack *pending);

/* For an object of the value: whether it is shared, and if so its own number below `count`. */
bool hrt_sharing_rank(struct sharing *sharing, const void *object, size_t *rank);

#endif
