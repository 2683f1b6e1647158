#include "backtrack.h"

#include "dominators.h"
#include "links.h"

/* Vertices go by their numbers in the dominator tree. */
struct backtracker {
    const struct search *search;
    const struct dominators *tree;
    struct map distances;      /* to the end of the path, plus 1 */
    VECTOR(uint32_t) queue;    /* by distance */
    VECTOR(struct edge) links; /* each of which brings the end one nearer */
    bool is_stuck;
};

static void backtracker_deinit(struct backtracker *backtracker) {
    map_deinit(&backtracker->distances);
    free(backtracker->queue.items);
    free(backtracker->links.items);
}

/* These two return false when out of memory. */
static bool reach(struct backtracker *backtracker, struct edge edge, uint64_t distance) {
    backtracker->is_stuck |= edge.from == JOINS_CROWDED;
    if (edge.from == 0 || edge.from == JOINS_CROWDED) {
        return true;
    }
    uint64_t *known = map_insert(&backtracker->distances, edge.from);
    if (known && *known == 0 && vector_push(&backtracker->queue, edge.from)) {
        *known = distance;
    }
    return known && *known != 0 && (*known != distance || vector_push(&backtracker->links, edge));
}

static bool reach_holders(struct backtracker *backtracker, uint32_t number, uint64_t distance) {
    struct edge_run run = joins_near(&backtracker->tree->joins, number);
    bool is_join = false;
    for (size_t i = 0; i < run.count; i++) {
        if (run.edges[i].to == number) {
            is_join = true;
            if (!reach(backtracker, run.edges[i], distance)) {
                return false;
            }
        }
    }
    return is_join ||
           reach(backtracker, (struct edge){backtracker->tree->above[number], number}, distance);
}

/* Of those from `first` on in the queue, the one that the earliest root holds; 0 if none is held.
 */
static uint32_t find_start(const struct backtracker *backtracker, size_t first) {
    uint32_t start = 0;
    uint64_t earliest = HEAP_NO_ROOT;
    for (size_t i = first; i < backtracker->queue.count; i++) {
        heap_id object = backtracker->tree->nodes[backtracker->queue.items[i]].vertex;
        if (!search_has_found(backtracker->search, object)) {
            continue;
        }
        struct origin origin = search_origin(backtracker->search, object);
        if (origin.holder == HEAP_NO_OBJECT && origin.root < earliest) {
            earliest = origin.root;
            start = backtracker->queue.items[i];
        }
    }
    return start;
}

/* Of two objects that one holder refers to, whether `left` is in the earlier field. */
static bool comes_first(const struct heap *heap, heap_id holder, heap_id left, heap_id right) {
    struct object_words words = links_words_of(heap, index_ref(&heap->index, holder));
    uint64_t slot = links_slot_of(words, heap_object_address(heap, right));
    words.count = slot < words.count ? slot : words.count;
    return links_slot_of(words, heap_object_address(heap, left)) != LINKS_NO_SLOT;
}

/* Links were found from the end up, so one pass back over them meets those of the path in order. */
static bool read_route(const struct backtracker *backtracker, uint32_t start, id_vector *route) {
    const struct dominator_node *nodes = backtracker->tree->nodes;
    uint32_t holder = start;
    uint32_t next = 0;
    if (!vector_push(route, nodes[start].vertex)) {
        return false;
    }
    for (size_t i = backtracker->links.count; i-- > 0;) {
        struct edge link = backtracker->links.items[i];
        if (link.from == next) {
            holder = next;
            next = 0;
        }
        if (link.from != holder || link.to == 0) {
            continue;
        }
        if (next == 0 && !vector_push(route, nodes[link.to].vertex)) {
            return false;
        }
        if (next == 0 || comes_first(backtracker->search->heap, nodes[holder].vertex,
                                     nodes[link.to].vertex, nodes[next].vertex)) {
            next = link.to;
            route->items[route->count - 1] = nodes[next].vertex;
        }
    }
    return true;
}

bool backtrack(const struct search *search, heap_id object, int64_t *allowance, id_vector *route,
               struct heap_error *error) {
    const struct dominators *tree = search->heap->attachments[ATTACHMENT_DOMINATORS].data;
    if (!tree || !tree->joins.bounds || !dominators_reach(tree, object)) {
        return true;
    }
    if (dominators_is_unrooted(tree, object)) {
        return vector_push(route, object) || heap_fail_memory(error);
    }
    CLEANUP(backtracker_deinit) struct backtracker backtracker = {.search = search, .tree = tree};
    uint64_t distance = 1;
    if (!reach(&backtracker, (struct edge){.from = tree->numbers[object]}, distance)) {
        return heap_fail_memory(error);
    }
    for (size_t next = 0; next < backtracker.queue.count && !backtracker.is_stuck;) {
        uint32_t start = find_start(&backtracker, next);
        if (start != 0) {
            return read_route(&backtracker, start, route) || heap_fail_memory(error);
        }
        distance++;
        for (size_t end = backtracker.queue.count; next < end; next++) {
            if (*allowance == 0) {
                return true;
            }
            --*allowance;
            if (!reach_holders(&backtracker, backtracker.queue.items[next], distance)) {
                return heap_fail_memory(error);
            }
        }
    }
    return true;
}
