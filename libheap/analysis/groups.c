#include "owners.h"
#include "pace.h"
#include "ranking.h"

/* Goes through the members of every group, in the arranged order of the dominator tree. */
struct census {
    struct heap *heap;
    const struct dominators *tree;
    enum heap_grouping grouping;
    struct owners owners;
    const char *unknown_site;
    struct pace pace;
    uint32_t next_place;
    struct object_batch batch;
    const char *names[SCAN_OBJECTS]; /* of the batch's groups; NULL for an object in none */
};

static void census_deinit(struct census *census) {
    owners_deinit(&census->owners);
}

static bool census_init(struct census *census, struct heap *heap, enum heap_grouping grouping,
                        struct heap_error *error) {
    census->heap = heap;
    census->grouping = grouping;
    census->tree = dominators_arrange(heap, error);
    if (!census->tree ||
        (grouping == HEAP_GROUP_ROOT && !owners_init(&census->owners, heap, error))) {
        return false;
    }
    census->pace = pace_start(heap, "grouping objects", census->tree->count);
    census->unknown_site = string_pool_intern(&heap->names, "(site not recorded)");
    return census->unknown_site || heap_fail_memory(error);
}

static bool census_next(struct census *census, struct heap_error *error) {
    const struct dominators *tree = census->tree;
    struct object_batch *batch = &census->batch;
    objects_load(census->heap, tree->order + census->next_place, tree->count - census->next_place,
                 batch);
    census->next_place += (uint32_t)batch->count;
    if ((census->grouping == HEAP_GROUP_TYPE && !objects_name_types(census->heap, batch, error)) ||
        (census->grouping == HEAP_GROUP_SITE && !objects_name_sites(census->heap, batch, error))) {
        return false;
    }
    for (size_t i = 0; i < batch->count; i++) {
        if (census->grouping == HEAP_GROUP_TYPE) {
            census->names[i] = batch->types[i];
        } else if (census->grouping == HEAP_GROUP_SITE) {
            census->names[i] = batch->sites[i] ? batch->sites[i] : census->unknown_site;
        } else if (dominators_parent(tree, batch->ids[i]) == HEAP_NO_OBJECT) {
            census->names[i] = owners_name(&census->owners, census->heap, batch->ids[i]);
        } else {
            census->names[i] = NULL;
        }
    }
    return pace_advance(&census->pace, batch->count, error);
}

struct tally {
    VECTOR(struct heap_group) groups;
    VECTOR(uint32_t) covered_until; /* by group: the end of its last outermost member's subtree */
    struct map by_name;             /* to 1 + its index */
    size_t current;
};

static void tally_deinit(struct tally *tally) {
    free(tally->groups.items);
    free(tally->covered_until.items);
    map_deinit(&tally->by_name);
}

/* False when out of memory. */
static bool make_current(struct tally *tally, const char *name) {
    uint64_t *number = map_insert(&tally->by_name, (uintptr_t)name);
    if (number && *number == 0 && vector_push(&tally->covered_until, 0) &&
        vector_push(&tally->groups, (struct heap_group){.name = name, .largest = HEAP_NO_OBJECT})) {
        *number = tally->groups.count;
    }
    tally->current = number ? *number - 1 : SIZE_MAX;
    return tally->current != SIZE_MAX;
}

static bool tally_batch(struct tally *tally, const struct census *census) {
    const struct dominators *tree = census->tree;
    for (size_t i = 0; i < census->batch.count; i++) {
        /* An object in no group lies under the last member, and so under its root. */
        if (census->names[i] && !make_current(tally, census->names[i])) {
            return false;
        }
        struct heap_group *group = &tally->groups.items[tally->current];
        group->amount.objects++;
        group->amount.bytes += census->batch.bytes[i];
        uint32_t place = census->next_place - (uint32_t)(census->batch.count - i);
        if (place < tally->covered_until.items[tally->current]) {
            continue;
        }
        heap_id object = census->batch.ids[i];
        uint64_t retained = dominators_retained(tree, object);
        tally->covered_until.items[tally->current] = place + dominators_subtree_count(tree, object);
        group->retained_bytes += retained;
        if (group->largest == HEAP_NO_OBJECT ||
            retained > dominators_retained(tree, group->largest)) {
            group->largest = object;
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
    CLEANUP(census_deinit) struct census census = {0};
    CLEANUP(tally_deinit) struct tally tally = {0};
    if (!census_init(&census, heap, grouping, error)) {
        return false;
    }
    while (census.next_place < census.tree->count) {
        if (!census_next(&census, error) ||
            !(tally_batch(&tally, &census) || heap_fail_memory(error))) {
            return false;
        }
    }
    uint64_t shared_buffers = dominators_external(census.tree, HEAP_NO_OBJECT);
    if (grouping == HEAP_GROUP_ROOT && shared_buffers > 0) {
        if (!make_current(&tally, census.owners.shared)) {
            return heap_fail_memory(error);
        }
        tally.groups.items[tally.current].retained_bytes += shared_buffers;
    }
    vector_sort(&tally.groups, compare_groups);
    *out = (struct heap_groups){.items = TAKE(tally.groups.items), .count = tally.groups.count};
    return true;
}

void heap_groups_deinit(struct heap_groups *groups) {
    free(groups->items);
    *groups = (struct heap_groups){0};
}

bool heap_group_members(struct heap *heap, enum heap_grouping grouping, const char *name,
                        struct heap_objects *out, struct heap_error *error) {
    *out = (struct heap_objects){0};
    CLEANUP(census_deinit) struct census census = {0};
    AUTO_FREE id_vector members = {0};
    name = string_pool_intern(&heap->names, name);
    if (!(name || heap_fail_memory(error)) || !census_init(&census, heap, grouping, error)) {
        return false;
    }
    while (census.next_place < census.tree->count) {
        if (!census_next(&census, error)) {
            return false;
        }
        for (size_t i = 0; i < census.batch.count; i++) {
            if (census.names[i] == name && !vector_push(&members, census.batch.ids[i])) {
                return heap_fail_memory(error);
            }
        }
    }
    return ranking_publish(census.tree, &members, out, error);
}
