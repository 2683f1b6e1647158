/* The dominator tree, with retained sizes. */
#ifndef ANALYSIS_DOMINATORS_H
#define ANALYSIS_DOMINATORS_H

#include "joins.h"
#include "labels.h"
#include "objects.h"

enum {
    DOMINATORS_GROUPINGS = HEAP_GROUP_SITE + 1
};

struct dominator_node {
    heap_id vertex; /* an object, or past those a buffer; HEAP_NO_OBJECT for number 0 */
    uint32_t retained_low;
};

/* Whatever is reachable has a number, higher than its dominator's. Number 0 is the top. */
struct dominators {
    uint32_t *numbers; /* by vertex; 0 for garbage */
    uint32_t number_count;
    uint32_t first_unrooted; /* from here on, static objects that no root leads to */

    /* By number. */
    struct dominator_node *nodes;
    uint32_t *above;
    uint32_t *retained_high; /* NULL for a small heap, and otherwise mostly untouched pages */

    uint32_t first_buffer; /* among the vertices */
    struct joins joins;
    struct map chain_lengths; /* of long chains, by their first cell */
    struct labels labels[DOMINATORS_GROUPINGS];
};

/* Computed once, and kept with the heap. NULL on failure. */
struct dominators *dominators_of(struct heap *heap, struct heap_error *error);

/* As objects_next, passing over garbage. */
bool dominators_next_reachable(const struct dominators *tree, struct index_cursor *cursor,
                               struct object_batch *batch);

static inline uint64_t dominators_retained_at(const struct dominators *tree, uint32_t number) {
    uint64_t high = tree->retained_high ? tree->retained_high[number] : 0;
    return high << 32 | tree->nodes[number].retained_low;
}

static inline bool dominators_is_object(const struct dominators *tree, uint32_t number) {
    return tree->nodes[number].vertex < tree->first_buffer;
}

static inline bool dominators_reach(const struct dominators *tree, heap_id object) {
    return tree->numbers[object] != 0;
}

/* Such an object holds nothing, since no collector would scan it. */
static inline bool dominators_is_unrooted(const struct dominators *tree, heap_id object) {
    return tree->numbers[object] >= tree->first_unrooted;
}

/* These two take a reachable object. */
static inline heap_id dominators_parent(const struct dominators *tree, heap_id object) {
    return tree->nodes[tree->above[tree->numbers[object]]].vertex;
}

static inline uint64_t dominators_retained(const struct dominators *tree, heap_id object) {
    return dominators_retained_at(tree, tree->numbers[object]);
}

#endif
