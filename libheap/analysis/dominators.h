/* The dominator tree, with retained sizes. */
#ifndef ANALYSIS_DOMINATORS_H
#define ANALYSIS_DOMINATORS_H

#include "objects.h"

struct dominator_node {
    uint32_t above; /* 2 + its dominator, so 1 at the top of the tree; 0 for garbage */
    uint32_t retained_low;
};

struct dominators {
    struct dominator_node *nodes;
    uint32_t *retained_high; /* NULL below 4 GiB, and otherwise mostly untouched pages */
    heap_id *order;          /* the reachable objects, each after its dominator */
    uint32_t count;
    uint64_t total_bytes;
    uint64_t *unrooted;        /* bits: static objects that no root leads to, which hold nothing */
    struct map external_bytes; /* of buffers, by their dominator or HEAP_NO_OBJECT */
    struct map chain_lengths;  /* of long chains, by their first cell */

    /* From dominators_arrange, after which each subtree lies together in `order`. */
    uint32_t *subtree_counts;
    uint32_t *places; /* in `order` */
};

/* Computed once, and kept with the heap. NULL on failure. */
struct dominators *dominators_of(struct heap *heap, struct heap_error *error);
struct dominators *dominators_arrange(struct heap *heap, struct heap_error *error);

static inline bool dominators_reach(const struct dominators *tree, heap_id object) {
    return tree->nodes[object].above != 0;
}

/* HEAP_NO_OBJECT at the top; for garbage, neither that nor an object. */
static inline heap_id dominators_parent(const struct dominators *tree, heap_id object) {
    return tree->nodes[object].above - 2;
}

/* Of a reachable object. */
static inline uint64_t dominators_retained(const struct dominators *tree, heap_id object) {
    uint64_t high = tree->retained_high ? tree->retained_high[object] : 0;
    return high << 32 | tree->nodes[object].retained_low;
}

/* The buffers directly under an object in the tree. */
static inline uint64_t dominators_external(const struct dominators *tree, heap_id object) {
    const uint64_t *bytes =
        tree->external_bytes.count ? map_find(&tree->external_bytes, object) : 0;
    return bytes ? *bytes : 0;
}

#endif
