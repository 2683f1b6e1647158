#include "chains.h"

#include "links.h"
#include "pace.h"

#include <support/bits.h>

enum {
    SHORTEST_CHAIN = 8,
    MOST_HOPS = 3,     /* from one cell to the next */
    RIVAL_DIVISOR = 4, /* a like sibling that retains a quarter as much makes it a tree */
    WORTH_REMEMBERING = 256,
    NEARBY_NUMBERS = 32,
};

struct member {
    heap_id id;
    struct object_ref ref;
    const char *type;
};

struct follower {
    struct heap *heap;
    const struct dominators *tree;
    const char *type; /* of the cells */
    /* The way from one cell to the next, which the first link sets for all. */
    size_t hop_count;
    uint64_t slots[MOST_HOPS];
    bool out_of_memory;
    struct scan_batch batch;
};

/* The objects that a member both refers to and dominates. None if it is too wide for a cell. */
struct offspring {
    size_t count;
    heap_id ids[SCAN_OBJECTS];
    struct object_ref refs[SCAN_OBJECTS];
    const char *types[SCAN_OBJECTS];
};

static void find_offspring(struct follower *follower, heap_id parent, struct object_ref ref,
                           struct offspring *out) {
    struct heap *heap = follower->heap;
    struct scan_batch *batch = &follower->batch;
    batch->objects[0] = ref;
    batch->count = 1;
    batch->next = 0;
    batch->resume = 0;
    heap->backend->scan(heap, batch);
    out->count = 0;
    for (size_t i = 0; batch->target_count <= SCAN_OBJECTS && i < batch->target_count; i++) {
        const struct extent *extent;
        uint64_t position = heap_locate(heap, &batch->targets[i], &extent);
        if (position == INDEX_NOWHERE) {
            continue;
        }
        out->ids[out->count] = index_rank(&heap->index, position);
        out->refs[out->count] = index_ref_in(extent, batch->targets[i]);
        out->count += dominators_parent(follower->tree, out->ids[out->count]) == parent;
    }
    if (!heap->backend->name_types(heap, out->refs, out->count, out->types)) {
        follower->out_of_memory = true;
        out->count = 0;
    }
}

/* A cell if there is one, and of those the one that retains most. */
static size_t choose_heir(const struct follower *follower, const struct offspring *offspring) {
    size_t best = 0;
    for (size_t i = 1; i < offspring->count; i++) {
        int by_type = COMPARE(offspring->types[i] == follower->type,
                              offspring->types[best] == follower->type);
        if (by_type > 0 ||
            (by_type == 0 && dominators_retained(follower->tree, offspring->ids[i]) >
                                 dominators_retained(follower->tree, offspring->ids[best]))) {
            best = i;
        }
    }
    return best;
}

static bool leads_to_cell(struct follower *follower, heap_id object, struct object_ref ref) {
    struct offspring offspring;
    find_offspring(follower, object, ref, &offspring);
    return offspring.count > 0 &&
           offspring.types[choose_heir(follower, &offspring)] == follower->type;
}

/* An element that merely has the type of the cells, as a pair in a list may, is no rival. */
static bool has_rival(struct follower *follower, const struct offspring *offspring, size_t heir) {
    uint64_t least = dominators_retained(follower->tree, offspring->ids[heir]) / RIVAL_DIVISOR;
    for (size_t i = 0; i < offspring->count; i++) {
        if (offspring->ids[i] != offspring->ids[heir] &&
            offspring->types[i] == offspring->types[heir] &&
            dominators_retained(follower->tree, offspring->ids[i]) >= least &&
            (offspring->types[i] != follower->type ||
             leads_to_cell(follower, offspring->ids[i], offspring->refs[i]))) {
            return true;
        }
    }
    return false;
}

static bool refers_through(const struct heap *heap, struct object_ref holder, uint64_t slot,
                           heap_addr target) {
    struct object_words words = links_words_of(heap, holder);
    return slot < words.count &&
           links_word_may_refer(links_word_at(words, slot), target, words.machine.word_size);
}

/* The place among the offspring at which the chain goes on; past them if there is none. */
static size_t take_hop(struct follower *follower, const struct member *cell, size_t hop,
                       const struct offspring *offspring) {
    if (follower->hop_count == 0 || follower->slots[hop] == LINKS_NO_SLOT) {
        size_t heir = choose_heir(follower, offspring);
        if (follower->hop_count == 0 && offspring->count > 0) {
            follower->slots[hop] = links_slot_of(links_words_of(follower->heap, cell->ref),
                                                 offspring->refs[heir].address);
        }
        return heir;
    }
    size_t heir = 0;
    while (heir < offspring->count &&
           !refers_through(follower->heap, cell->ref, follower->slots[hop],
                           offspring->refs[heir].address)) {
        heir++;
    }
    return heir;
}

