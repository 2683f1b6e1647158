#include "immediate.h"

#include "objects.h"

#include <support/pages.h>
#include <support/parallel.h>

enum {
    BIN_SIZE = 1 << 13, /* numbers whose incoming edges are handled together, in the cache */
    LOOKAHEAD = 16,
};

/* The edges outside the tree, between numbers, in bins by target from the highest bin down. */
struct bins {
    struct edge *edges;
    size_t *starts; /* of each bin, and then the end */
    uint32_t count;
};

static void bins_deinit(struct bins *bins) {
    pages_free(bins->edges);
    free(bins->starts);
}

/* Half of the edges, for one thread to sort. */
struct sorter {
    struct edge *edges;
    size_t count;
    const uint32_t *numbers;
    const struct bins *bins;
    size_t *places; /* by bin: first a count, then where its next edge goes */
};

static void count_edges(void *argument) {
    const struct sorter sorter = *(const struct sorter *)argument;
    uint32_t last_bin = sorter.bins->count - 1;
    for (size_t i = 0; i < sorter.count; i++) {
        if (i + 2 * LOOKAHEAD < sorter.count) {
            __builtin_prefetch(&sorter.numbers[sorter.edges[i + 2 * LOOKAHEAD].to]);
        }
        sorter.edges[i].to = sorter.numbers[sorter.edges[i].to];
        sorter.places[last_bin - sorter.edges[i].to / BIN_SIZE]++;
    }
}

static void place_edges(void *argument) {
    const struct sorter sorter = *(const struct sorter *)argument;
    struct edge *sorted = sorter.bins->edges;
    uint32_t last_bin = sorter.bins->count - 1;
    for (size_t i = 0; i < sorter.count; i++) {
        sorted[sorter.places[last_bin - sorter.edges[i].to / BIN_SIZE]++] = sorter.edges[i];
    }
}

static bool sort_into_bins(struct bins *bins, struct spanning *spanning, const uint32_t *numbers) {
    size_t count = spanning->other_count;
    AUTO_PAGES struct edge *edges = TAKE(spanning->others);
    bins->count = (spanning->count - 1) / BIN_SIZE + 1;
    bins->edges = pages_allocate(count, sizeof *bins->edges);
    bins->starts = calloc(bins->count + 1, sizeof *bins->starts);
    AUTO_FREE size_t *places = calloc(2 * (size_t)bins->count, sizeof *places);
    if (!bins->edges || !bins->starts || !places) {
        return false;
    }
    struct sorter first = {edges, count / 2, numbers, bins, places};
    struct sorter second = {edges + count / 2, count - count / 2, numbers, bins,
                            places + bins->count};
    parallel_pair(count_edges, &first, &second);
    for (uint32_t bin = 0; bin < bins->count; bin++) {
        bins->starts[bin + 1] = bins->starts[bin] + first.places[bin] + second.places[bin];
        second.places[bin] = bins->starts[bin] + first.places[bin];
        first.places[bin] = bins->starts[bin];
    }
    parallel_pair(place_edges, &first, &second);
    return true;
}

/* The spanning tree, whose finished part is compressed as it is climbed. */
struct branch {
    uint32_t ancestor;
    uint32_t least; /* semidominator, from here up to but not including the ancestor */
};

static void plant_forest(struct branch *forest, const struct spanning *spanning) {
    struct depth_reader depths = spanning_depths(spanning);
    /* Until semidominators are sought, `least` is free to hold the latest number at each depth. */
    for (uint32_t number = 1; number < spanning->count; number++) {
        uint32_t depth = spanning_next_depth(&depths, number);
        forest[number].ancestor = forest[depth - 1].least;
        forest[depth].least = number;
    }
}

static inline uint32_t lesser(uint32_t left, uint32_t right) {
    return left < right ? left : right;
}

/* The lowest number from which `target` is reached through `source` and higher numbers only. */
static inline uint32_t lowest_entry(struct branch *forest, uint32_t source, uint32_t target) {
    uint32_t least = source;
    while (source > target) {
        struct branch *branch = &forest[source];
        if (branch->ancestor > target) {
            struct branch above = forest[branch->ancestor];
            *branch = (struct branch){above.ancestor, lesser(branch->least, above.least)};
        }
        least = lesser(least, branch->least);
        source = branch->ancestor;
    }
    return least;
}

