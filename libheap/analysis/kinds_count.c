/*
 * Sorts a heap's objects into kinds along their shortest paths. Globals go first, because a path
 * from whatever a stack happened to hold would not be there in the next heap.
 */
#include "kinds.h"
#include "links.h"
#include "objects.h"
#include "pace.h"

#include <support/bits.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    WIDEST_RECORD = 64, /* fields; anything wider has its indexes forgotten */
    LABEL_SIZE = 2 * HEAP_NAME_SIZE,
};

/* An object that has been found but not yet looked at. Reading it once, later, saves a miss. */
struct arrival {
    heap_id object;
    heap_id holder; /* HEAP_NO_OBJECT under a root */
    uint32_t place; /* the slot in the holder, or else the root's index */
    uint32_t holder_kind;
};

typedef VECTOR(struct arrival) arrival_vector;

struct counter {
    struct heap *heap;
    struct kinds *kinds;
    kind_census *census;
    uint64_t *is_found; /* bits, by object */
    uint32_t *kind_of;  /* by object, plus 1; only if there are external buffers */
    arrival_vector level;
    arrival_vector next_level;
    struct map transitions; /* from a hash of a link to 1 + the kind that it leads to */
    struct pace pace;
    struct edge_walk walk;
};

static void counter_deinit(struct counter *counter) {
    pages_free(counter->is_found);
    pages_free(counter->kind_of);
    free(counter->level.items);
    free(counter->next_level.items);
    map_deinit(&counter->transitions);
}

/* Turns each "[12]" into "[*]". */
static const char *forget_indexes(const char *label, char out[static LABEL_SIZE]) {
    size_t length = 0;
    for (; *label != '\0' && length + 2 < LABEL_SIZE; label++) {
        out[length++] = *label;
        size_t digits = *label == '[' ? strspn(label + 1, "0123456789") : 0;
        if (digits > 0 && label[digits + 1] == ']') {
            out[length++] = '*';
            label += digits;
        }
    }
    out[length] = '\0';
    return out;
}

/* These two take a kind that lacks only its label, and return KIND_NONE on failure. */
static uint32_t kind_under_root(const struct counter *counter, uint32_t index, struct kind wanted,
                                struct heap_error *error) {
    struct heap_root root = {.name = HEAP_STATIC_DATA};
    if (index < counter->heap->roots.count && !heap_root(counter->heap, index, &root, error)) {
        return KIND_NONE;
    }
    char label[LABEL_SIZE];
    wanted.label = forget_indexes(root.name, label);
    wanted.variable = strstr(root.name, root.value.name) ? NULL : root.value.name;
    return kinds_follow(counter->kinds, wanted);
}

static uint32_t kind_under_object(const struct counter *counter, struct arrival arrival,
                                  struct kind wanted, struct heap_error *error) {
    struct heap *heap = counter->heap;
    struct heap_path_step step;
    struct heap_object holder;
    if (!heap_step_between(heap, arrival.holder, arrival.object, &step, error)) {
        return KIND_NONE;
    }
    objects_describe(heap, index_ref(&heap->index, arrival.holder), &holder);
    bool is_element = holder.field_count > WIDEST_RECORD || holder.is_array || step.label[0] != '[';
    char label[LABEL_SIZE];
    wanted.label = is_element ? forget_indexes(step.label, label) : step.label;
    return kinds_follow(counter->kinds, wanted);
}

/* Every failure here is a want of memory. */
static uint32_t kind_of(struct counter *counter, struct arrival arrival, const char *type,
                        const char *site, struct heap_error *error) {
    uint64_t link[] = {(uint64_t)arrival.holder_kind << 32 | arrival.place, (uintptr_t)type,
                       (uintptr_t)site};
    uint64_t *known = map_insert(&counter->transitions, XXH3_64bits(link, sizeof link));
    if (known && *known == 0) {
        struct kind wanted = {.parent = arrival.holder_kind, .type = type, .site = site};
        uint32_t kind = arrival.holder == HEAP_NO_OBJECT
                            ? kind_under_root(counter, arrival.place, wanted, error)
                            : kind_under_object(counter, arrival, wanted, error);
        *known = (uint32_t)(kind + 1);
    }
    return known ? (uint32_t)*known - 1 : KIND_NONE;
}

/* These two return false when out of memory. */
static bool add_to_census(struct counter *counter, uint32_t kind, heap_id object, uint64_t bytes) {
    while (counter->census->count <= kind) {
        if (!vector_push(counter->census, (struct kind_amount){.example = HEAP_NO_OBJECT})) {
            return false;
        }
    }
    struct kind_amount *total = &counter->census->items[kind];
    total->example = total->amount.objects == 0 ? object : total->example;
    total->amount.objects++;
    total->amount.bytes += bytes;
    if (counter->kind_of) {
        counter->kind_of[object] = kind + 1;
    }
    return true;
}

static inline bool arrive(struct counter *counter, struct arrival arrival) {
    if (bits_test(counter->is_found, arrival.object)) {
        return true;
    }
    bits_set(counter->is_found, arrival.object);
    return vector_push(&counter->next_level, arrival);
}

/* False when out of memory. */
static bool expand(struct counter *counter, const struct object_batch *batch,
                   const uint32_t *kinds) {
    struct edge_walk *walk = &counter->walk;
    struct slot_finder finder = {0};
    for (objects_start_walk(batch, walk); edge_walk_next(walk);) {
        for (size_t i = 0; i < walk->edge_count; i++) {
            struct edge edge = walk->edges[i];
            size_t holder = walk->batch.holders[i];
            if (bits_test(counter->is_found, edge.to)) {
                continue;
            }
            struct object_words words =
                links_words_sized(counter->heap, batch->refs[holder], batch->bytes[holder]);
            uint64_t slot = links_next_slot(&finder, words, walk->batch.targets[i]);
            uint32_t place = slot < LINKS_NAMED_WORDS ? (uint32_t)slot : LINKS_NAMED_WORDS;
            if (!arrive(counter, (struct arrival){edge.to, edge.from, place, kinds[holder]})) {
                return false;
            }
        }
    }
    return true;
}

