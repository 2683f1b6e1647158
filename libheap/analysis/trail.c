#include "trail.h"

#include "backtrack.h"
#include "objects.h"

#include <support/pages.h>

enum {
    MILESTONE_SPACING = 256,
    LARGE_HOLDER_WORDS = 1024,
    LOOKUPS_BEFORE_INDEXING = 64,
    FEWEST_BACKWARD_STEPS = 2048,
    BACKWARD_STEPS_PER_PATH = 16, /* so that one long path does not spoil it for the short */
    OBJECTS_PER_BACKWARD_STEP = 512,
    WORDS_PER_BACKWARD_STEP = 16384,
};

bool trail_init(struct trail *trail, struct heap *heap, struct search_options options,
                struct heap_error *error) {
    if (!options.ignored) {
        trail->allowance =
            FEWEST_BACKWARD_STEPS + heap->index.object_count / OBJECTS_PER_BACKWARD_STEP;
    }
    return search_init(&trail->search, heap, options, error) &&
           search_advance(&trail->search, error);
}

void trail_deinit(struct trail *trail) {
    search_deinit(&trail->search);
    map_deinit(&trail->milestones);
    for (size_t i = 0; i < trail->folds.count; i++) {
        free(trail->folds.items[i]);
    }
    free(trail->folds.items);
    map_deinit(&trail->array_lookups);
    pages_free(trail->slots);
}

/* Records the slot of every object that was found through `holder`. */
static bool index_slots(struct trail *trail, heap_id holder, struct object_words words) {
    const struct index *index = &trail->search.heap->index;
    if (!trail->slots) {
        trail->slots = pages_allocate(index->object_count, sizeof *trail->slots);
        if (!trail->slots) {
            return false;
        }
    }
    const struct extent *extent;
    for (uint64_t slot = 0; slot < words.count && slot < UINT32_MAX; slot++) {
        uint64_t word = links_word_at(words, slot);
        heap_addr target = decode_tagref64_is_ref(word)
                               ? decode_tagref64_target(word)
                               : heap_addr_of(word & -(uint64_t)words.machine.word_size);
        uint64_t position = index_find(index, target, &extent);
        if (position == INDEX_NOWHERE) {
            continue;
        }
        heap_id object = index_rank(index, position);
        if (trail->slots[object] == 0 && search_has_found(&trail->search, object) &&
            search_origin(&trail->search, object).holder == holder) {
            trail->slots[object] = (uint32_t)slot + 1;
        }
    }
    return true;
}

/* Sets site->slot. False when out of memory. */
static bool find_slot(struct trail *trail, struct object_ref holder, heap_addr target,
                      struct link_site *site) {
    struct object_words words = links_words_of(trail->search.heap, holder);
    if (words.count >= LARGE_HOLDER_WORDS && search_has_found(&trail->search, site->object)) {
        uint64_t *lookups = map_insert(&trail->array_lookups, site->holder);
        if (!lookups ||
            (++*lookups == LOOKUPS_BEFORE_INDEXING && !index_slots(trail, site->holder, words))) {
            return false;
        }
        if (trail->slots && trail->slots[site->object] != 0) {
            site->slot = trail->slots[site->object] - 1;
            return true;
        }
    }
    site->slot = links_slot_of(words, target);
    uint64_t cost = (site->slot < words.count ? site->slot : words.count) / WORDS_PER_BACKWARD_STEP;
    trail->allowance -= (int64_t)cost;
    return true;
}

static bool add_milestone(struct trail *trail, heap_id object, const struct fold *fold) {
    struct fold *copy = malloc(fold_size(fold));
    if (!copy || !vector_push(&trail->folds, copy)) {
        free(copy);
        return false;
    }
    memcpy(copy, fold, fold_size(fold));
    uint64_t *place = map_insert(&trail->milestones, object);
    if (place) {
        *place = trail->folds.count - 1;
    }
    return place != NULL;
}