struct bin_work {
    uint32_t first_edge[BIN_SIZE]; /* 1 + its place; each edge's `to` then links to the next */
    struct edge found[BIN_SIZE];   /* from semidominators that are not parents */
};

/* Returns how many semidominators it put in work->found. */
static size_t solve_bin(struct branch *forest, struct id_range numbers, struct edge *edges,
                        uint32_t edge_count, struct bin_work *work) {
    memset(work->first_edge, 0, ((numbers.end - 1) % BIN_SIZE + 1) * sizeof *work->first_edge);
    for (uint32_t i = 0; i < edge_count; i++) {
        __builtin_prefetch(&forest[edges[i].from]);
        uint32_t *first = &work->first_edge[edges[i].to % BIN_SIZE];
        edges[i].to = *first;
        *first = i + 1;
    }
    for (uint32_t i = 0; i < edge_count; i++) {
        __builtin_prefetch(&forest[forest[edges[i].from].ancestor]);
    }
    size_t found = 0;
    for (uint32_t number = numbers.end; number-- > numbers.first;) {
        uint32_t parent = forest[number].ancestor;
        uint32_t least = parent;
        for (uint32_t link = work->first_edge[number % BIN_SIZE]; link != 0;
             link = edges[link - 1].to) {
            least = lesser(least, lowest_entry(forest, edges[link - 1].from, number));
        }
        forest[number].least = least;
        work->found[found] = (struct edge){least, number};
        found += least != parent;
    }
    return found;
}

/* Overwrites the first `count` edges of the bins with those from such semidominators. */
static bool find_semidominators(struct bins *bins, const struct spanning *spanning, size_t *count,
                                const struct heap *heap, struct heap_error *error) {
    AUTO_PAGES struct branch *forest = pages_allocate(spanning->count, sizeof *forest);
    AUTO_FREE struct bin_work *work = malloc(sizeof *work);
    if (!forest || !work) {
        return heap_fail_memory(error);
    }
    plant_forest(forest, spanning);
    struct pace pace = pace_start(heap, "finding dominators", spanning->count);
    struct id_range numbers = {.first = spanning->count};
    *count = 0;
    for (uint32_t bin = 0; bin < bins->count; bin++) {
        numbers = (struct id_range){(bins->count - 1 - bin) * BIN_SIZE, numbers.first};
        size_t found = solve_bin(forest, numbers, bins->edges + bins->starts[bin],
                                 (uint32_t)(bins->starts[bin + 1] - bins->starts[bin]), work);
        memcpy(bins->edges + *count, work->found, found * sizeof *work->found);
        *count += found;
        if (!pace_advance(&pace, numbers.end - numbers.first, error)) {
            return false;
        }
    }
    return true;
}

/* For each number, 1 + its semidominator, or 0 if that is its parent. */
static uint32_t *semidominators(struct spanning *spanning, const uint32_t *numbers,
                                const struct heap *heap, struct heap_error *error) {
    CLEANUP(bins_deinit) struct bins bins = {0};
    size_t count;
    if (!(sort_into_bins(&bins, spanning, numbers) || heap_fail_memory(error)) ||
        !find_semidominators(&bins, spanning, &count, heap, error)) {
        return NULL;
    }
    uint32_t *semis = pages_allocate(spanning->count, sizeof *semis);
    if (!semis) {
        heap_fail_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        semis[bins.edges[i].to] = bins.edges[i].from + 1;
    }
    return semis;
}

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
static bool resolve_dominators(uint32_t *semis, const struct spanning *spanning,
                               const struct heap *heap, struct heap_error *error) {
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
        if (number % BIN_SIZE == 0 && !pace_advance(&pace, BIN_SIZE, error)) {
            return false;
        }
    }
    return true;
}

uint32_t *immediate_dominators(struct spanning *spanning, const uint32_t *numbers,
                               const struct heap *heap, struct heap_error *error) {
    AUTO_PAGES uint32_t *semis = semidominators(spanning, numbers, heap, error);
    return semis && resolve_dominators(semis, spanning, heap, error) ? TAKE(semis) : NULL;
}
