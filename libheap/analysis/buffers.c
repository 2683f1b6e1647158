#include "buffers.h"

#include "core/edges.h"

bool buffers_init(struct buffers *buffers, struct heap *heap, struct heap_error *error) {
    *buffers = (struct buffers){0};
    if (!heap_find_externals(heap, error)) {
        return false;
    }
    const struct external *externals = heap->externals.items;
    for (size_t i = 0; i < heap->externals.count; i++) {
        bool is_new = i == 0 || externals[i].buffer != externals[i - 1].buffer;
        if (is_new && !vector_push(&buffers->bytes, 0)) {
            return heap_fail_memory(error);
        }
        size_t buffer = buffers->bytes.count - 1;
        if (externals[i].bytes > buffers->bytes.items[buffer]) {
            buffers->bytes.items[buffer] = externals[i].bytes;
        }
        struct edge edge = {externals[i].holder, heap->index.object_count + (heap_id)buffer};
        if (!vector_push(&buffers->edges, edge)) {
            return heap_fail_memory(error);
        }
    }
    vector_sort(&buffers->edges, edge_compare_sources);
    return true;
}

void buffers_deinit(struct buffers *buffers) {
    free(buffers->bytes.items);
    free(buffers->edges.items);
}

size_t buffers_first_edge(const struct edge *edges, size_t count, heap_id holder) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (edges[middle].from < holder) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}