/* Appends the links between the objects of `route`. */
static bool descend(struct trail *trail, const id_vector *route, struct fold *fold,
                    struct heap_error *error) {
    struct heap *heap = trail->search.heap;
    struct pace pace = pace_start(heap, "naming a path", route->count);
    heap_id holder = route->items[0];
    struct object_ref holder_ref = index_ref(&heap->index, holder);
    for (size_t i = 1; i < route->count; i++) {
        heap_id object = route->items[i];
        struct object_ref ref = index_ref(&heap->index, object);
        struct fold_link link = {
            .type = objects_type_of(heap, holder_ref),
            .site = {.holder = holder, .object = object},
        };
        if (!link.type || !find_slot(trail, holder_ref, ref.address, &link.site)) {
            return heap_fail_memory(error);
        }
        fold_append(fold, link);
        if (fold->length % MILESTONE_SPACING == 0 && !add_milestone(trail, object, fold)) {
            return heap_fail_memory(error);
        }
        if (!pace_advance(&pace, 1, error)) {
            return false;
        }
        holder = object;
        holder_ref = ref;
    }
    return true;
}

/* The objects of the path that the search found, from its start or else its last milestone. */
static bool climb(const struct trail *trail, heap_id object, id_vector *route,
                  struct heap_error *error) {
    while (object != HEAP_NO_OBJECT) {
        if (!vector_push(route, object)) {
            return heap_fail_memory(error);
        }
        object = map_find(&trail->milestones, object)
                     ? HEAP_NO_OBJECT
                     : search_origin(&trail->search, object).holder;
    }
    for (size_t low = 0, high = route->count; low + 1 < high; low++, high--) {
        heap_id lowest = route->items[low];
        route->items[low] = route->items[high - 1];
        route->items[high - 1] = lowest;
    }
    return true;
}

/* Leaves the route empty if there is no path. */
static bool find_route(struct trail *trail, heap_id object, id_vector *route,
                       struct heap_error *error) {
    struct search *search = &trail->search;
    trail->allowance += search->options.ignored ? 0 : BACKWARD_STEPS_PER_PATH;
    if (!search_has_found(search, object) && trail->allowance > 0 &&
        !backtrack(search, object, &trail->allowance, route, error)) {
        return false;
    }
    return route->count > 0 ||
           (search_seek(search, object, error) &&
            (!search_has_found(search, object) || climb(trail, object, route, error)));
}

static bool fold_route(struct trail *trail, const id_vector *route, struct fold *fold,
                       struct heap_error *error) {
    const uint64_t *milestone = map_find(&trail->milestones, route->items[0]);
    if (milestone) {
        const struct fold *known = trail->folds.items[*milestone];
        memcpy(fold, known, fold_size(known));
    } else {
        fold->start = route->items[0];
        fold->length = 0;
        fold->step_count = 0;
    }
    return descend(trail, route, fold, error);
}

static bool describe_start(const struct trail *trail, heap_id start, struct heap_path_step *out,
                           struct heap_error *error) {
    const struct search *search = &trail->search;
    uint64_t index =
        search_has_found(search, start) ? search_origin(search, start).root : HEAP_NO_ROOT;
    struct heap_root root = {.name = HEAP_STATIC_DATA};
    if (index != HEAP_NO_ROOT && !heap_root(trail->search.heap, index, &root, error)) {
        return false;
    }
    *out =
        (struct heap_path_step){.label = root.name, .object = start, .field = index, .length = 1};
    return true;
}

bool trail_path_to(struct trail *trail, heap_id object, struct heap_path *out,
                   struct heap_error *error) {
    *out = (struct heap_path){0};
    AUTO_FREE id_vector route = {0};
    if (!find_route(trail, object, &route, error)) {
        return false;
    }
    if (route.count == 0) {
        return true;
    }
    struct fold fold;
    if (!fold_route(trail, &route, &fold, error)) {
        return false;
    }
    AUTO_FREE struct heap_path_step *steps = calloc(fold.step_count + 1, sizeof *steps);
    if (!steps) {
        return heap_fail_memory(error);
    }
    if (!describe_start(trail, fold.start, &steps[0], error)) {
        return false;
    }
    for (size_t i = 0; i < fold.step_count; i++) {
        if (!fold_describe(trail->search.heap, &fold.steps[i], trail->search.options.ignored,
                           &steps[i + 1], error)) {
            return false;
        }
    }
    *out = (struct heap_path){.steps = TAKE(steps), .count = fold.step_count + 1};
    return true;
}
