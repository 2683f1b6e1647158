/* workloads NAME HEAP_MIB: programs that each stress a collector in another way. */
#include "heap.h"

#include "support/random.h"

/* Cheaper than a division, which would be a large part of these loops. */
static inline size_t pick(uint64_t *random, size_t count) {
    return (size_t)(((random_next(random) >> 32) * count) >> 32);
}

static inline void set_slot(context heap, handle table, size_t index, void *value) {
    struct table *holder = held(table);
    store(heap, holder, &holder->slots[index], value);
}

static inline void *get_slot(handle table, size_t index) {
    return ((struct table *)held(table))->slots[index];
}

static struct node *build_upwards(context heap, int depth) {
    if (depth == 0) {
        return new_node(heap, NULL, NULL, 0);
    }
    handle left = hold(heap, build_upwards(heap, depth - 1));
    struct node *right = build_upwards(heap, depth - 1);
    return new_node(heap, let_go(heap, left), right, 0);
}

static struct node *build_downwards(context heap, struct node *node, int depth) {
    if (depth == 0) {
        return node;
    }
    handle parent = hold(heap, node);
    struct node *child = new_node(heap, NULL, NULL, 0);
    node = held(parent);
    store(heap, node, &node->left, child);
    child = new_node(heap, NULL, NULL, 0);
    node = held(parent);
    store(heap, node, &node->right, child);
    build_downwards(heap, node->left, depth - 1);
    node = held(parent);
    build_downwards(heap, node->right, depth - 1);
    return let_go(heap, parent);
}

static long count(const struct node *node) {
    return node->left ? 1 + count(node->left) + count(node->right) : 1;
}

static long tree_size(int depth) {
    return (2L << depth) - 1;
}

/* GCBench, with its usual parameters. At most 16 MiB is live. */
static long gcbench(context heap) {
    enum {
        STRETCH_DEPTH = 18,
        LONG_LIVED_DEPTH = 16,
        ARRAY_LENGTH = 500000
    };
    long checksum = build_upwards(heap, STRETCH_DEPTH)->left != NULL;
    handle tree =
        hold(heap, build_downwards(heap, new_node(heap, NULL, NULL, 0), LONG_LIVED_DEPTH));
    struct buffer *filled = new_buffer(heap, ARRAY_LENGTH);
    for (int index = 1; index < ARRAY_LENGTH / 2; index++) {
        filled->numbers[index] = 1.0 / index;
    }
    handle array = hold(heap, filled);
    for (int depth = 4; depth <= LONG_LIVED_DEPTH; depth += 2) {
        long iterations = 2 * tree_size(STRETCH_DEPTH) / tree_size(depth);
        for (long left = iterations; left > 0; left--) {
            checksum += build_downwards(heap, new_node(heap, NULL, NULL, 0), depth)->left != NULL;
        }
        for (long left = iterations; left > 0; left--) {
            checksum += build_upwards(heap, depth)->left != NULL;
        }
    }
    checksum += (long)(1 / ((struct buffer *)let_go(heap, array))->numbers[1024]);
    return checksum + count(let_go(heap, tree));
}

static struct node *new_shuffled_graph(context heap, uint64_t *random, size_t size) {
    handle nodes = hold(heap, new_table(heap, size));
    for (size_t index = 0; index < size; index++) {
        size_t other = pick(random, index + 1);
        set_slot(heap, nodes, index, get_slot(nodes, other));
        set_slot(heap, nodes, other, new_node(heap, NULL, NULL, (int64_t)index));
    }
    for (size_t index = 0; index < size; index++) {
        struct node *node = get_slot(nodes, index);
        store(heap, node, &node->left, get_slot(nodes, (index + 1) % size));
        store(heap, node, &node->right, get_slot(nodes, pick(random, size)));
    }
    return ((struct table *)let_go(heap, nodes))->slots[0];
}

/* Graphs whose edges lead anywhere are replaced in turn, amid garbage. At most 46 MiB is live. */
static long graph(context heap) {
    enum {
        GRAPHS = 4,
        NODES = 1 << 18,
        ROUNDS = 24,
        TREES = 2048,
        DEPTH = 8,
        STEPS = 1000
    };
    uint64_t random = 1;
    long checksum = 0;
    handle graphs = hold(heap, new_table(heap, GRAPHS));
    for (size_t round = 0; round < ROUNDS; round++) {
        set_slot(heap, graphs, round % GRAPHS, new_shuffled_graph(heap, &random, NODES));
        for (int tree = 0; tree < TREES; tree++) {
            checksum += count(build_upwards(heap, DEPTH));
        }
        const struct node *node = get_slot(graphs, round / 2 % GRAPHS);
        for (int step = 0; step < STEPS; step++) {
            node = step % 2 ? node->left : node->right;
            checksum += node->number;
        }
    }
    let_go(heap, graphs);
    return checksum;
}

