#include "dominators.h"

#include "bits.h"
#include "budget.h"
#include "immediate.h"
#include "links.h"

enum {
    LOOKAHEAD = 24,
    BYTES_PER_OBJECT = 20, /* at the peak, with a usual number of references */
};

static void release_tree(void *data) {
    struct dominators *tree = data;
    pages_free(tree->nodes);
    pages_free(tree->retained_high);
    pages_free(tree->order);
    pages_free(tree->unrooted);
    map_deinit(&tree->external_bytes);
    map_deinit(&tree->chain_lengths);
    pages_free(tree->subtree_counts);
    pages_free(tree->places);
    free(tree);
}

struct work {
    struct heap *heap;
    struct dominators *tree;
    struct buffers buffers;
    struct graph graph;
    struct spanning spanning;
    uint32_t *immediate;
};

static void work_deinit(struct work *work) {
    buffers_deinit(&work->buffers);
    graph_deinit(&work->graph);
    spanning_deinit(&work->spanning);
    pages_free(work->immediate);
}

static bool order_chunk(void *context, struct chunk chunk, struct heap_error *error) {
    (void)error;
    const struct work *work = context;
    const struct graph graph = work->graph;
    heap_id *order = work->tree->order;
    for (heap_id vertex = (heap_id)chunk.first; vertex < chunk.end; vertex++) {
        if (graph_state(graph.states, vertex) == VERTEX_VISITED) {
            order[graph.heads[vertex]] = vertex;
        }
    }
    return true;
}

/* Until drop_buffers, the order is by number. */
static bool find_order(struct work *work, struct heap_error *error) {
    struct dominators *tree = work->tree;
    tree->order = pages_allocate(work->spanning.count, sizeof *tree->order);
    tree->unrooted = bits_allocate(work->graph.vertex_count);
    if (!tree->order || !tree->unrooted) {
        return heap_fail_memory(error);
    }
    if (!chunks_run(pace_start(work->heap, "ordering objects", work->graph.vertex_count),
                    order_chunk, work, error)) {
        return false;
    }
    tree->order[0] = HEAP_NO_OBJECT;
    for (uint32_t i = work->spanning.first_unrooted; i < work->spanning.count; i++) {
        bits_set(tree->unrooted, tree->order[i]);
    }
    graph_deinit(&work->graph);
    return true;
}

static inline void add_retained(const struct dominators *tree, heap_id vertex, uint64_t bytes) {
    bytes += tree->nodes[vertex].retained_low;
    tree->nodes[vertex].retained_low = (uint32_t)bytes;
    if (bytes >> 32 != 0 && tree->retained_high) {
        tree->retained_high[vertex] += (uint32_t)(bytes >> 32);
    }
}

static bool measure_chunk(void *context, struct chunk chunk, struct heap_error *error) {
    (void)error;
    const struct work *work = context;
    const struct dominators tree = *work->tree;
    struct index_cursor cursor =
        index_cursor(&work->heap->index, (heap_id)chunk.first, (heap_id)chunk.end, false);
    struct object_batch batch;
    while (objects_load_next(work->heap, &cursor, &batch)) {
        for (size_t i = 0; i < batch.count; i++) {
            tree.nodes[batch.ids[i]] = (struct dominator_node){0};
            add_retained(&tree, batch.ids[i], batch.bytes[i]);
        }
    }
    return true;
}

static bool may_pass_32_bits(const struct work *work) {
    uint64_t total = work->heap->index.word_count * 64 << work->heap->index.word_shift;
    for (size_t i = 0; total >> 31 == 0 && i < work->buffers.bytes.count; i++) {
        total += work->buffers.bytes.items[i];
    }
    return total >> 31 != 0;
}

static bool measure_vertices(struct work *work, struct heap_error *error) {
    struct dominators *tree = work->tree;
    uint32_t object_count = work->heap->index.object_count;
    size_t vertex_count = work->graph.vertex_count;
    bool is_wide = may_pass_32_bits(work);
    tree->nodes = pages_allocate(vertex_count, sizeof *tree->nodes);
    tree->retained_high = is_wide ? pages_allocate(vertex_count, sizeof(uint32_t)) : NULL;
    if (!tree->nodes || (is_wide && !tree->retained_high)) {
        return heap_fail_memory(error);
    }
    for (uint32_t i = 0; i < work->buffers.bytes.count; i++) {
        add_retained(tree, object_count + i, work->buffers.bytes.items[i]);
    }
    return chunks_run(pace_start(work->heap, "measuring objects", object_count), measure_chunk,
                      work, error);
}

static bool add_up(struct work *work, struct heap_error *error) {
    struct dominators tree = *work->tree;
    const uint32_t *immediate = work->immediate;
    struct pace pace = pace_start(work->heap, "adding up sizes", work->spanning.count);
    uint64_t total = 0;
    for (uint32_t number = work->spanning.count - 1; number > 0; number--) {
        if (number > LOOKAHEAD) {
            __builtin_prefetch(&tree.nodes[tree.order[number - LOOKAHEAD]]);
        }
        heap_id vertex = tree.order[number];
        heap_id dominator = tree.order[immediate[number]];
        uint64_t bytes = dominators_retained(&tree, vertex);
        tree.nodes[vertex].above = dominator + 2;
        if (dominator == HEAP_NO_OBJECT) {
            total += bytes;
        } else {
            add_retained(&tree, dominator, bytes);
        }
        if (number % PACE_STRIDE == 0 && !pace_advance(&pace, PACE_STRIDE, error)) {
            return false;
        }
    }
    work->tree->total_bytes = total;
    return true;
}