/* Moves on to the next cell, storing each object on the way. Returns how many; 0 at the end. */
static size_t advance(struct follower *follower, struct member *cell, bool may_be_tree,
                      heap_id hops[MOST_HOPS]) {
    size_t most = follower->hop_count > 0 ? follower->hop_count : MOST_HOPS;
    for (size_t hop = 0; hop < most; hop++) {
        struct offspring offspring;
        find_offspring(follower, cell->id, cell->ref, &offspring);
        size_t heir = take_hop(follower, cell, hop, &offspring);
        if (heir >= offspring.count || (may_be_tree && has_rival(follower, &offspring, heir))) {
            return 0;
        }
        *cell = (struct member){offspring.ids[heir], offspring.refs[heir], offspring.types[heir]};
        hops[hop] = cell->id;
        if (cell->type == follower->type) {
            follower->hop_count = follower->hop_count > 0 ? follower->hop_count : hop + 1;
            return hop + 1;
        }
    }
    return 0;
}

/* The child of `number` that leaves too little for a rival, if it is nearby; otherwise 0. */
static uint32_t sole_heir(const struct dominators *tree, uint32_t number) {
    uint64_t retained = dominators_retained_at(tree, number);
    uint64_t least = retained - retained / (RIVAL_DIVISOR + 2);
    for (uint32_t child = number + 1; child < tree->number_count && child - number < NEARBY_NUMBERS;
         child++) {
        if (tree->above[child] == number && dominators_retained_at(tree, child) > least) {
            return child;
        }
    }
    return 0;
}

/* Along most of a long list, sizes alone find the cells, and their types can be asked in bulk. */
static size_t advance_in_bulk(struct follower *follower, struct member *cell, heap_id *cells) {
    struct heap *heap = follower->heap;
    const struct dominators *tree = follower->tree;
    struct object_ref refs[SCAN_OBJECTS];
    const char *types[SCAN_OBJECTS];
    size_t count = 0;
    for (uint32_t number = sole_heir(tree, tree->numbers[cell->id]);
         number != 0 && count < SCAN_OBJECTS && dominators_is_object(tree, number);
         number = sole_heir(tree, number)) {
        cells[count++] = tree->nodes[number].vertex;
    }
    index_refs(&heap->index, cells, count, refs);
    if (!heap->backend->name_types(heap, refs, count, types)) {
        follower->out_of_memory = true;
        return 0;
    }
    size_t alike = 0;
    for (; alike < count && types[alike] == follower->type &&
           refers_through(heap, cell->ref, follower->slots[0], refs[alike].address);
         alike++) {
        *cell = (struct member){cells[alike], refs[alike], types[alike]};
    }
    return alike;
}

static bool count_cells(struct follower *follower, struct member cell, uint64_t most,
                        uint64_t *folded, uint64_t *cells, struct heap_error *error) {
    struct pace pace = pace_start(follower->heap, "following a chain", 0);
    for (*cells = 1; *cells < most;) {
        heap_id passed[SCAN_OBJECTS];
        bool is_certain = *cells >= SHORTEST_CHAIN;
        bool is_direct = follower->hop_count == 1 && follower->slots[0] != LINKS_NO_SLOT;
        size_t count = is_certain && is_direct ? advance_in_bulk(follower, &cell, passed) : 0;
        *cells += count;
        if (count == 0) {
            count = advance(follower, &cell, !is_certain, passed);
            if (count == 0) {
                break;
            }
            ++*cells;
        }
        for (size_t i = 0; folded && i < count; i++) {
            bits_set(folded, follower->tree->numbers[passed[i]]);
        }
        if (!pace_advance(&pace, count, error)) {
            return false;
        }
    }
    return !follower->out_of_memory || heap_fail_memory(error);
}

bool chains_follow(struct heap *heap, struct dominators *tree, heap_id head, uint64_t *folded,
                   uint64_t *cells, struct heap_error *error) {
    const uint64_t *known = folded ? NULL : map_find(&tree->chain_lengths, head);
    *cells = known ? *known : 1;
    if (known || !dominators_reach(tree, head)) {
        return true;
    }
    struct member first = {.id = head, .ref = index_ref(&heap->index, head)};
    struct follower follower = {
        .heap = heap,
        .tree = tree,
        .type = objects_type_of(heap, first.ref),
    };
    if (!follower.type) {
        return heap_fail_memory(error);
    }
    if (!count_cells(&follower, first, SHORTEST_CHAIN, NULL, cells, error)) {
        return false;
    }
    if (*cells < SHORTEST_CHAIN) {
        *cells = 1;
        return true;
    }
    if (!count_cells(&follower, first, UINT64_MAX, folded, cells, error)) {
        return false;
    }
    uint64_t *memory = *cells >= WORTH_REMEMBERING ? map_insert(&tree->chain_lengths, head) : NULL;
    if (memory) {
        *memory = *cells;
    }
    return true;
}

bool heap_chain_length(struct heap *heap, heap_id object, uint64_t *cells,
                       struct heap_error *error) {
    struct dominators *tree = dominators_of(heap, error);
    return tree && chains_follow(heap, tree, object, NULL, cells, error);
}
