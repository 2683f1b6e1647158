#include "labels.h"

#include "dominators.h"
#include "owners.h"
#include "pace.h"

#include <support/pages.h>

struct labeller {
    struct heap *heap;
    const struct dominators *tree;
    struct labels labels;
    struct map by_name;
    struct pace pace;
};

void labels_deinit(struct labels *labels) {
    pages_free(labels->by_number);
    free(labels->names.items);
}

static void labeller_deinit(struct labeller *labeller) {
    labels_deinit(&labeller->labels);
    map_deinit(&labeller->by_name);
}

static bool set_label(struct labeller *labeller, uint32_t number, const char *name,
                      struct heap_error *error) {
    struct labels *labels = &labeller->labels;
    uint64_t *label = name ? map_insert(&labeller->by_name, (uintptr_t)name) : NULL;
    if (label && *label == LABEL_NONE && vector_push(&labels->names, name)) {
        *label = labels->names.count - 1;
    }
    if (!label || *label == LABEL_NONE) {
        return heap_fail_memory(error);
    }
    labels->by_number[number] = (uint32_t)*label;
    return true;
}

static bool label_objects(struct labeller *labeller, bool by_site, struct heap_error *error) {
    struct heap *heap = labeller->heap;
    const char *unknown = string_pool_intern(&heap->names, "(site not recorded)");
    struct index_cursor cursor = index_cursor(&heap->index, 0, heap->index.object_count, false);
    struct object_batch batch;
    const char **names = by_site ? batch.sites : batch.types;
    while (dominators_next_reachable(labeller->tree, &cursor, &batch)) {
        if (!(by_site ? objects_name_sites : objects_name_types)(heap, &batch, error) ||
            !pace_advance(&labeller->pace, batch.count, error)) {
            return false;
        }
        for (size_t i = 0; i < batch.count; i++) {
            uint32_t number = labeller->tree->numbers[batch.ids[i]];
            if (!set_label(labeller, number, names[i] ? names[i] : unknown, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool label_by_root(struct labeller *labeller, struct heap_error *error) {
    const struct dominators *tree = labeller->tree;
    uint32_t *labels = labeller->labels.by_number;
    CLEANUP(owners_deinit) struct owners owners = {0};
    if (!owners_init(&owners, labeller->heap, error)) {
        return false;
    }
    for (uint32_t number = 1; number < tree->number_count; number++) {
        labels[number] = labels[tree->above[number]];
        if (tree->above[number] == 0 &&
            !set_label(labeller, number, owners_name(&owners, tree->nodes[number].vertex), error)) {
            return false;
        }
        if (!pace_advance(&labeller->pace, 1, error)) {
            return false;
        }
    }
    return true;
}

const struct labels *labels_of(struct heap *heap, enum heap_grouping grouping,
                               struct heap_error *error) {
    if ((unsigned)grouping >= DOMINATORS_GROUPINGS) {
        heap_error_set(error, HEAP_ERROR_ARGUMENT, "no grouping has the number %d", (int)grouping);
        return NULL;
    }
    struct dominators *tree = dominators_of(heap, error);
    if (!tree || tree->labels[grouping].by_number) {
        return tree ? &tree->labels[grouping] : NULL;
    }
    CLEANUP(labeller_deinit)
    struct labeller labeller = {
        .heap = heap,
        .tree = tree,
        .labels.by_number = pages_allocate(tree->number_count, sizeof(uint32_t)),
        .pace = pace_start(heap, "naming objects", tree->number_count),
    };
    if (!labeller.labels.by_number || !vector_push(&labeller.labels.names, "(external buffer)")) {
        heap_fail_memory(error);
        return NULL;
    }
    if (grouping == HEAP_GROUP_ROOT
            ? !label_by_root(&labeller, error)
            : !label_objects(&labeller, grouping == HEAP_GROUP_SITE, error)) {
        return NULL;
    }
    tree->labels[grouping] = labeller.labels;
    labeller.labels = (struct labels){0};
    return &tree->labels[grouping];
}
