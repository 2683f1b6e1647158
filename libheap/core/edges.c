#include "edges.h"

void edge_walk_init(struct edge_walk *walk, const struct heap *heap) {
    walk->heap = heap;
    walk->batch.wants_flags = false;
    walk->batch.flagged = 0;
    edge_walk_start(walk, 0);
}

void edge_walk_start(struct edge_walk *walk, size_t count) {
    walk->batch.count = count;
    walk->batch.next = 0;
    walk->batch.resume = 0;
    walk->edge_count = 0;
    walk->ephemerons_pending = walk->heap->ephemeron_edges.count > 0;
}

void edge_walk_start_at(struct edge_walk *walk, const heap_id *ids, size_t count) {
    for (size_t i = 0; i < count; i++) {
        walk->ids[i] = ids[i];
    }
    index_refs(&walk->heap->index, walk->ids, count, walk->batch.objects);
    edge_walk_start(walk, count);
}

static size_t scan_edges(struct edge_walk *walk) {
    const struct heap *heap = walk->heap;
    struct scan_batch *batch = &walk->batch;
    heap->backend->scan(heap, batch);
    for (size_t i = 0; i < batch->target_count; i++) {
        uint64_t word = index_guess_word(&heap->index, batch->targets[i]);
        __builtin_prefetch(&heap->index.words[word]);
        __builtin_prefetch(&heap->index.ranks[word]);
    }
    size_t count = 0;
    for (size_t i = 0; i < batch->target_count; i++) {
        heap_addr target = batch->targets[i];
        const struct extent *extent;
        uint64_t position = heap_locate(heap, &target, &extent);
        if (position != INDEX_NOWHERE) {
            heap_id holder = walk->ids[batch->holders[i]];
            batch->targets[count] = batch->targets[i];
            batch->holders[count] = batch->holders[i];
            walk->edges[count++] = (struct edge){holder, index_rank(&heap->index, position)};
        }
    }
    return count;
}

int edge_compare_sources(const void *left, const void *right) {
    const struct edge *a = left;
    const struct edge *b = right;
    return COMPARE(a->from, b->from);
}

/* An ephemeron has one datum, so a batch has room for them all. */
static size_t ephemeron_edges(struct edge_walk *walk) {
    const struct heap *heap = walk->heap;
    size_t count = 0;
    for (size_t i = 0; i < walk->batch.count; i++) {
        struct edge key = {.from = walk->ids[i]};
        const struct edge *edge =
            bsearch(&key, heap->ephemeron_edges.items, heap->ephemeron_edges.count, sizeof key,
                    edge_compare_sources);
        if (edge) {
            walk->batch.targets[count] = heap_addr_of(0);
            walk->batch.holders[count] = (uint8_t)i;
            walk->edges[count++] = *edge;
        }
    }
    return count;
}

bool edge_walk_next(struct edge_walk *walk) {
    if (walk->batch.next < walk->batch.count) {
        walk->edge_count = scan_edges(walk);
        return true;
    }
    if (walk->ephemerons_pending) {
        walk->ephemerons_pending = false;
        walk->edge_count = ephemeron_edges(walk);
        return true;
    }
    return false;
}
