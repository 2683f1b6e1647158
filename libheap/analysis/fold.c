#include "fold.h"

#include <inttypes.h>

enum {
    SHORTEST_RUN = 4,        /* of one kind of link */
    SHORTEST_MIXED_RUN = 12, /* in steps, of a few kinds */
};

/* The step's kind_count if the link is of none of its kinds. */
static unsigned place_of_kind(const struct fold_step *step, const struct fold_link *link) {
    unsigned i = 0;
    while (i < step->kind_count &&
           (step->kinds[i].type != link->type || step->kinds[i].site.slot != link->site.slot)) {
        i++;
    }
    return i;
}

/*
 * Makes one step of the last `count`, unless they have more than `most_kinds` between them, or a
 * kind comes only once, as the ways into and out of a structure do.
 */
static bool merge_last(struct fold *fold, size_t count, unsigned most_kinds) {
    if (fold->step_count < count) {
        return false;
    }
    struct fold_step *steps = &fold->steps[fold->step_count - count];
    struct fold_step merged = {.object = steps[count - 1].object};
    uint64_t uses[FOLD_MAX_KINDS] = {0};
    for (size_t i = 0; i < count; i++) {
        merged.length += steps[i].length;
        for (unsigned k = 0; k < steps[i].kind_count; k++) {
            unsigned place = place_of_kind(&merged, &steps[i].kinds[k]);
            if (place == most_kinds) {
                return false;
            }
            if (place == merged.kind_count) {
                merged.kinds[merged.kind_count++] = steps[i].kinds[k];
            }
            uses[place] += steps[i].length;
        }
    }
    for (unsigned k = 0; k < merged.kind_count; k++) {
        if (uses[k] == 1) {
            return false;
        }
    }
    steps[0] = merged;
    fold->step_count -= count - 1;
    return true;
}

/* The two ends of a path say the most, so the middle gives way. */
static void elide_middle(struct fold *fold) {
    struct fold_step *middle = &fold->steps[FOLD_MAX_STEPS / 2];
    middle->kind_count = 0;
    middle->length += middle[1].length;
    middle->object = middle[1].object;
    fold->step_count--;
    memmove(middle + 1, middle + 2, (fold->step_count - FOLD_MAX_STEPS / 2 - 1) * sizeof *middle);
}

void fold_append(struct fold *fold, struct fold_link link) {
    fold->length++;
    struct fold_step *last = fold->step_count > 0 ? &fold->steps[fold->step_count - 1] : NULL;
    if (last && last->length > 1 && place_of_kind(last, &link) < last->kind_count) {
        last->length++;
        last->object = link.site.object;
        return;
    }
    if (fold->step_count == FOLD_MAX_STEPS) {
        elide_middle(fold);
    }
    fold->steps[fold->step_count++] = (struct fold_step){
        .length = 1,
        .object = link.site.object,
        .kind_count = 1,
        .kinds = {link},
    };
    /* An elided step has no kinds, and so must stay out of any merge. */
    size_t first_mergeable =
        fold->step_count > FOLD_MAX_STEPS / 2 && fold->steps[FOLD_MAX_STEPS / 2].kind_count == 0
            ? FOLD_MAX_STEPS / 2 + 1
            : 0;
    size_t mergeable = fold->step_count - first_mergeable;
    if (mergeable >= SHORTEST_RUN && !merge_last(fold, SHORTEST_RUN, 1) &&
        mergeable >= SHORTEST_MIXED_RUN) {
        merge_last(fold, SHORTEST_MIXED_RUN, FOLD_MAX_KINDS);
    }
}

size_t fold_size(const struct fold *fold) {
    return offsetof(struct fold, steps) + fold->step_count * sizeof(struct fold_step);
}

bool fold_describe(struct heap *heap, const struct fold_step *step,
                   const struct ignore_list *ignored, struct heap_path_step *out,
                   struct heap_error *error) {
    const char *labels[FOLD_MAX_KINDS];
    size_t label_count = 0;
    const char *joined = "...";
    *out = (struct heap_path_step){.object = step->object, .length = step->length};
    for (unsigned i = 0; joined && i < step->kind_count; i++) {
        struct heap_path_step link;
        if (!links_step(heap, step->kinds[i].site, ignored, &link, error)) {
            return false;
        }
        bool is_new = true;
        for (size_t k = 0; k < label_count; k++) {
            is_new &= labels[k] != link.label;
        }
        if (i == 0) {
            out->field = link.field;
            joined = link.label;
        } else if (is_new) {
            joined = string_pool_format(&heap->names, "%s|%s", joined, link.label);
        }
        if (is_new) {
            labels[label_count++] = link.label;
        }
    }
    out->label = joined;
    if (joined && step->length > 1) {
        out->label =
            string_pool_format(&heap->names, "%s%s%s{%" PRIu64 "}", label_count > 1 ? "(" : "",
                               joined, label_count > 1 ? ")" : "", step->length);
    }
    return out->label || heap_fail_memory(error);
}
