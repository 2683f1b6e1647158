#include "semidominators.h"

#include "objects.h"

#include <support/pages.h>
#include <support/parallel.h>

enum {
    LOOKAHEAD = 8,
    MOST_KEPT_SOURCES = 32,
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
        if (i + 4 * LOOKAHEAD < sorter.count) {
            __builtin_prefetch(&sorter.numbers[sorter.edges[i + 4 * LOOKAHEAD].to]);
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

static void run_both(void (*task)(void *), struct sorter *first, struct sorter *second) {
    if (first->count > CHUNK_SIZE) {
        parallel_pair(task, first, second);
    } else {
        task(first);
        task(second);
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
    run_both(count_edges, &first, &second);
    for (uint32_t bin = 0; bin < bins->count; bin++) {
        bins->starts[bin + 1] = bins->starts[bin] + first.places[bin] + second.places[bin];
        second.places[bin] = bins->starts[bin] + first.places[bin];
        first.places[bin] = bins->starts[bin];
    }
    run_both(place_edges, &first, &second);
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

/* Climbs from `source` to the first number at most `limit`. Gives the least semidominator passed.
 */
static inline uint32_t climb(struct branch *forest, uint32_t *source, uint32_t limit) {
    uint32_t number = *source;
    uint32_t least = number;
    while (number > limit) {
        struct branch *branch = &forest[number];
        if (branch->ancestor > limit) {
            struct branch above = forest[branch->ancestor];
            *branch = (struct branch){above.ancestor, lesser(branch->least, above.least)};
        }
        least = lesser(least, branch->least);
        number = branch->ancestor;
    }
    *source = number;
    return least;
}

/* An edge whose climb has ended in its own bin, and must wait for the numbers above its target. */
struct late_edge {
    uint32_t source;
    uint32_t next; /* 1 + the place of another with the same target, or 0 */
};

struct target {
    uint32_t parent;
    uint32_t least;
    uint32_t first_late;
    uint32_t edge_count;
};

struct solver {
    struct branch *forest;
    struct id_range numbers; /* of the bin */
    struct target targets[BIN_SIZE];
    uint32_t joined[BIN_SIZE];
    VECTOR(struct late_edge) late;
};

/* Climbs through the finished bins do not depend on each other, so their misses can overlap. */
static void climb_to_bin(struct solver *solver, const struct edge *edges, size_t count) {
    struct branch *forest = solver->forest;
    struct late_edge *late = solver->late.items;
    uint32_t late_count = 0;
    uint32_t limit = solver->numbers.end - 1;
    for (size_t i = 0; i < count; i++) {
        if (i + 4 * LOOKAHEAD < count) {
            __builtin_prefetch(&forest[edges[i + 4 * LOOKAHEAD].from]);
            __builtin_prefetch(&forest[forest[edges[i + 2 * LOOKAHEAD].from].ancestor]);
            __builtin_prefetch(
                &forest[forest[forest[edges[i + LOOKAHEAD].from].ancestor].ancestor]);
        }
        struct edge edge = edges[i];
        struct target *target = &solver->targets[edge.to % BIN_SIZE];
        target->edge_count++;
        if (target->least == 0) {
            continue;
        }
        target->least = lesser(target->least, climb(forest, &edge.from, limit));
        if (edge.from > edge.to) {
            late[late_count++] = (struct late_edge){edge.from, target->first_late};
            target->first_late = late_count;
        }
    }
}

static bool solve_bin(struct solver *solver, const struct edge *edges, size_t count) {
    struct branch *forest = solver->forest;
    struct id_range numbers = solver->numbers;
    if (count > UINT32_MAX || !vector_reserve(&solver->late, count + 1)) {
        return false;
    }
    for (uint32_t number = numbers.first; number < numbers.end; number++) {
        uint32_t parent = forest[number].ancestor;
        solver->targets[number % BIN_SIZE] = (struct target){.parent = parent, .least = parent};
    }
    climb_to_bin(solver, edges, count);
    for (uint32_t number = numbers.end; number-- > numbers.first;) {
        struct target *target = &solver->targets[number % BIN_SIZE];
        for (uint32_t link = target->first_late; link != 0;) {
            struct late_edge edge = solver->late.items[link - 1];
            target->least = lesser(target->least, climb(forest, &edge.source, number));
            link = edge.next;
        }
        forest[number].least = target->least;
    }
    return true;
}

/* Stores those of the bin's numbers whose semidominators are not their parents, and counts them. */
static size_t list_joins(struct solver *solver) {
    size_t count = 0;
    for (uint32_t number = solver->numbers.first; number < solver->numbers.end; number++) {
        const struct target *target = &solver->targets[number % BIN_SIZE];
        solver->joined[count] = number;
        count += target->least != target->parent;
    }
    return count;
}

static bool keep_joins(struct joins *joins, const struct solver *solver, const struct edge *edges,
                       size_t edge_count, const uint32_t *joined, size_t joined_count) {
    if (!vector_reserve(&joins->edges, joined_count * (MOST_KEPT_SOURCES + 1) + 1)) {
        return false;
    }
    struct edge *next = joins->edges.items + joins->edges.count;
    for (size_t i = 0; i < joined_count; i++) {
        const struct target *target = &solver->targets[joined[i] % BIN_SIZE];
        bool is_crowded = target->edge_count > MOST_KEPT_SOURCES;
        *next++ = (struct edge){is_crowded ? JOINS_CROWDED : target->parent, joined[i]};
    }
    for (size_t i = 0; i < edge_count; i++) {
        const struct target *target = &solver->targets[edges[i].to % BIN_SIZE];
        *next = edges[i];
        next += (target->least != target->parent) & (target->edge_count <= MOST_KEPT_SOURCES);
    }
    joins->edges.count = (size_t)(next - joins->edges.items);
    joins->bounds[solver->numbers.first / BIN_SIZE] = joins->edges.count;
    return true;
}

/* Overwrites the first `count` edges of the bins with those from semidominators to their joins. */
static bool solve_bins(struct bins *bins, struct solver *solver, struct joins *joins, size_t *count,
                       struct pace pace, struct heap_error *error) {
    solver->numbers.first = (uint32_t)pace.total;
    for (uint32_t bin = 0; bin < bins->count; bin++) {
        solver->numbers =
            (struct id_range){(bins->count - 1 - bin) * BIN_SIZE, solver->numbers.first};
        const struct edge *edges = bins->edges + bins->starts[bin];
        size_t edge_count = bins->starts[bin + 1] - bins->starts[bin];
        if (!solve_bin(solver, edges, edge_count)) {
            return heap_fail_memory(error);
        }
        const uint32_t *joined = solver->joined;
        size_t joined_count = list_joins(solver);
        if (joins->edges.count > pace.total) {
            joins_deinit(joins);
        }
        if (joins->bounds && !keep_joins(joins, solver, edges, edge_count, joined, joined_count)) {
            return heap_fail_memory(error);
        }
        for (size_t i = 0; i < joined_count; i++) {
            bins->edges[(*count)++] =
                (struct edge){solver->targets[joined[i] % BIN_SIZE].least, joined[i]};
        }
        if (!pace_advance(&pace, solver->numbers.end - solver->numbers.first, error)) {
            return false;
        }
    }
    return true;
}

static bool solve(struct bins *bins, const struct spanning *spanning, struct joins *joins,
                  size_t *count, const struct heap *heap, struct heap_error *error) {
    AUTO_PAGES struct branch *forest = pages_allocate(spanning->count, sizeof *forest);
    AUTO_FREE struct solver *solver = calloc(1, sizeof *solver);
    joins->bounds = calloc(bins->count + 1, sizeof *joins->bounds);
    if (!forest || !solver || !joins->bounds) {
        return heap_fail_memory(error);
    }
    plant_forest(forest, spanning);
    solver->forest = forest;
    bool is_solved = solve_bins(bins, solver, joins, count,
                                pace_start(heap, "finding dominators", spanning->count), error);
    free(solver->late.items);
    return is_solved;
}

uint32_t *semidominators_find(struct spanning *spanning, const uint32_t *numbers,
                              struct joins *joins, const struct heap *heap,
                              struct heap_error *error) {
    CLEANUP(bins_deinit) struct bins bins = {0};
    size_t count = 0;
    if (!heap_report_progress(heap, "sorting references", 0, 0, error) ||
        !(sort_into_bins(&bins, spanning, numbers) || heap_fail_memory(error)) ||
        !solve(&bins, spanning, joins, &count, heap, error)) {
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
