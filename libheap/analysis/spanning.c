#include "spanning.h"

#include "objects.h"

#include <support/bits.h>

enum {
    FETCH_MARGIN = 32, /* bytes by which a group may misplace a vertex's edges */
    SLICE = 32,        /* edges taken from one vertex at a time */
};

/* An edge yet to be followed. With GRAPH_FLAG in `depth`, the rest of a vertex's edges. */
struct pending {
    uint32_t to; /* or a place in a lane */
    uint32_t from;
    uint32_t depth; /* of `from` */
};

/* Kept in locals by the search, where no store can alias it. */
struct walker {
    uint32_t *heads;
    struct graph_group *groups;
    const uint32_t *lanes[CHUNK_LANES];
    uint64_t *shape;
    struct edge *next_other;
    struct pending *top;
    uint32_t count;
};

static inline uint32_t visit(struct walker *walker, uint32_t vertex, uint32_t depth) {
    uint32_t number = walker->count++;
    walker->heads[vertex] = number;
    graph_set_state(walker->groups, vertex, VERTEX_VISITED);
    bits_set(walker->shape, 2 * (uint64_t)number - depth);
    return number;
}

static inline const uint32_t *edges_at(const struct walker *walker, uint32_t place) {
    return walker->lanes[place / GRAPH_FLAG] + place % GRAPH_FLAG;
}

/* Always inlined, or gcc takes it for a function with no effect and drops the call. */
__attribute__((always_inline)) static inline void fetch_vertex(const struct walker *walker,
                                                               uint32_t vertex) {
    const struct graph_group *group = &walker->groups[vertex / GRAPH_GROUP_SPAN];
    const uint32_t *likely = edges_at(walker, group->place) + (uint64_t)group->edge_count *
                                                                  (vertex % GRAPH_GROUP_SPAN) /
                                                                  GRAPH_GROUP_SPAN;
    __builtin_prefetch(&walker->heads[vertex]);
    __builtin_prefetch((const void *)((uintptr_t)likely - FETCH_MARGIN));
    __builtin_prefetch((const void *)((uintptr_t)likely + FETCH_MARGIN));
}

/* Whatever needs no descent is settled now, which keeps the stack short. */
static inline void take_edge(struct walker *walker, struct pending edge) {
    enum vertex_state state = graph_state(walker->groups, edge.to);
    if (state == VERTEX_VISITED) {
        *walker->next_other++ = (struct edge){edge.from, edge.to};
    } else if (state == VERTEX_LEAF) {
        visit(walker, edge.to, edge.depth + 1);
    } else {
        fetch_vertex(walker, edge.to);
        *walker->top++ = edge;
    }
}

static inline void take_slice(struct walker *walker, uint32_t place, uint32_t from,
                              uint32_t depth) {
    const uint32_t *targets = edges_at(walker, place);
    /* The branches in take_edge would keep these misses from overlapping. */
    for (uint32_t i = 0; i < SLICE; i++) {
        __builtin_prefetch(&walker->groups[targets[i] % GRAPH_FLAG / GRAPH_GROUP_SPAN]);
        if (targets[i] & GRAPH_FLAG) {
            break;
        }
    }
    for (uint32_t i = 0; i < SLICE; i++) {
        take_edge(walker, (struct pending){targets[i] % GRAPH_FLAG, from, depth});
        if (targets[i] & GRAPH_FLAG) {
            return;
        }
    }
    /* The rest goes under this slice's edges, whose order does not matter. */
    struct pending *first = walker->top;
    while (first[-1].from == from && !(first[-1].depth & GRAPH_FLAG)) {
        first--;
    }
    *walker->top++ = *first;
    *first = (struct pending){place + SLICE, from, depth | GRAPH_FLAG};
}

static inline void follow(struct walker *walker, struct pending edge) {
    if (edge.depth & GRAPH_FLAG) {
        take_slice(walker, edge.to, edge.from, edge.depth % GRAPH_FLAG);
        return;
    }
    enum vertex_state state = graph_state(walker->groups, edge.to);
    if (state == VERTEX_VISITED) {
        *walker->next_other++ = (struct edge){edge.from, edge.to};
        return;
    }
    uint32_t head = walker->heads[edge.to];
    uint32_t depth = edge.depth + 1;
    uint32_t number = visit(walker, edge.to, depth);
    if (state == VERTEX_ONE_EDGE) {
        take_edge(walker, (struct pending){head, number, depth});
    } else {
        take_slice(walker, head, number, depth);
    }
}

