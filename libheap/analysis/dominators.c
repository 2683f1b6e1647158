/*
 * Semi-NCA over a compact copy of the graph. Each stage frees what the one before needed, which is
 * what keeps the peak low.
 */
#include "dominators.h"

#include "budget.h"
#include "immediate.h"
#include "links.h"
#include "semidominators.h"

#include <support/pages.h>

enum {
    BYTES_PER_OBJECT = 20 /* at the peak, with a usual number of references */
};

static void release_tree(void *data) {
    struct dominators *tree = data;
    pages_free(tree->numbers);
    pages_free(tree->nodes);
    pages_free(tree->above);
    pages_free(tree->retained_high);
    joins_deinit(&tree->joins);
    map_deinit(&tree->chain_lengths);
    for (size_t i = 0; i < DOMINATORS_GROUPINGS; i++) {
        labels_deinit(&tree->labels[i]);
    }
    free(tree);
}

struct work {
    struct heap *heap;
    struct dominators *tree;
    struct buffers buffers;
    struct graph graph;
    struct spanning spanning;
};

static void work_deinit(struct work *work) {
    buffers_deinit(&work->buffers);
    graph_deinit(&work->graph);
    spanning_deinit(&work->spanning);
}

static inline void add_retained(const struct dominators *tree, uint32_t number, uint64_t bytes) {
    bytes += tree->nodes[number].retained_low;
    tree->nodes[number].retained_low = (uint32_t)bytes;
    if (bytes >> 32 != 0 && tree->retained_high) {
        tree->retained_high[number] += (uint32_t)(bytes >> 32);
    }
}

static inline void set_node(const struct dominators *tree, const struct graph_group *groups,
                            uint32_t vertex, uint64_t bytes) {
    if (graph_state(groups, vertex) != VERTEX_VISITED) {
        tree->numbers[vertex] = 0;
        return;
    }
    tree->nodes[tree->numbers[vertex]] = (struct dominator_node){vertex, (uint32_t)bytes};
    if (bytes >> 32 != 0 && tree->retained_high) {
        tree->retained_high[tree->numbers[vertex]] = (uint32_t)(bytes >> 32);
    }
}

static bool measure_chunk(void *context, struct chunk chunk, struct heap_error *error) {
    (void)error;
    const struct work *work = context;
    const struct dominators tree = *work->tree;
    struct index_cursor cursor =
        index_cursor(&work->heap->index, (heap_id)chunk.first, (heap_id)chunk.end, false);
    struct object_batch batch;
    while (objects_next(&cursor, &batch)) {
        objects_measure(work->heap, &batch);
        for (size_t i = 0; i < batch.count; i++) {
            set_node(&tree, work->graph.groups, batch.ids[i], batch.bytes[i]);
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
    bool is_wide = may_pass_32_bits(work);
    tree->nodes = pages_allocate(tree->number_count, sizeof *tree->nodes);
    tree->retained_high = is_wide ? pages_allocate(tree->number_count, sizeof(uint32_t)) : NULL;
    if (!tree->nodes || (is_wide && !tree->retained_high)) {
        return heap_fail_memory(error);
    }
    tree->nodes[0].vertex = HEAP_NO_OBJECT;
    for (uint32_t i = 0; i < work->buffers.bytes.count; i++) {
        set_node(tree, work->graph.groups, object_count + i, work->buffers.bytes.items[i]);
    }
    return chunks_run(pace_start(work->heap, "measuring objects", object_count), measure_chunk,
                      work, error);
}

static bool add_up(const struct work *work, struct heap_error *error) {
    const struct dominators tree = *work->tree;
    struct pace pace = pace_start(work->heap, "adding up sizes", tree.number_count);
    for (uint32_t number = tree.number_count - 1; number > 0; number--) {
        add_retained(&tree, tree.above[number], dominators_retained_at(&tree, number));
        if (number % PACE_STRIDE == 0 && !pace_advance(&pace, PACE_STRIDE, error)) {
            return false;
        }
    }
    return true;
}

static struct heap_amount count_reachable(const struct work *work) {
    const struct dominators *tree = work->tree;
    struct heap_amount amount = {tree->number_count - 1, dominators_retained_at(tree, 0)};
    for (heap_id buffer = tree->first_buffer; buffer < work->graph.vertex_count; buffer++) {
        if (dominators_reach(tree, buffer)) {
            amount.objects--;
            amount.bytes -= dominators_retained(tree, buffer);
        }
    }
    return amount;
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
    /* These edges are about to be copied, and in a dense heap they outweigh all else. */
    if (!budget_allows(heap, work.spanning.other_count * sizeof(struct edge), error)) {
        return false;
    }
    tree->numbers = TAKE(work.graph.heads);
    tree->number_count = work.spanning.count;
    tree->first_buffer = heap->index.object_count;
    tree->first_unrooted = work.spanning.first_unrooted;
    tree->above = semidominators_find(&work.spanning, tree->numbers, &tree->joins, heap, error);
    if (!tree->above || !immediate_dominators(tree->above, &work.spanning, heap, error) ||
        !measure_vertices(&work, error) || !add_up(&work, error)) {
        return false;
    }
    heap->reachable = count_reachable(&work);
    return true;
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

bool dominators_next_reachable(const struct dominators *tree, struct index_cursor *cursor,
                               struct object_batch *batch) {
    while (objects_next(cursor, batch)) {
        size_t kept = 0;
        for (size_t i = 0; i < batch->count; i++) {
            batch->ids[kept] = batch->ids[i];
            batch->refs[kept] = batch->refs[i];
            kept += dominators_reach(tree, batch->ids[i]);
        }
        batch->count = kept;
        if (kept > 0) {
            return true;
        }
    }
    return false;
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
    *bytes = tree ? dominators_retained_at(tree, 0) : 0;
    return tree != NULL;
}