/* Takes number 0 out of the order too. */
static bool drop_buffers(struct work *work, struct heap_error *error) {
    struct dominators *tree = work->tree;
    uint32_t object_count = work->heap->index.object_count;
    uint32_t count = 0;
    for (uint32_t number = 1; number < work->spanning.count; number++) {
        tree->order[count] = tree->order[number];
        count += tree->order[count] < object_count;
    }
    tree->count = count;
    for (heap_id buffer = object_count; buffer < work->graph.vertex_count; buffer++) {
        if (dominators_reach(tree, buffer)) {
            uint64_t *bytes = map_insert(&tree->external_bytes, dominators_parent(tree, buffer));
            if (!bytes) {
                return heap_fail_memory(error);
            }
            *bytes += dominators_retained(tree, buffer);
        }
    }
    return true;
}

static bool compute(struct heap *heap, struct dominators *tree, struct heap_error *error) {
    CLEANUP(work_deinit) struct work work = {.heap = heap, .tree = tree};
    if (!links_settle_ephemerons(heap, error) || !buffers_init(&work.buffers, heap, error)) {
        return false;
    }
    uint64_t vertex_count = heap->index.object_count + (uint64_t)work.buffers.bytes.count;
    if (vertex_count > GRAPH_MAX_VERTICES) {
        return heap_fail(error, HEAP_ERROR_UNSUPPORTED,
                         "the heap has %llu objects, and retained sizes allow for %u",
                         (unsigned long long)vertex_count, GRAPH_MAX_VERTICES);
    }
    if (!graph_build(&work.graph, heap, &work.buffers, error) ||
        !spanning_search(&work.spanning, &work.graph, heap, error)) {
        return false;
    }
    graph_drop_edges(&work.graph);
    work.immediate = immediate_dominators(&work.spanning, work.graph.heads, heap, error);
    return work.immediate && find_order(&work, error) && measure_vertices(&work, error) &&
           add_up(&work, error) && drop_buffers(&work, error);
}

struct dominators *dominators_of(struct heap *heap, struct heap_error *error) {
    struct attachment *attachment = &heap->attachments[ATTACHMENT_DOMINATORS];
    if (attachment->data) {
        return attachment->data;
    }
    uint64_t needed = (uint64_t)heap->index.object_count * BYTES_PER_OBJECT;
    if (!budget_allows(heap, needed, error)) {
        return NULL;
    }
    struct dominators *tree = calloc(1, sizeof *tree);
    if (!tree) {
        heap_fail_memory(error);
        return NULL;
    }
    if (!compute(heap, tree, error)) {
        release_tree(tree);
        budget_explain(heap, needed, error);
        return NULL;
    }
    *attachment = (struct attachment){.data = tree, .release = release_tree};
    return tree;
}

struct dominators *dominators_arrange(struct heap *heap, struct heap_error *error) {
    struct dominators *tree = dominators_of(heap, error);
    if (!tree || tree->places) {
        return tree;
    }
    AUTO_PAGES uint32_t *counts = pages_allocate(heap->index.object_count, sizeof *counts);
    AUTO_PAGES uint32_t *places = pages_allocate(heap->index.object_count, sizeof *places);
    AUTO_PAGES heap_id *order = pages_allocate(tree->count, sizeof *order);
    if (!counts || !places || !order) {
        heap_fail_memory(error);
        return NULL;
    }
    /* Going up, each subtree takes the next free stretch under its parent, as an offset. */
    struct pace pace = pace_start(heap, "arranging the dominator tree", 2 * (uint64_t)tree->count);
    uint32_t top_count = 0;
    for (uint32_t i = tree->count; i-- > 0;) {
        heap_id object = tree->order[i];
        heap_id parent = dominators_parent(tree, object);
        uint32_t *taken = parent == HEAP_NO_OBJECT ? &top_count : &counts[parent];
        places[object] = *taken;
        *taken += ++counts[object];
        if (!pace_advance(&pace, 1, error)) {
            return NULL;
        }
    }
    for (uint32_t i = 0; i < tree->count; i++) {
        heap_id object = tree->order[i];
        heap_id parent = dominators_parent(tree, object);
        places[object] += parent == HEAP_NO_OBJECT ? 0 : places[parent] + 1;
        order[places[object]] = object;
        if (!pace_advance(&pace, 1, error)) {
            return NULL;
        }
    }
    pages_free(tree->order);
    tree->order = TAKE(order);
    tree->subtree_counts = TAKE(counts);
    tree->places = TAKE(places);
    return tree;
}

bool heap_retention(struct heap *heap, heap_id object, struct heap_retention *out,
                    struct heap_error *error) {
    const struct dominators *tree = dominators_of(heap, error);
    *out = (struct heap_retention){.dominator = HEAP_NO_OBJECT};
    if (tree && dominators_reach(tree, object)) {
        out->is_reachable = true;
        out->dominator = dominators_parent(tree, object);
        out->bytes = dominators_retained(tree, object);
    }
    return tree != NULL;
}

bool heap_retained_total(struct heap *heap, uint64_t *bytes, struct heap_error *error) {
    const struct dominators *tree = dominators_of(heap, error);
    *bytes = tree ? tree->total_bytes : 0;
    return tree != NULL;
}