/*
 * Each request replaces an entry of an old table. Nine in ten go to a hot sixty-fourth of it, and
 * the rest anywhere. At most 34 MiB is live.
 */
static long cache(context heap) {
    enum {
        ENTRIES = 1 << 18,
        HOT_ENTRIES = ENTRIES / 64,
        REQUESTS = 16 << 20
    };
    uint64_t random = 2;
    long checksum = 0;
    handle table = hold(heap, new_table(heap, ENTRIES));
    for (int64_t request = 0; request < REQUESTS; request++) {
        size_t index = pick(&random, request % 10 == 0 ? ENTRIES : HOT_ENTRIES);
        const struct node *old = get_slot(table, index);
        checksum += old ? old->number : 0;
        struct node *value = build_upwards(heap, 1);
        set_slot(heap, table, index, new_node(heap, value, NULL, request));
    }
    let_go(heap, table);
    return checksum;
}

/*
 * Buffers of mixed sizes, whose mix drifts. One in sixteen replaces a random survivor, so that the
 * survivors are scattered. At most 30 MiB is live.
 */
static long fragment(context heap) {
    enum {
        SURVIVORS = 1 << 16,
        PHASES = 12,
        PER_PHASE = 1 << 20,
        KEPT_ONE_IN = 16
    };
    static const size_t longest[] = {4, 16, 64, 8, 96, 32};
    uint64_t random = 3;
    long checksum = 0;
    handle survivors = hold(heap, new_table(heap, SURVIVORS));
    for (size_t phase = 0; phase < PHASES; phase++) {
        size_t limit = longest[phase % (sizeof longest / sizeof *longest)];
        for (size_t step = 0; step < PER_PHASE; step++) {
            size_t length = 1 + pick(&random, step % 1021 == 0 ? 4096 : limit);
            struct buffer *buffer = new_buffer(heap, length);
            buffer->numbers[0] = (double)length;
            if (step % KEPT_ONE_IN == 0) {
                size_t index = pick(&random, SURVIVORS);
                const struct buffer *old = get_slot(survivors, index);
                checksum += old ? (long)old->numbers[0] : 0;
                set_slot(heap, survivors, index, buffer);
            }
        }
    }
    let_go(heap, survivors);
    return checksum;
}

static long trees(context heap) {
    enum {
        MAX_DEPTH = 18,
        NODES_PER_DEPTH = 1 << 23
    };
    handle long_lived = hold(heap, build_upwards(heap, MAX_DEPTH));
    long checksum = 0;
    for (int depth = 4; depth < MAX_DEPTH; depth += 2) {
        for (long left = NODES_PER_DEPTH / tree_size(depth); left > 0; left--) {
            checksum += count(build_upwards(heap, depth));
        }
    }
    return checksum + count(let_go(heap, long_lived));
}

static void *trees_on_thread(void *checksum) {
    thread_state state = {0};
    *(long *)checksum = trees(enter_thread(&state));
    return NULL;
}

/* Two threads build trees in one heap. At most 40 MiB is live. */
static long threads(context heap) {
    pthread_t other;
    long other_checksum;
    if (pthread_create(&other, NULL, trees_on_thread, &other_checksum) != 0) {
        out_of_memory();
    }
    long checksum = trees(heap);
    join_thread(heap, other);
    return checksum + other_checksum;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        long (*run)(context heap);
    } workloads[] = {{"gcbench", gcbench},
                     {"graph", graph},
                     {"cache", cache},
                     {"fragment", fragment},
                     {"threads", threads}};
    long heap_mib;
    for (size_t index = 0; index < sizeof workloads / sizeof *workloads; index++) {
        if (argc == 3 && strcmp(argv[1], workloads[index].name) == 0 &&
            parse_between(argv[2], 1, MAX_HEAP_MIB, &heap_mib)) {
            thread_state state = {0};
            long checksum = workloads[index].run(enter_heap(heap_mib, &state));
            report(checksum, heap_pauses());
            return 0;
        }
    }
    fprintf(stderr, "usage: %s gcbench|graph|cache|fragment|threads HEAP_MIB\n", argv[0]);
    return 2;
}