/* The bottom entry is never followed: it only ends take_slice's look at those under the top. */
typedef VECTOR(struct pending) pending_stack;

static bool drain(struct walker *shared, pending_stack *stack, struct pace *pace,
                  struct heap_error *error) {
    while (stack->count > 1) {
        if (!vector_reserve(stack, PACE_STRIDE / SLICE)) {
            return heap_fail_memory(error);
        }
        struct walker walker = *shared;
        walker.top = stack->items + stack->count;
        const struct pending *bottom = stack->items + 1;
        const struct pending *limit = stack->items + stack->capacity - SLICE - 1;
        for (unsigned i = 0; i < PACE_STRIDE && walker.top > bottom && walker.top < limit; i++) {
            walker.top--;
            follow(&walker, *walker.top);
        }
        *shared = walker;
        stack->count = (size_t)(walker.top - stack->items);
        if (!pace_advance(pace, walker.count - pace->done, error)) {
            return false;
        }
    }
    return true;
}

static bool search_from_roots(struct walker *walker, const struct heap *heap,
                              struct heap_error *error) {
    struct pace pace = pace_start(heap, "ordering objects", heap->index.object_count);
    AUTO_FREE pending_stack stack = {0};
    if (!vector_push(&stack, (struct pending){.depth = GRAPH_FLAG}) || !vector_reserve(&stack, 1)) {
        return heap_fail_memory(error);
    }
    for (size_t i = 0; i < heap->roots.count; i++) {
        heap_id object = heap_referent(heap, heap->roots.items[i].target);
        if (object == HEAP_NO_OBJECT) {
            continue;
        }
        walker->top = stack.items + stack.count;
        take_edge(walker, (struct pending){.to = object});
        stack.count = (size_t)(walker->top - stack.items);
        if (!drain(walker, &stack, &pace, error)) {
            return false;
        }
    }
    return true;
}

/* Nothing would free a static object, so nothing but number 0 may dominate it. */
static void add_static_data(struct walker *walker, const struct heap *heap) {
    for (size_t i = 0; i < heap->index.areas.count; i++) {
        struct id_range immortal = objects_immortal_in(heap, &heap->index.areas.items[i]);
        for (heap_id object = immortal.first; object < immortal.end; object++) {
            if (graph_state(walker->groups, object) == VERTEX_VISITED) {
                *walker->next_other++ = (struct edge){0, object};
            } else {
                visit(walker, object, 1);
            }
        }
    }
}

bool spanning_search(struct spanning *spanning, struct graph *graph, const struct heap *heap,
                     struct heap_error *error) {
    size_t most_others =
        graph->lanes[0].edge_count + graph->lanes[1].edge_count + heap->roots.count;
    for (size_t i = 0; i < heap->space_count; i++) {
        most_others += heap->immortal_spaces >> i & 1 ? heap->spaces[i].all.objects : 0;
    }
    *spanning = (struct spanning){
        .shape = bits_allocate(2 * (uint64_t)graph->vertex_count),
        .others = pages_allocate(most_others, sizeof *spanning->others),
    };
    if (!spanning->shape || !spanning->others) {
        return heap_fail_memory(error);
    }
    struct walker walker = {
        .heads = graph->heads,
        .groups = graph->groups,
        .lanes = {graph->lanes[0].targets, graph->lanes[1].targets},
        .shape = spanning->shape,
        .next_other = spanning->others,
        .count = 1,
    };
    if (!search_from_roots(&walker, heap, error)) {
        return false;
    }
    spanning->first_unrooted = walker.count;
    add_static_data(&walker, heap);
    spanning->count = walker.count;
    spanning->other_count = (size_t)(walker.next_other - spanning->others);
    return true;
}

void spanning_deinit(struct spanning *spanning) {
    pages_free(TAKE(spanning->shape));
    pages_free(TAKE(spanning->others));
}
