#include "graph.h"

#include "core/edges.h"

#include <support/pages.h>

struct build {
    struct graph *graph;
    const struct heap *heap;
    const struct buffers *buffers;
};

/* Takes edges in order of their holders. */
struct writer {
    uint32_t *heads;
    struct graph_group *groups;
    struct graph_lane lane;
    uint32_t lane_flag;
    heap_id holder;
    size_t first; /* the place of the holder's first edge */
};

static inline void finish_holder(struct writer *writer) {
    struct graph_lane *lane = &writer->lane;
    uint32_t *last = &lane->targets[lane->count - 1];
    bool is_single = lane->count - writer->first == 1;
    writer->heads[writer->holder] = is_single ? *last : (uint32_t)writer->first | writer->lane_flag;
    graph_set_state(writer->groups, writer->holder,
                    is_single ? VERTEX_ONE_EDGE : VERTEX_MANY_EDGES);
    *last |= GRAPH_FLAG;
    lane->count -= is_single;
    struct graph_group *group = &writer->groups[writer->holder / GRAPH_GROUP_SPAN];
    group->edge_count += (uint32_t)(lane->count - writer->first);
    group->place = ((uint32_t)lane->count - group->edge_count) | writer->lane_flag;
    writer->first = lane->count;
}

static bool make_room(struct graph_lane *lane, size_t extra, struct heap_error *error) {
    if (lane->count + extra >= GRAPH_FLAG) {
        return heap_fail(error, HEAP_ERROR_UNSUPPORTED,
                         "the heap has more than %u references, the limit for retained sizes",
                         GRAPH_FLAG);
    }
    if (lane->count + extra <= lane->capacity) {
        return true;
    }
    size_t capacity = (lane->count + extra) * 2;
    uint32_t *targets = pages_grow(lane->targets, capacity, sizeof *targets);
    if (!targets) {
        return heap_fail_memory(error);
    }
    lane->targets = targets;
    lane->capacity = capacity;
    return true;
}

static bool write_edges(struct writer *shared, const struct edge *edges, size_t count,
                        struct heap_error *error) {
    if (!make_room(&shared->lane, count, error)) {
        return false;
    }
    struct writer writer = *shared; /* a copy, which the stores cannot alias */
    for (size_t i = 0; i < count; i++) {
        if (edges[i].from != writer.holder && writer.lane.count > writer.first) {
            finish_holder(&writer);
        }
        writer.holder = edges[i].from;
        writer.lane.targets[writer.lane.count++] = edges[i].to;
    }
    writer.lane.edge_count += count;
    *shared = writer;
    return true;
}

static bool write_objects(struct writer *writer, const struct heap *heap, heap_id first,
                          heap_id end, struct heap_error *error) {
    struct index_cursor cursor = index_cursor(&heap->index, first, end, false);
    struct edge_walk walk;
    edge_walk_init(&walk, heap);
    size_t count;
    while ((count = index_cursor_next(&cursor, walk.batch.objects, walk.ids)) > 0) {
        edge_walk_start(&walk, count);
        while (edge_walk_next(&walk)) {
            if (!write_edges(writer, walk.edges, walk.edge_count, error)) {
                return false;
            }
        }
    }
    return true;
}

/* Edges of ephemerons and to buffers follow those of a whole batch, so their holder must end it. */
static bool write_range(struct writer *writer, const struct build *build, heap_id first,
                        heap_id end, struct heap_error *error) {
    const struct edge *data = build->heap->ephemeron_edges.items;
    size_t data_count = build->heap->ephemeron_edges.count;
    const struct edge *held = build->buffers->edges.items;
    size_t held_count = build->buffers->edges.count;
    size_t next_held = buffers_first_edge(held, held_count, first);
    while (first < end) {
        heap_id last = end - 1;
        size_t next_datum = buffers_first_edge(data, data_count, first);
        if (next_datum < data_count && data[next_datum].from < last) {
            last = data[next_datum].from;
        }
        if (next_held < held_count && held[next_held].from < last) {
            last = held[next_held].from;
        }
        if (!write_objects(writer, build->heap, first, last + 1, error)) {
            return false;
        }
        for (; next_held < held_count && held[next_held].from == last; next_held++) {
            if (!write_edges(writer, &held[next_held], 1, error)) {
                return false;
            }
        }
        first = last + 1;
    }
    return true;
}

static bool write_chunk(void *context, struct chunk chunk, struct heap_error *error) {
    const struct build *build = context;
    struct graph_lane *lane = &build->graph->lanes[chunk.lane];
    struct writer writer = {
        .heads = build->graph->heads,
        .groups = build->graph->groups,
        .lane = *lane,
        .lane_flag = chunk.lane == 0 ? 0 : GRAPH_FLAG,
        .first = lane->count,
    };
    bool written = write_range(&writer, build, (heap_id)chunk.first, (heap_id)chunk.end, error);
    if (writer.lane.count > writer.first) {
        finish_holder(&writer);
    }
    *lane = writer.lane;
    return written;
}

bool graph_build(struct graph *graph, const struct heap *heap, const struct buffers *buffers,
                 struct heap_error *error) {
    uint32_t object_count = heap->index.object_count;
    *graph = (struct graph){.vertex_count = object_count + (uint32_t)buffers->bytes.count};
    graph->heads = pages_allocate(graph->vertex_count, sizeof *graph->heads);
    graph->groups =
        pages_allocate(graph->vertex_count / GRAPH_GROUP_SPAN + 1, sizeof *graph->groups);
    bool allocated = graph->heads && graph->groups;
    for (unsigned lane = 0; lane < CHUNK_LANES; lane++) {
        graph->lanes[lane].capacity = object_count;
        graph->lanes[lane].targets = pages_allocate(object_count, sizeof(uint32_t));
        allocated &= graph->lanes[lane].targets != NULL;
    }
    if (!allocated) {
        return heap_fail_memory(error);
    }
    struct build build = {.graph = graph, .heap = heap, .buffers = buffers};
    return chunks_run(pace_start(heap, "reading references", object_count), write_chunk, &build,
                      error);
}

void graph_drop_edges(struct graph *graph) {
    for (unsigned lane = 0; lane < CHUNK_LANES; lane++) {
        pages_free(TAKE(graph->lanes[lane].targets));
    }
}

void graph_deinit(struct graph *graph) {
    graph_drop_edges(graph);
    pages_free(TAKE(graph->heads));
    pages_free(TAKE(graph->groups));
}
