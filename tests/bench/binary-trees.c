/* binary-trees DEPTH HEAP_MIB [--regions], on libhrt. */
#include "collector/trees.h"

#include <hrt/hrt.h>

struct node {
    hrt_header header;
    struct node *left;
    struct node *right;
};

static const struct hrt_type *node_type;

static inline struct node *checked(struct node *node) {
    if (!node) {
        out_of_memory();
    }
    return node;
}

static struct node *build(struct hrt_mutator *mutator, int depth) {
    if (depth == 0) {
        return checked(HRT_MAKE(mutator, node_type, struct node, .left = NULL));
    }
    hrt_handle left = hrt_push(mutator, build(mutator, depth - 1));
    struct node *right = build(mutator, depth - 1);
    return checked(
        HRT_MAKE(mutator, node_type, struct node, .left = hrt_pop(mutator, left), .right = right));
}

/* Locals never move, so they need no roots. */
static struct node *build_local(struct hrt_mutator *mutator, int depth) {
    if (depth == 0) {
        return checked(HRT_MAKE_IN(mutator, HRT_LOCAL, node_type, struct node, .left = NULL));
    }
    struct node *left = build_local(mutator, depth - 1);
    struct node *right = build_local(mutator, depth - 1);
    return checked(
        HRT_MAKE_IN(mutator, HRT_LOCAL, node_type, struct node, .left = left, .right = right));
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
        !parse_between(argv[2], 1, (long)(SIZE_MAX >> 21), &heap_mib)) {
        fputs("usage: binary-trees DEPTH HEAP_MIB [--regions]\n", stderr);
        return 2;
    }
    static const struct hrt_field fields[] = {HRT_FIELD(struct node, left, HRT_POINTER),
                                              HRT_FIELD(struct node, right, HRT_POINTER)};
    struct hrt_type_spec spec = {.name = "node", HRT_STRUCT(struct node, fields)};
    struct hrt_options options = {.heap_size = (size_t)heap_mib << 20};
    struct heap_error error;
    struct hrt_mutator *mutator = hrt_init(&options, &error);
    node_type = mutator ? hrt_type_register(&spec, &error) : NULL;
    if (!node_type) {
        fprintf(stderr, "binary-trees: %s\n", error.message);
        return 2;
    }

    printf("checksum %ld\n", run(mutator, (int)depth, regions));
    struct decode_statistics statistics = hrt_get_statistics().collector;
    fprintf(stderr, "collections %llu minor, %llu major; paused %.1f ms; longest pause %.2f ms\n",
            (unsigned long long)statistics.minor_collections,
            (unsigned long long)statistics.major_collections,
            (double)statistics.total_pause_ns / 1e6, (double)statistics.longest_pause_ns / 1e6);
    return 0;
}
