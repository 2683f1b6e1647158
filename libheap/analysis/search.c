#include "search.h"

#include "links.h"
#include "objects.h"

#include <support/pages.h>

bool search_init(struct search *search, struct heap *heap, struct search_options options,
                 struct heap_error *error) {
    *search = (struct search){
        .heap = heap,
        .options = options,
        .pace = pace_start(heap, "following paths", heap->index.object_count),
    };
    uint64_t origin_count = (uint64_t)heap->index.object_count + heap->roots.count;
    if (origin_count >= UINT32_MAX) {
        return heap_fail(error, HEAP_ERROR_MEMORY,
                         "the heap has %llu objects and roots, and paths allow for %u",
                         (unsigned long long)origin_count, UINT32_MAX - 1);
    }
    if (!links_settle_ephemerons(heap, error)) {
        return false;
    }
    edge_walk_init(&search->walk, heap);
    search->origins = pages_allocate(heap->index.object_count, sizeof *search->origins);
    return search->origins || heap_fail_memory(error);
}

void search_deinit(struct search *search) {
    pages_free(search->origins);
    free(search->queue.items);
}

static bool discover(struct search *search, heap_id object, uint32_t origin,
                     struct heap_error *error) {
    if (search_has_found(search, object)) {
        return true;
    }
    search->origins[object] = origin;
    return vector_push(&search->queue, object) || heap_fail_memory(error);
}

static bool start_from_roots(struct search *search, struct heap_error *error) {
    struct heap *heap = search->heap;
    for (uint32_t i = 0; i < heap->roots.count; i++) {
        heap_id object = heap_referent(heap, heap->roots.items[i].target);
        if (object == HEAP_NO_OBJECT) {
            continue;
        }
        bool is_ignored = false;
        if (search->options.ignored &&
            !ignore_root(search->options.ignored, heap, i, &is_ignored, error)) {
            return false;
        }
        if (!is_ignored && !discover(search, object, heap->index.object_count + 1 + i, error)) {
            return false;
        }
    }
    return true;
}

/* No collector scans what no root leads to, so these objects hold nothing. */
static bool start_from_static_data(struct search *search, struct heap_error *error) {
    const struct heap *heap = search->heap;
    for (size_t i = 0; i < heap->index.areas.count; i++) {
        struct id_range immortal = objects_immortal_in(heap, &heap->index.areas.items[i]);
        for (heap_id object = immortal.first; object < immortal.end; object++) {
            if (!discover(search, object, UINT32_MAX, error)) {
                return false;
            }
        }
    }
    search->queue_head = search->queue.count;
    return true;
}

static bool expand(struct search *search, const heap_id *holders, size_t count,
                   struct heap_error *error) {
    struct edge_walk *walk = &search->walk;
    edge_walk_start_at(walk, holders, count);
    while (edge_walk_next(walk)) {
        for (size_t i = 0; i < walk->edge_count; i++) {
            if (!discover(search, walk->edges[i].to, walk->edges[i].from + 1, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool expand_unless_ignored(struct search *search, heap_id holder, struct heap_error *error) {
    struct heap *heap = search->heap;
    const char *type = objects_type_of(heap, index_ref(&heap->index, holder));
    if (!type) {
        return heap_fail_memory(error);
    }
    struct heap_object description;
    if (!heap_describe(heap, holder, &description, error)) {
        return false;
    }
    for (uint64_t i = 0; i < description.field_count; i++) {
        struct heap_field field;
        heap_field(heap, holder, i, &field);
        if (links_holds(heap, holder, &field) &&
            !ignore_field(search->options.ignored, holder, type, i, &field) &&
            !discover(search, field.object, holder + 1, error)) {
            return false;
        }
    }
    return true;
}

/* How many of the first holders have no field that could be ignored. */
static size_t count_unconcerned(const struct search *search, const heap_id *holders, size_t count) {
    const struct ignore_list *ignored = search->options.ignored;
    for (size_t i = 0; ignored && i < count; i++) {
        if (ignore_concerns(ignored, search->heap, holders[i])) {
            return i;
        }
    }
    return count;
}

/* Keeps the queue in proportion to the frontier rather than to the heap. */
static void drop_expanded(struct search *search) {
    size_t waiting = search->queue.count - search->queue_head;
    if (search->queue_head > waiting) {
        memcpy(search->queue.items, search->queue.items + search->queue_head,
               waiting * sizeof(heap_id));
        search->queue.count = waiting;
        search->queue_head = 0;
    }
}

static bool is_over(const struct search *search) {
    return search->queue_head == search->queue.count && search->next_stage == SEARCH_OVER;
}

bool search_advance(struct search *search, struct heap_error *error) {
    drop_expanded(search);
    size_t count = search->queue.count - search->queue_head;
    if (count == 0) {
        if (search->next_stage++ == SEARCH_STATIC_DATA) {
            return search->options.without_static_data || start_from_static_data(search, error);
        }
        return start_from_roots(search, error);
    }
    const heap_id *holders = search->queue.items + search->queue_head;
    size_t plain = count_unconcerned(search, holders, count < SCAN_OBJECTS ? count : SCAN_OBJECTS);
    count = plain > 0 ? plain : 1;
    search->queue_head += count;
    bool expanded = plain > 0 ? expand(search, holders, plain, error)
                              : expand_unless_ignored(search, *holders, error);
    return expanded && pace_advance(&search->pace, count, error);
}

bool search_seek(struct search *search, heap_id object, struct heap_error *error) {
    if (search->heap->is_traced && !heap_is_reachable(search->heap, object)) {
        return true;
    }
    while (!search_has_found(search, object) && !is_over(search)) {
        if (!search_advance(search, error)) {
            return false;
        }
    }
    return true;
}
