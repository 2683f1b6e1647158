/* A path of any length in a bounded number of steps, built from the root down. */
#ifndef ANALYSIS_FOLD_H
#define ANALYSIS_FOLD_H

#include "links.h"

enum {
    FOLD_MAX_KINDS = 4,
    FOLD_MAX_STEPS = 48,
};

/* Links are of one kind if they leave the same slot of the same type. */
struct fold_link {
    const char *type;
    struct link_site site;
};

struct fold_step {
    uint64_t length;
    heap_id object;
    unsigned kind_count;                    /* 0 if there are too many kinds to name */
    struct fold_link kinds[FOLD_MAX_KINDS]; /* the first link of each */
};

struct fold {
    heap_id start;
    uint64_t length;
    size_t step_count;
    struct fold_step steps[FOLD_MAX_STEPS]; /* last, so that a copy can stop at step_count */
};

void fold_append(struct fold *fold, struct fold_link link);

/* The part of a fold that is in use. */
size_t fold_size(const struct fold *fold);

bool fold_describe(struct heap *heap, const struct fold_step *step,
                   const struct ignore_list *ignored, struct heap_path_step *out,
                   struct heap_error *error);

#endif
