#include "fixture.h"
#include "support/random.h"

#include <support/vector.h>

#include <math.h>

static void expect_ascending(void *const *objects, size_t count) {
    for (size_t low = 0; low < count; low++) {
        assert_int_equal(order_of(objects[low], round_trip(objects[low])), 0);
        for (size_t high = low + 1; high < count; high++) {
            assert_int_equal(order_of(objects[low], objects[high]), -1);
            assert_int_not_equal(hrt_hash(hrt_value_of(objects[low]), 1000, 0),
                                 hrt_hash(hrt_value_of(objects[high]), 1000, 0));
        }
    }
}

static void mixed_blocks_go_field_by_field(void **state) {
    (void)state;
    void *const objects[] = {
        new_mixed(.value = item_immediate(-3, 1), .weight = 9),
        new_mixed(.value = item_immediate(2, 1)),
        new_mixed(.weight = NAN),
        new_mixed(.weight = -INFINITY),
        new_mixed(.weight = -1.5),
        new_mixed(.serial = INT64_MIN),
        new_mixed(.count = -1),
        new_mixed(.count = 1),
        new_mixed(.serial = INT64_C(1) << 32, .count = -7),
        new_mixed(.weight = 0.25, .serial = -1),
        new_mixed(.value = item_ref(new_cell(item_immediate(9, 1), NULL), 0)),
        new_mixed(.value = item_ref(new_text("ab"), 0), .weight = 1),
        new_mixed(.value = item_ref(new_text("abc"), 0)),
        new_mixed(.value = item_ref(new_text("b"), 0)),
        new_mixed(.next = new_text("a"), .weight = 2),
        new_mixed(.next = new_text("\xe9"), .weight = 1),
    };
    expect_ascending(objects, COUNT_OF(objects));
}

static void padding_and_the_forms_of_a_number_do_not_count(void **state) {
    (void)state;
    struct mixed *plain = new_mixed(.count = -2);
    struct mixed *noisy = new_mixed(.weight = -0.0);
    memset(&noisy->count, 0x5a, sizeof *noisy - offsetof(struct mixed, count));
    noisy->count = -2;
    assert_int_equal(order_of(plain, noisy), 0);
    assert_int_equal(order_of(new_mixed(.weight = NAN), new_mixed(.weight = -nan("7"))), 0);
}

static void *new_reals(size_t length, size_t index, double real) {
    struct reals *array = pinned(hrt_alloc_array(sample.mutator, sample.reals, length));
    array->reals[index] = real;
    return array;
}

static void arrays_go_by_length_and_then_by_element(void **state) {
    (void)state;
    void *const objects[] = {new_reals(1, 0, 5),    new_reals(100, 31, -1), new_reals(100, 32, -2),
                             new_reals(100, 99, 3), new_reals(100, 64, 2),  new_reals(100, 0, 1)};
    expect_ascending(objects, COUNT_OF(objects));
}

enum {
    NODES = 7
};

/* A cell's head and tail: another node, or if negative an immediate or null. */
typedef int graph[NODES][2];

static void build_graph(graph nodes, struct cell **cells) {
    for (int node = 0; node < NODES; node++) {
        cells[node] = new_cell((item){0}, NULL);
    }
    for (int node = 0; node < NODES; node++) {
        int head = nodes[node][0];
        HRT_SET(sample.mutator, cells[node], head,
                head < 0 ? item_immediate(head, 1) : item_ref(cells[head], 0));
        HRT_SET(sample.mutator, cells[node], tail,
                nodes[node][1] < 0 ? NULL : cells[nodes[node][1]]);
    }
}

/* The definition itself. Two nodes that differ at all do so within NODES levels. */
static int order_to_depth(graph nodes, int left, int right, int depth) {
    if (left < 0 || right < 0) {
        return COMPARE(left, right);
    }
    if (depth == 0) {
        return 0;
    }
    int order = order_to_depth(nodes, nodes[left][0], nodes[right][0], depth - 1);
    return order != 0 ? order : order_to_depth(nodes, nodes[left][1], nodes[right][1], depth - 1);
}

static void random_graphs_agree_with_the_definition(void **state) {
    (void)state;
    uint64_t seed = 7;
    for (int round = 0; round < 200; round++) {
        bool is_cyclic = round % 2;
        graph nodes;
        for (int node = 0; node < NODES; node++) {
            int limit = is_cyclic ? NODES : node;
            nodes[node][0] = (int)random_below(&seed, (uint64_t)limit + 2) - 2;
            nodes[node][1] = (int)random_below(&seed, (uint64_t)limit + 1) - 1;
        }
        struct cell *left[NODES];
        struct cell *right[NODES];
        build_graph(nodes, left);
        build_graph(nodes, right);
        for (int pair = 0; pair < NODES * NODES; pair++) {
            int expected = order_to_depth(nodes, pair / NODES, pair % NODES, NODES + 1);
            int actual = order_of(left[pair / NODES], right[pair % NODES]);
            assert_int_equal(is_cyclic ? actual != 0 : actual,
                             is_cyclic ? expected != 0 : expected);
        }
    }
}