static bool count_batch(struct counter *counter, const struct arrival *arrivals, size_t count,
                        bool holds_anything, struct heap_error *error) {
    struct heap *heap = counter->heap;
    struct object_batch batch;
    uint32_t kinds[SCAN_OBJECTS];
    batch.count = count;
    for (size_t i = 0; i < count; i++) {
        batch.ids[i] = arrivals[i].object;
    }
    index_refs(&heap->index, batch.ids, count, batch.refs);
    objects_measure(heap, &batch);
    if (!objects_name_types(heap, &batch, error) || !objects_name_sites(heap, &batch, error)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        kinds[i] = kind_of(counter, arrivals[i], batch.types[i], batch.sites[i], error);
        if (kinds[i] == KIND_NONE ||
            !add_to_census(counter, kinds[i], batch.ids[i], batch.bytes[i])) {
            return heap_fail_memory(error);
        }
    }
    return (!holds_anything || expand(counter, &batch, kinds) || heap_fail_memory(error)) &&
           pace_advance(&counter->pace, count, error);
}

/* Counts what has arrived and, if that holds anything, all that it leads to. */
static bool count_levels(struct counter *counter, bool holds_anything, struct heap_error *error) {
    while (counter->next_level.count > 0) {
        arrival_vector level = counter->next_level;
        counter->next_level = counter->level;
        counter->next_level.count = 0;
        counter->level = level;
        for (size_t first = 0; first < level.count; first += SCAN_OBJECTS) {
            size_t count = level.count - first < SCAN_OBJECTS ? level.count - first : SCAN_OBJECTS;
            if (!count_batch(counter, level.items + first, count, holds_anything, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool is_passing(const struct root *root) {
    return root->kind == HEAP_ROOT_STACK || root->kind == HEAP_ROOT_REGISTER ||
           root->kind == HEAP_ROOT_REGION || root->is_conservative;
}

static bool count_from_roots(struct counter *counter, bool passing, struct heap_error *error) {
    const struct heap *heap = counter->heap;
    for (uint32_t i = 0; i < heap->roots.count; i++) {
        heap_id object = heap_referent(heap, heap->roots.items[i].target);
        if (object != HEAP_NO_OBJECT && is_passing(&heap->roots.items[i]) == passing &&
            !arrive(counter, (struct arrival){object, HEAP_NO_OBJECT, i, KIND_NONE})) {
            return heap_fail_memory(error);
        }
    }
    return count_levels(counter, true, error);
}

/* No collector scans what no root leads to, so these objects hold nothing. */
static bool count_static_data(struct counter *counter, struct heap_error *error) {
    const struct heap *heap = counter->heap;
    for (size_t i = 0; i < heap->index.areas.count; i++) {
        struct id_range immortal = objects_immortal_in(heap, &heap->index.areas.items[i]);
        for (heap_id object = immortal.first; object < immortal.end; object++) {
            if (!arrive(counter, (struct arrival){object, HEAP_NO_OBJECT, UINT32_MAX, KIND_NONE})) {
                return heap_fail_memory(error);
            }
        }
    }
    return count_levels(counter, false, error);
}

/* Each buffer counts once, with the earliest kind among its holders. */
static void count_buffers(const struct counter *counter) {
    const struct heap *heap = counter->heap;
    const struct external *externals = heap->externals.items;
    uint32_t kind = KIND_NONE;
    uint64_t bytes = 0;
    for (size_t i = 0; i < heap->externals.count; i++) {
        uint32_t held_by = counter->kind_of[externals[i].holder] - 1;
        kind = held_by < kind ? held_by : kind;
        bytes = externals[i].bytes > bytes ? externals[i].bytes : bytes;
        if (i + 1 == heap->externals.count || externals[i + 1].buffer != externals[i].buffer) {
            if (kind != KIND_NONE) {
                counter->census->items[kind].amount.bytes += bytes;
            }
            kind = KIND_NONE;
            bytes = 0;
        }
    }
}

struct heap_amount kinds_total(const kind_census *census) {
    struct heap_amount total = {0};
    for (size_t i = 0; i < census->count; i++) {
        heap_amount_add(&total, census->items[i].amount);
    }
    return total;
}

bool kinds_count(struct kinds *kinds, struct heap *heap, kind_census *census,
                 struct heap_error *error) {
    if (!links_settle_ephemerons(heap, error) || !heap_find_externals(heap, error)) {
        return false;
    }
    uint32_t object_count = heap->index.object_count;
    bool has_buffers = heap->externals.count > 0;
    CLEANUP(counter_deinit)
    struct counter counter = {
        .heap = heap,
        .kinds = kinds,
        .census = census,
        .is_found = bits_allocate(object_count),
        .kind_of = has_buffers ? pages_allocate(object_count, sizeof(uint32_t)) : NULL,
        .pace = pace_start(heap, "following paths", object_count),
    };
    if (!counter.is_found || (has_buffers && !counter.kind_of)) {
        return heap_fail_memory(error);
    }
    edge_walk_init(&counter.walk, heap);
    if (!count_from_roots(&counter, false, error) || !count_from_roots(&counter, true, error) ||
        !count_static_data(&counter, error)) {
        return false;
    }
    heap->reachable = kinds_total(census);
    if (has_buffers) {
        count_buffers(&counter);
    }
    return true;
}
