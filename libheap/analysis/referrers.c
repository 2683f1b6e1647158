#include "core/edges.h"
#include "pace.h"

#include <heap/path.h>

typedef VECTOR(struct heap_referrer) referrer_vector;

static bool add_roots(const struct heap *heap, heap_id object, referrer_vector *referrers) {
    for (size_t i = 0; i < heap->roots.count; i++) {
        struct heap_referrer referrer = {.holder = HEAP_NO_OBJECT, .count = 1, .root = i};
        if (heap_referent(heap, heap->roots.items[i].target) == object &&
            !vector_push(referrers, referrer)) {
            return false;
        }
    }
    return true;
}

static bool add_holder(referrer_vector *referrers, heap_id holder) {
    if (referrers->count > 0 && referrers->items[referrers->count - 1].holder == holder) {
        struct heap_referrer *last = &referrers->items[referrers->count - 1];
        last->count += last->count < UINT32_MAX;
        return true;
    }
    return vector_push(referrers, (struct heap_referrer){.holder = holder, .count = 1});
}

static bool add_holders(const struct heap *heap, heap_id object, referrer_vector *referrers,
                        struct heap_error *error) {
    uint32_t object_count = heap->index.object_count;
    struct pace pace = pace_start(heap, "finding referrers", object_count);
    struct index_cursor cursor =
        index_cursor(&heap->index, 0, object_count, heap_is_reachable(heap, object));
    struct edge_walk walk;
    edge_walk_init(&walk, heap);
    size_t count;
    while ((count = index_cursor_next(&cursor, walk.batch.objects, walk.ids)) > 0) {
        edge_walk_start(&walk, count);
        while (edge_walk_next(&walk)) {
            for (size_t i = 0; i < walk.edge_count; i++) {
                if (walk.edges[i].to == object && !add_holder(referrers, walk.edges[i].from)) {
                    return heap_fail_memory(error);
                }
            }
        }
        if (!pace_advance(&pace, count, error)) {
            return false;
        }
    }
    return true;
}

bool heap_referrers(struct heap *heap, heap_id object, struct heap_referrers *out,
                    struct heap_error *error) {
    *out = (struct heap_referrers){0};
    AUTO_FREE referrer_vector referrers = {0};
    if (!add_roots(heap, object, &referrers)) {
        return heap_fail_memory(error);
    }
    if (!heap_trace(heap, error) || !add_holders(heap, object, &referrers, error)) {
        return false;
    }
    *out = (struct heap_referrers){.items = TAKE(referrers.items), .count = referrers.count};
    return true;
}

void heap_referrers_deinit(struct heap_referrers *referrers) {
    free(referrers->items);
    *referrers = (struct heap_referrers){0};
}
