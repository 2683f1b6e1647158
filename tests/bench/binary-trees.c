/* binary-trees DEPTH HEAP_MIB [--regions], on libhrt. */
#include "collector/on_hrt.h"
#include "collector/trees.h"

struct node {
    hrt_header header;
    struct node *left;
    struct node *right;
};

static const struct hrt_type *node_type;

/* Returned in two registers, so that the allocation cursor stays out of memory. */
struct built {
    struct node *tree;
    hrt_cursor cursor;
};

static inline struct built make(struct hrt_mutator *mutator, hrt_cursor cursor, struct node *left,
                                struct node *right) {
    struct node *node = checked(
        HRT_MAKE_AT(mutator, &cursor, node_type, struct node, .left = left, .right = right));
    return (struct built){node, cursor};
}

/* `top` is the top of the shadow stack, which stays in a register too. */
static struct built build_at(struct hrt_mutator *mutator, hrt_cursor cursor, hrt_handle top,
                             int depth) {
    if (depth == 0) {
        return make(mutator, cursor, NULL, NULL);
    }
    struct built left = build_at(mutator, cursor, top, depth - 1);
    hrt_push_at(mutator, top, hrt_plain_scheme(), (uintptr_t)left.tree);
    struct built right = build_at(mutator, left.cursor, top + 1, depth - 1);
    return make(mutator, right.cursor, hrt_pop(mutator, top), right.tree);
}

static struct node *build(struct hrt_mutator *mutator, int depth) {
    struct built built =
        build_at(mutator, hrt_cursor_load(mutator), hrt_shadow_mark(mutator), depth);
    hrt_cursor_save(mutator, built.cursor);
    return built.tree;
}

struct built_local {
    struct node *tree;
    hrt_local_cursor cursor;
};

static inline struct built_local make_local(struct hrt_mutator *mutator, hrt_local_cursor cursor,
                                            struct node *left, struct node *right) {
    struct node *node = checked(
        HRT_MAKE_LOCAL_AT(mutator, &cursor, node_type, struct node, .left = left, .right = right));
    return (struct built_local){node, cursor};
}

/* Locals never move, so they need no roots. */
static struct built_local build_local_at(struct hrt_mutator *mutator, hrt_local_cursor cursor,
                                         int depth) {
    if (depth == 0) {
        return make_local(mutator, cursor, NULL, NULL);
    }
    struct built_local left = build_local_at(mutator, cursor, depth - 1);
    struct built_local right = build_local_at(mutator, left.cursor, depth - 1);
    return make_local(mutator, right.cursor, left.tree, right.tree);
}

static struct node *build_local(struct hrt_mutator *mutator, int depth) {
    struct built_local built = build_local_at(mutator, hrt_local_cursor_load(mutator), depth);
    hrt_local_cursor_save(mutator, built.cursor);
    return built.tree;
}

static long count(const struct node *node) {
    return node->left ? 1 + count(node->left) + count(node->right) : 1;
}

static long count_new_tree(struct hrt_mutator *mutator, int depth, bool in_region) {
    if (!in_region) {
        return count(build(mutator, depth));
    }
    HRT_REGION(mutator, region);
    return count(build_local(mutator, depth));
}

static long run(struct hrt_mutator *mutator, int max_depth, bool regions) {
    long checksum = count_new_tree(mutator, max_depth + 1, regions);
    hrt_handle long_lived = hrt_push(mutator, build(mutator, max_depth));
    for (int depth = MIN_DEPTH; depth <= max_depth; depth += 2) {
        for (long left = trees_of_depth(depth, max_depth); left > 0; left--) {
            checksum += count_new_tree(mutator, depth, regions);
        }
    }
    return checksum + count(hrt_pop(mutator, long_lived));
}

int main(int argc, char **argv) {
    long depth;
    long heap_mib;
    bool regions = argc == 4 && strcmp(argv[3], "--regions") == 0;
    if (argc != 3 + regions || !parse_between(argv[1], 0, MAX_DEPTH, &depth) ||
        !parse_between(argv[2], 1, MAX_HEAP_MIB, &heap_mib)) {
        fputs("usage: binary-trees DEPTH HEAP_MIB [--regions]\n", stderr);
        return 2;
    }
    static const struct hrt_field fields[] = {HRT_FIELD(struct node, left, HRT_POINTER),
                                              HRT_FIELD(struct node, right, HRT_POINTER)};
    struct hrt_mutator *mutator = start_heap(heap_mib);
    node_type =
        register_type((struct hrt_type_spec){.name = "node", HRT_STRUCT(struct node, fields)});
    long checksum = run(mutator, (int)depth, regions);
    report(checksum, heap_pauses());
    return 0;
}