static void sharing_is_not_unfolded(void **state) {
    (void)state;
    assert_int_equal(order_of(new_diamonds(50000, 1), new_diamonds(50000, 1)), 0);
    assert_int_equal(order_of(new_cell(item_ref(new_diamonds(200, 1), 0), new_diamonds(9, 1)),
                              new_cell(item_ref(new_diamonds(200, 1), 0), new_diamonds(9, 2))),
                     -1);
}

static void rings_are_equal_if_they_unfold_alike(void **state) {
    (void)state;
    assert_int_equal(order_of(close_ring(new_list(3, 3, 2)), close_ring(new_list(6, 3, 2))), 0);
    assert_int_equal(
        order_of(close_ring(new_list(100000, 1, 0)), close_ring(new_list(100001, 1, 0))), 0);
    assert_int_equal(order_of(close_ring(new_list(1, 1, 0)), close_ring(new_list(100000, 1, 1))),
                     -1);
}

static void ten_million_cells_need_no_native_stack(void **state) {
    (void)state;
    enum {
        CELLS = 10 * 1000 * 1000
    };
    struct cell *list = new_list(CELLS, 1000, 1);
    struct cell *copy = round_trip(list);
    assert_int_equal(order_of(list, copy), 0);
    uint64_t hash = hrt_hash(hrt_value_of(list), SIZE_MAX, 0);
    assert_int_equal(hrt_hash(hrt_value_of(copy), SIZE_MAX, 0), hash);

    struct cell *last = copy;
    while (last->tail) {
        last = last->tail;
    }
    HRT_SET(sample.mutator, last, head, item_immediate(2, 1));
    assert_int_equal(order_of(list, copy), -1);
    assert_int_not_equal(hrt_hash(hrt_value_of(copy), SIZE_MAX, 0), hash);
    assert_int_equal(hrt_hash(hrt_value_of(copy), 100, 0), hrt_hash(hrt_value_of(list), 100, 0));
}

static void hashes_spread_over_buckets_and_depend_on_the_seed(void **state) {
    (void)state;
    enum {
        BUCKETS = 256,
        PER_BUCKET = 64
    };
    struct mixed *key = new_mixed(.count = 0);
    for (unsigned shift = 0; shift < 50; shift += 7) {
        unsigned counts[BUCKETS] = {0};
        for (int64_t index = 0; index < BUCKETS * PER_BUCKET; index++) {
            key->serial = index << shift;
            counts[hrt_hash(hrt_value_of(key), 10, 0) % BUCKETS]++;
        }
        for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
            assert_in_range(counts[bucket], PER_BUCKET / 3, PER_BUCKET * 2);
        }
    }
    assert_int_not_equal(hrt_hash(hrt_value_of(key), 10, 0), hrt_hash(hrt_value_of(key), 10, 1));
}

/* Each bit of `turns` says which field holds the rest of the chain. */
static uint64_t hash_of_chain(unsigned turns, unsigned length) {
    struct cell *chain = NULL;
    for (; length > 0; length--, turns >>= 1) {
        chain = new_cell(item_ref(turns & 1 ? chain : NULL, 0), turns & 1 ? NULL : chain);
    }
    return hrt_hash(hrt_value_of(new_cell(item_ref(chain, 0), NULL)), 100, 0);
}

static void values_that_differ_only_in_shape_hash_apart(void **state) {
    (void)state;
    uint64_t hashes[128];
    for (unsigned index = 0; index < 128; index++) {
        hashes[index] = hash_of_chain(2 * index, 8);
        for (unsigned earlier = 0; earlier < index; earlier++) {
            assert_int_not_equal(hashes[earlier], hashes[index]);
        }
    }
}

static void values_of_different_schemes_are_refused(void **state) {
    (void)state;
    struct heap_error error;
    int order;
    assert_false(
        hrt_compare(hrt_value_of(NULL), (struct hrt_value){0, sample.item_scheme}, &order, &error));
    assert_contains(error.message, "different schemes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        heap_test(mixed_blocks_go_field_by_field),
        heap_test(padding_and_the_forms_of_a_number_do_not_count),
        heap_test(arrays_go_by_length_and_then_by_element),
        heap_test(random_graphs_agree_with_the_definition),
        heap_test(sharing_is_not_unfolded),
        heap_test(rings_are_equal_if_they_unfold_alike),
        heap_test(ten_million_cells_need_no_native_stack),
        heap_test(hashes_spread_over_buckets_and_depend_on_the_seed),
        heap_test(values_that_differ_only_in_shape_hash_apart),
        heap_test(values_of_different_schemes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
