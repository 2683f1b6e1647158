#include "immediate.h"

#include <support/pages.h>

/* What a vertex on the current branch of the spanning tree did to the path of dominators. */
struct level {
    uint32_t place;    /* of the vertex in the path, which it ends */
    uint32_t replaced; /* what was there, to be put back when the branch is left */
};

/* The last place, up to `last`, whose number is at most `limit`. */
static inline uint32_t deepest_within(const uint32_t *path, uint32_t last, uint32_t limit) {
    uint32_t low = 0;
    for (uint32_t span = last + 1; span > 1; span -= span / 2) {
        low += path[low + span / 2] <= limit ? span / 2 : 0;
    }
    return low;
}

/*
 * A dominator is the deepest of the parent's, or the parent, that is no deeper than the
 * semidominator. Climbing to it is quadratic under a long list, so the path is kept and bisected.
 */
bool immediate_dominators(uint32_t *semis, const struct spanning *spanning, const struct heap *heap,
                          struct heap_error *error) {
    AUTO_PAGES uint32_t *path = pages_allocate(spanning->count, sizeof *path);
    AUTO_PAGES struct level *levels = pages_allocate(spanning->count, sizeof *levels);
    if (!path || !levels) {
        return heap_fail_memory(error);
    }
    struct pace pace = pace_start(heap, "building the dominator tree", spanning->count);
    struct depth_reader depths = spanning_depths(spanning);
    uint32_t depth = 0;
    for (uint32_t number = 1; number < spanning->count; number++) {
        uint32_t next_depth = spanning_next_depth(&depths, number);
        for (; depth >= next_depth; depth--) {
            path[levels[depth].place] = levels[depth].replaced;
        }
        uint32_t place = levels[depth].place;
        if (semis[number] != 0) {
            place = deepest_within(path, place, semis[number] - 1);
        }
        semis[number] = path[place];
        levels[++depth] = (struct level){place + 1, path[place + 1]};
        path[place + 1] = number;
        if (number % PACE_STRIDE == 0 && !pace_advance(&pace, PACE_STRIDE, error)) {
            return false;
        }
    }
    return true;
}
