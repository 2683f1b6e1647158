/*
 * Sorts a heap's objects into kinds along their shortest paths. Globals go first, because a path
 * from whatever a stack happened to hold would not be there in the next heap.
 */
#include "kinds.h"
#include "links.h"
#include "objects.h"
#include "search.h"

#include <support/pages.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    WIDEST_RECORD = 64, /* words; anything wider has its indexes forgotten */
    ARRAY_PREFIX = 8,   /* words of such an object that may be fields of their own */
    LABEL_SIZE = 2 * HEAP_NAME_SIZE,
};

struct counter {
    struct kinds *kinds;
    kind_census *census;
    struct search search;
    uint32_t *kind_of;      /* by object */
    struct map transitions; /* from a hash of a link to 1 + the kind that it leads to */
};

static void counter_deinit(struct counter *counter) {
    search_deinit(&counter->search);
    pages_free(counter->kind_of);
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

struct newcomer {
    heap_id object;
    heap_addr address;
    const char *type;
    const char *site;
};

static bool kind_under_root(struct counter *counter, uint64_t index,
                            const struct newcomer *newcomer, uint32_t *kind,
                            struct heap_error *error) {
    struct heap_root root = {.name = HEAP_STATIC_DATA};
    if (index != HEAP_NO_ROOT && !heap_root(counter->search.heap, index, &root, error)) {
        return false;
    }
    char label[LABEL_SIZE];
    *kind = kinds_follow(counter->kinds, KIND_NONE, forget_indexes(root.name, label),
                         newcomer->type, newcomer->site);
    return *kind != KIND_NONE || heap_fail_memory(error);
}

static bool kind_under_object(struct counter *counter, heap_id holder,
                              const struct newcomer *newcomer, uint32_t *kind,
                              struct heap_error *error) {
    struct heap *heap = counter->search.heap;
    struct object_ref holder_ref = index_ref(&heap->index, holder);
    struct object_words words = links_words_of(heap, holder_ref);
    bool is_wide = words.count > WIDEST_RECORD;
    words.count = is_wide ? ARRAY_PREFIX : words.count;
    uint64_t link[] = {counter->kind_of[holder], links_slot_of(words, newcomer->address), is_wide,
                       (uintptr_t)newcomer->type, (uintptr_t)newcomer->site};
    uint64_t *known = map_insert(&counter->transitions, XXH3_64bits(link, sizeof link));
    if (known && *known == 0) {
        struct heap_path_step step;
        if (!heap_step_between(heap, holder, newcomer->object, &step, error)) {
            return false;
        }
        struct heap_object description;
        objects_describe(heap, holder_ref, &description);
        bool is_element = is_wide || description.is_array || step.label[0] != '[';
        char buffer[LABEL_SIZE];
        const char *label = is_element ? forget_indexes(step.label, buffer) : step.label;
        *known = (uint32_t)(1 + kinds_follow(counter->kinds, counter->kind_of[holder], label,
                                             newcomer->type, newcomer->site));
    }
    *kind = known ? (uint32_t)*known - 1 : KIND_NONE;
    return *kind != KIND_NONE || heap_fail_memory(error);
}

static bool count_newcomer(struct counter *counter, const struct newcomer *newcomer, uint64_t bytes,
                           struct heap_error *error) {
    struct origin origin = search_origin(&counter->search, newcomer->object);
    uint32_t kind;
    if (origin.holder == HEAP_NO_OBJECT
            ? !kind_under_root(counter, origin.root, newcomer, &kind, error)
            : !kind_under_object(counter, origin.holder, newcomer, &kind, error)) {
        return false;
    }
    counter->kind_of[newcomer->object] = kind;
    while (counter->census->count <= kind) {
        if (!vector_push(counter->census, (struct kind_amount){.example = HEAP_NO_OBJECT})) {
            return heap_fail_memory(error);
        }
    }
    struct kind_amount *total = &counter->census->items[kind];
    total->example = total->amount.objects == 0 ? newcomer->object : total->example;
    total->amount.objects++;
    total->amount.bytes += bytes;
    return true;
}

static bool count_newcomers(struct counter *counter, struct heap_error *error) {
    const struct search *search = &counter->search;
    struct object_batch batch;
    for (size_t next = search->first_new; next < search->queue.count; next += batch.count) {
        objects_load(search->heap, search->queue.items + next, search->queue.count - next, &batch);
        if (!objects_name_types(search->heap, &batch, error) ||
            !objects_name_sites(search->heap, &batch, error)) {
            return false;
        }
        for (size_t i = 0; i < batch.count; i++) {
            struct newcomer newcomer = {batch.ids[i], batch.refs[i].address, batch.types[i],
                                        batch.sites[i]};
            if (!count_newcomer(counter, &newcomer, batch.bytes[i], error)) {
                return false;
            }
        }
    }
    return true;
}

/* Each buffer counts once, with the earliest kind among its holders. */
static bool count_buffers(struct counter *counter, struct heap_error *error) {
    struct heap *heap = counter->search.heap;
    if (!heap_find_externals(heap, error)) {
        return false;
    }
    const struct external *externals = heap->externals.items;
    uint32_t kind = KIND_NONE;
    uint64_t bytes = 0;
    for (size_t i = 0; i < heap->externals.count; i++) {
        heap_id holder = externals[i].holder;
        if (search_has_found(&counter->search, holder) && counter->kind_of[holder] < kind) {
            kind = counter->kind_of[holder];
        }
        bytes = externals[i].bytes > bytes ? externals[i].bytes : bytes;
        if (i + 1 == heap->externals.count || externals[i + 1].buffer != externals[i].buffer) {
            if (kind != KIND_NONE) {
                counter->census->items[kind].amount.bytes += bytes;
            }
            kind = KIND_NONE;
            bytes = 0;
        }
    }
    return true;
}

bool kinds_count(struct kinds *kinds, struct heap *heap, kind_census *census,
                 struct heap_error *error) {
    CLEANUP(counter_deinit) struct counter counter = {.kinds = kinds, .census = census};
    if (!search_init(&counter.search, heap, (struct search_options){.lasting_roots_first = true},
                     error)) {
        return false;
    }
    counter.kind_of = pages_allocate(heap->index.object_count, sizeof *counter.kind_of);
    if (!counter.kind_of) {
        return heap_fail_memory(error);
    }
    while (!search_is_over(&counter.search)) {
        if (!search_advance(&counter.search, error) || !count_newcomers(&counter, error)) {
            return false;
        }
    }
    return count_buffers(&counter, error);
}
