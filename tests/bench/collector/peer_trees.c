/* binary-trees DEPTH HEAP_MIB on a peer: PEER_ARENA, PEER_MALLOC, or else Boehm's collector. */
#include "trees.h"

#include <stdint.h>

struct node {
    uintptr_t header;
    struct node *left;
    struct node *right;
};

#if defined(PEER_ARENA)

#include <sys/mman.h>

/* The limit: no check, no roots, and a whole tree freed by one store. */
static struct node *arena_top;
static const struct pauses pauses;

static void start(long depth, long heap_mib) {
    (void)heap_mib;
    size_t bytes = sizeof(struct node) << (depth + 2);
    arena_top = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (arena_top == MAP_FAILED) {
        out_of_memory();
    }
    madvise(arena_top, bytes, MADV_HUGEPAGE); /* as libhrt does */
}

static inline struct node *allocate(void) {
    return arena_top++;
}

static void release(struct node *tree, long nodes) {
    (void)tree;
    arena_top -= nodes;
}

#elif defined(PEER_MALLOC)

static const struct pauses pauses;

static void start(long depth, long heap_mib) {
    (void)depth;
    (void)heap_mib;
}

static inline struct node *allocate(void) {
    return checked(malloc(sizeof(struct node)));
}

static void release(struct node *tree, long nodes) {
    if (tree->left) {
        release(tree->left, nodes / 2);
        release(tree->right, nodes / 2);
    }
    free(tree);
}

#else

#include "on_boehm.h"

#define pauses boehm_pauses

static void start(long depth, long heap_mib) {
    (void)depth;
    start_boehm(heap_mib);
}

static inline struct node *allocate(void) {
    static void *batch;
    return boehm_alloc(&batch, sizeof(struct node));
}

static void release(struct node *tree, long nodes) {
    (void)tree;
    (void)nodes;
}

#endif

static inline struct node *make(struct node *left, struct node *right) {
    struct node *node = allocate();
    *node = (struct node){1, left, right};
    return node;
}

static struct node *build(int depth) {
    if (depth == 0) {
        return make(NULL, NULL);
    }
    struct node *left = build(depth - 1);
    struct node *right = build(depth - 1);
    return make(left, right);
}

static long count(const struct node *node) {
    return node->left ? 1 + count(node->left) + count(node->right) : 1;
}

static long count_new_tree(int depth) {
    struct node *tree = build(depth);
    long nodes = count(tree);
    release(tree, nodes);
    return nodes;
}

static long run(int max_depth) {
    long checksum = count_new_tree(max_depth + 1);
    const struct node *long_lived = build(max_depth);
    for (int depth = MIN_DEPTH; depth <= max_depth; depth += 2) {
        for (long left = trees_of_depth(depth, max_depth); left > 0; left--) {
            checksum += count_new_tree(depth);
        }
    }
    return checksum + count(long_lived);
}

int main(int argc, char **argv) {
    long depth;
    long heap_mib;
    if (argc != 3 || !parse_between(argv[1], 0, MAX_DEPTH, &depth) ||
        !parse_between(argv[2], 1, MAX_HEAP_MIB, &heap_mib)) {
        fprintf(stderr, "usage: %s DEPTH HEAP_MIB\n", argv[0]);
        return 2;
    }
    start(depth, heap_mib);
    long checksum = run((int)depth);
    report(checksum, pauses);
    return 0;
}
