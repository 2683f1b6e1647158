#include "outline.h"

#include <heap/path.h>
#include <support/vector.h>

#include <string.h>
#include <sys/param.h>

enum {
    CANDIDATES = 256,
    LEAST_SHARE = 100, /* a branch retains at least one part in so many */
};

/* `found` is largest first, and a dominator retains more than anything under it. */
static bool find_holder(struct heap *heap, const struct outline *found, heap_id object, size_t *out,
                        struct heap_error *error) {
    size_t larger = found->count;
    for (struct heap_retention retention; object != HEAP_NO_OBJECT; object = retention.dominator) {
        if (!heap_retention(heap, object, &retention, error)) {
            return false;
        }
        while (larger > 0 && found->branches[larger - 1].outermost_bytes < retention.bytes) {
            larger--;
        }
        for (size_t index = larger;
             index > 0 && found->branches[index - 1].outermost_bytes == retention.bytes; index--) {
            if (found->branches[index - 1].outermost == object) {
                *out = index - 1;
                return true;
            }
        }
    }
    *out = NO_BRANCH;
    return true;
}

static bool consider(struct heap *heap, heap_id object, uint64_t least_bytes, struct outline *found,
                     struct heap_error *error) {
    struct heap_retention retention;
    size_t above;
    if (!heap_retention(heap, object, &retention, error)) {
        return false;
    }
    if (retention.bytes < least_bytes) {
        return true;
    }
    struct heap_object own;
    struct heap_object holder = {.type = ""};
    if (!find_holder(heap, found, object, &above, error) ||
        !heap_describe(heap, object, &own, error) ||
        (above != NO_BRANCH &&
         !heap_describe(heap, found->branches[above].object, &holder, error))) {
        return false;
    }
    /* The halves and quarters of a tree say nothing that its top has not. */
    if (strcmp(own.type, holder.type) == 0) {
        return true;
    }
    struct branch *branch = above != NO_BRANCH ? &found->branches[above] : NULL;
    if (!branch ||
        branch->outermost_bytes - retention.bytes >= MIN(least_bytes, retention.bytes / 8)) {
        branch = &found->branches[found->count++];
        *branch = (struct branch){
            .outermost = object, .outermost_bytes = retention.bytes, .holder = above};
    }
    branch->object = object;
    branch->retained_bytes = retention.bytes;

    /* The heap remembers the search, so that naming the branch later is quick. */
    CLEANUP(heap_path_deinit) struct heap_path path = {0};
    return heap_chain_length(heap, object, &branch->cells, error) &&
           heap_path_to(heap, object, &path, error);
}

/* Appends the branches under `holder`, which is at `place` in `out`. At most OUTLINE_SIZE deep. */
static void put_in_order(const struct outline *found, size_t holder, size_t place,
                         struct outline *out) {
    struct branch *last = NULL;
    for (size_t index = 0; index < found->count; index++) {
        if (found->branches[index].holder == holder) {
            last = &out->branches[out->count++];
            *last = found->branches[index];
            last->holder = place;
            last->depth = place == NO_BRANCH ? 0 : out->branches[place].depth + 1;
            put_in_order(found, index, out->count - 1, out);
        }
    }
    if (last) {
        last->is_last = true;
    }
}

bool outline_of(struct heap *heap, struct outline *out, struct heap_error *error) {
    CLEANUP(heap_objects_deinit) struct heap_objects largest = {0};
    struct outline found = {0};
    uint64_t total;
    if (!heap_retained_total(heap, &total, error) ||
        !heap_largest(heap, CANDIDATES, &largest, error)) {
        return false;
    }
    for (size_t index = 0; index < largest.count && found.count < OUTLINE_SIZE; index++) {
        if (!consider(heap, largest.items[index], total / LEAST_SHARE, &found, error)) {
            return false;
        }
    }
    out->count = 0;
    put_in_order(&found, NO_BRANCH, NO_BRANCH, out);
    return true;
}
