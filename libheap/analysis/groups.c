#include "labels.h"
#include "pace.h"
#include "ranking.h"

#include <support/pages.h>

/* An order of the numbers in which each is followed by all that it dominates. */
struct arrangement {
    uint32_t *order;
    uint32_t *counts; /* by number: how many it dominates, with itself */
};

static void arrangement_deinit(struct arrangement *arrangement) {
    pages_free(arrangement->order);
    pages_free(arrangement->counts);
}

static bool arrange(struct arrangement *out, const struct dominators *tree, struct pace *pace,
                    struct heap_error *error) {
    AUTO_PAGES uint32_t *places = pages_allocate(tree->number_count, sizeof *places);
    out->order = pages_allocate(tree->number_count, sizeof *out->order);
    out->counts = pages_allocate(tree->number_count, sizeof *out->counts);
    if (!places || !out->order || !out->counts) {
        return heap_fail_memory(error);
    }
    /* Going up, each subtree takes the next free stretch under its parent, as an offset. */
    for (uint32_t number = tree->number_count - 1; number > 0; number--) {
        places[number] = out->counts[tree->above[number]];
        out->counts[tree->above[number]] += ++out->counts[number];
        if (!pace_advance(pace, 1, error)) {
            return false;
        }
    }
    for (uint32_t number = 1; number < tree->number_count; number++) {
        places[number] += places[tree->above[number]] + 1;
        out->order[places[number]] = number;
        if (!pace_advance(pace, 1, error)) {
            return false;
        }
    }
    return true;
}

static bool add_amounts(struct heap_group *groups, const struct dominators *tree,
                        const uint32_t *labels, struct pace *pace, struct heap_error *error) {
    for (uint32_t number = 1; number < tree->number_count; number++) {
        uint64_t retained = dominators_retained_at(tree, number);
        bool is_object = dominators_is_object(tree, number);
        groups[labels[number]].amount.objects += is_object;
        groups[labels[number]].amount.bytes += is_object ? retained : 0;
        groups[labels[tree->above[number]]].amount.bytes -= retained;
        if (!pace_advance(pace, 1, error)) {
            return false;
        }
    }
    return true;
}

/* Only the members that no other member dominates count. */
static bool add_retained(struct heap_group *groups, const struct dominators *tree,
                         const struct labels *labels, struct pace *pace, struct heap_error *error) {
    CLEANUP(arrangement_deinit) struct arrangement arrangement = {0};
    AUTO_FREE struct outermost {
        uint32_t covered_until; /* the place after the last one's subtree */
        uint64_t most_retained;
    } *outermost = calloc(labels->names.count, sizeof *outermost);
    if (!(outermost || heap_fail_memory(error)) || !arrange(&arrangement, tree, pace, error)) {
        return false;
    }
    for (uint32_t place = 1; place < tree->number_count; place++) {
        uint32_t number = arrangement.order[place];
        uint32_t label = labels->by_number[number];
        if (place >= outermost[label].covered_until) {
            uint64_t retained = dominators_retained_at(tree, number);
            outermost[label].covered_until = place + arrangement.counts[number];
            groups[label].retained_bytes += retained;
            if (retained > outermost[label].most_retained && dominators_is_object(tree, number)) {
                outermost[label].most_retained = retained;
                groups[label].largest = tree->nodes[number].vertex;
            }
        }
        if (!pace_advance(pace, 1, error)) {
            return false;
        }
    }
    return true;
}

static int compare_groups(const void *left_pointer, const void *right_pointer) {
    const struct heap_group *left = left_pointer;
    const struct heap_group *right = right_pointer;
    int order = COMPARE(right->retained_bytes, left->retained_bytes);
    return order != 0 ? order : strcmp(left->name, right->name);
}

bool heap_group(struct heap *heap, enum heap_grouping grouping, struct heap_groups *out,
                struct heap_error *error) {
    *out = (struct heap_groups){0};
    const struct labels *labels = labels_of(heap, grouping, error);
    if (!labels) {
        return false;
    }
    const struct dominators *tree = dominators_of(heap, error);
    AUTO_FREE struct heap_group *groups = calloc(labels->names.count, sizeof *groups);
    if (!groups) {
        return heap_fail_memory(error);
    }
    for (size_t i = 0; i < labels->names.count; i++) {
        groups[i] = (struct heap_group){.name = labels->names.items[i], .largest = HEAP_NO_OBJECT};
    }
    struct pace pace = pace_start(heap, "grouping objects", 4 * (uint64_t)tree->number_count);
    if (!add_amounts(groups, tree, labels->by_number, &pace, error) ||
        !add_retained(groups, tree, labels, &pace, error)) {
        return false;
    }
    size_t count = labels->names.count - 1;
    groups[LABEL_NONE] = groups[count];
    qsort(groups, count, sizeof *groups, compare_groups);
    *out = (struct heap_groups){.items = TAKE(groups), .count = count};
    return true;
}

void heap_groups_deinit(struct heap_groups *groups) {
    free(groups->items);
    *groups = (struct heap_groups){0};
}

bool heap_group_members(struct heap *heap, enum heap_grouping grouping, const char *name,
                        struct heap_objects *out, struct heap_error *error) {
    *out = (struct heap_objects){0};
    const struct labels *labels = labels_of(heap, grouping, error);
    if (!labels) {
        return false;
    }
    const struct dominators *tree = dominators_of(heap, error);
    uint32_t label = LABEL_NONE + 1;
    while (label < labels->names.count && strcmp(labels->names.items[label], name) != 0) {
        label++;
    }
    AUTO_FREE ranked_vector members = {0};
    for (uint32_t number = 1; number < tree->number_count; number++) {
        if (labels->by_number[number] == label && dominators_is_object(tree, number) &&
            (grouping != HEAP_GROUP_ROOT || tree->above[number] == 0) &&
            !vector_push(&members, number)) {
            return heap_fail_memory(error);
        }
    }
    return ranking_publish(tree, &members, out, error);
}
