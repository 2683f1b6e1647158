#include "kinds.h"

#include <heap/diff.h>

#include <string.h>

enum {
    MOST_COMPANIONS = 64 /* that can come along with each new object of another kind */
};

struct heap_diff {
    struct kinds kinds;
    VECTOR(kind_census) censuses;
    VECTOR(struct heap_change) changes;
};

struct heap_diff *heap_diff_create(struct heap_error *error) {
    struct heap_diff *diff = calloc(1, sizeof *diff);
    if (!diff) {
        heap_fail_memory(error);
    }
    return diff;
}

static void forget_changes(struct heap_diff *diff) {
    for (size_t i = 0; i < diff->changes.count; i++) {
        free((void *)(uintptr_t)diff->changes.items[i].path);
    }
    diff->changes.count = 0;
}

void heap_diff_destroy(struct heap_diff *diff) {
    if (!diff) {
        return;
    }
    kinds_deinit(&diff->kinds);
    for (size_t i = 0; i < diff->censuses.count; i++) {
        free(diff->censuses.items[i].items);
    }
    free(diff->censuses.items);
    forget_changes(diff);
    free(diff->changes.items);
    free(diff);
}

bool heap_diff_add(struct heap_diff *diff, struct heap *heap, struct heap_error *error) {
    AUTO_FREE kind_census census = {0};
    if (!kinds_count(&diff->kinds, heap, &census, error)) {
        return false;
    }
    if (!vector_push(&diff->censuses, census)) {
        return heap_fail_memory(error);
    }
    census.items = NULL;
    return true;
}

static struct kind_amount amount_in(const struct heap_diff *diff, size_t heap, uint32_t kind) {
    const kind_census *census = &diff->censuses.items[heap];
    return kind < census->count ? census->items[kind]
                                : (struct kind_amount){.example = HEAP_NO_OBJECT};
}

struct growth {
    int64_t objects;
    int64_t bytes;
    double object_share; /* of the larger of the two figures, and negative for a loss */
    double byte_share;
};

static double share_changed(uint64_t first, uint64_t last) {
    return first == last ? 0
                         : ((double)last - (double)first) / (double)(first > last ? first : last);
}

static struct growth growth_of(const struct heap_diff *diff, uint32_t kind) {
    struct heap_amount first = amount_in(diff, 0, kind).amount;
    struct heap_amount last = amount_in(diff, diff->censuses.count - 1, kind).amount;
    return (struct growth){
        .objects = (int64_t)(last.objects - first.objects),
        .bytes = (int64_t)(last.bytes - first.bytes),
        .object_share = share_changed(first.objects, last.objects),
        .byte_share = share_changed(first.bytes, last.bytes),
    };
}

/* Whether the change in a kind is explained by that in the number of objects that hold it. */
static bool came_along(struct growth held, struct growth holder) {
    if (holder.objects == 0 || llabs(held.objects) / MOST_COMPANIONS > llabs(holder.objects)) {
        return false;
    }
    double ratio = held.byte_share / holder.object_share;
    return ratio > 0 && ratio <= 2;
}

static bool name_path(struct kinds *kinds, uint32_t last, struct heap_change *change) {
    const char *reversed[2 * KIND_MAX_DEPTH];
    size_t length = 0;
    for (uint32_t kind = last; kind != KIND_NONE; kind = kinds->all.items[kind].parent) {
        if (kinds->all.items[kind].loops[0]) {
            reversed[length] = kinds_loop_step(kinds, kind);
            if (!reversed[length++]) {
                return false;
            }
        }
        reversed[length++] = kinds->all.items[kind].label;
    }
    const char **path = calloc(length + 1, sizeof *path);
    for (size_t i = 0; path && i < length; i++) {
        path[i] = reversed[length - 1 - i];
    }
    change->path = path;
    change->path_length = length;
    return path != NULL;
}

/* `series` has the bytes of the kind and its companions in each heap. */
static bool add_change(struct heap_diff *diff, uint32_t kind, const uint64_t *series) {
    size_t last = diff->censuses.count - 1;
    struct growth own = growth_of(diff, kind);
    struct heap_change change = {
        .variable = diff->kinds.all.items[kind].variable,
        .type = diff->kinds.all.items[kind].type,
        .site = diff->kinds.all.items[kind].site,
        .objects_delta = own.objects,
        .own_bytes_delta = own.bytes,
        .bytes_delta = (int64_t)(series[last] - series[0]),
        .is_steady = last > 1,
        .example = amount_in(diff, last, kind).example,
    };
    for (size_t heap = 0; heap < last; heap++) {
        change.is_steady &= series[heap + 1] > series[heap];
    }
    if (change.objects_delta == 0 && change.bytes_delta == 0) {
        return true;
    }
    return vector_reserve(&diff->changes, 1) && name_path(&diff->kinds, kind, &change) &&
           vector_push(&diff->changes, change);
}

static int compare_changes(const void *left_pointer, const void *right_pointer) {
    const struct heap_change *left = left_pointer;
    const struct heap_change *right = right_pointer;
    int order = COMPARE(right->is_steady, left->is_steady);
    order = order != 0 ? order : COMPARE(right->bytes_delta, left->bytes_delta);
    order = order != 0 ? order : COMPARE(left->path_length, right->path_length);
    for (size_t i = 0; order == 0 && i < left->path_length; i++) {
        order = strcmp(left->path[i], right->path[i]);
    }
    order = order != 0 ? order : strcmp(left->type, right->type);
    return order != 0 ? order
                      : strcmp(left->site ? left->site : "", right->site ? right->site : "");
}

static bool find_changes(struct heap_diff *diff) {
    size_t kind_count = diff->kinds.all.count;
    size_t heap_count = diff->censuses.count;
    AUTO_FREE uint32_t *leaders = calloc(kind_count + 1, sizeof *leaders);
    AUTO_FREE uint64_t *series = calloc(kind_count + 1, heap_count * sizeof *series);
    if (!leaders || !series) {
        return false;
    }
    for (uint32_t kind = 0; kind < kind_count; kind++) {
        uint32_t parent = diff->kinds.all.items[kind].parent;
        bool follows = parent != KIND_NONE &&
                       came_along(growth_of(diff, kind), growth_of(diff, leaders[parent]));
        leaders[kind] = follows ? leaders[parent] : kind;
        for (size_t heap = 0; heap < heap_count; heap++) {
            series[leaders[kind] * heap_count + heap] += amount_in(diff, heap, kind).amount.bytes;
        }
    }
    for (uint32_t kind = 0; kind < kind_count; kind++) {
        if (leaders[kind] == kind && !add_change(diff, kind, &series[kind * heap_count])) {
            return false;
        }
    }
    vector_sort(&diff->changes, compare_changes);
    return true;
}

bool heap_diff_compare(struct heap_diff *diff, struct heap_comparison *out,
                       struct heap_error *error) {
    if (diff->censuses.count < 2) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "a diff needs two heaps or more");
    }
    forget_changes(diff);
    if (!find_changes(diff)) {
        return heap_fail_memory(error);
    }
    *out = (struct heap_comparison){
        .first = kinds_total(&diff->censuses.items[0]),
        .last = kinds_total(&diff->censuses.items[diff->censuses.count - 1]),
        .changes = diff->changes.items,
        .change_count = diff->changes.count,
    };
    return true;
}
