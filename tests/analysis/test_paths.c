#include "model.h"

#include "support/random.h"
#include "support/scratch.h"
#include "support/testing.h"

static void expect_path(struct heap *heap, heap_id object, const char *expected) {
    struct heap_path path;
    succeed(heap_path_to, heap, object, &path);
    assert_string_equal(path_text(&path), expected);
    heap_path_deinit(&path);
}

static const char *paths_text(struct heap *heap, heap_id object, const struct heap_ignore *ignored,
                              size_t ignored_count) {
    struct heap_path_query query = {object, SIZE_MAX, ignored, ignored_count};
    struct heap_paths paths;
    succeed(heap_paths_to, heap, &query, &paths);
    const char *joined = "";
    for (size_t i = 0; i < paths.count; i++) {
        joined = text("%s%s%s", joined, i > 0 ? ", " : "", path_text(&paths.items[i]));
    }
    heap_paths_deinit(&paths);
    return joined;
}

static void long_chains_fold_and_short_ones_do_not(void **state) {
    (void)state;
    struct model *model = model_create(4000);
    heap_id first = model_add_list(model, 1000);
    heap_id item = model_add_string(model, "last");
    heap_id garbage = model_add_string(model, "garbage");
    model_link(model, first + 999, 1, item);
    model_add_root(model, "list", first);
    struct heap *heap = model_open(model);
    expect_path(heap, item, "list.next{999}.item");
    expect_path(heap, first + 600, "list.next{600}");
    expect_path(heap, first + 3, "list.next.next.next");
    expect_path(heap, first, "list");
    expect_path(heap, garbage, "");
    heap_close(heap);
}

static void a_chain_of_alternating_fields_folds(void **state) {
    (void)state;
    struct model *model = model_create(3000);
    for (heap_id i = 0; i <= 500; i++) {
        model_add(model, i % 2 == 0 ? MODEL_CELL : MODEL_RECORD, 3);
        if (i > 0) {
            model_link(model, i - 1, i % 2 == 1 ? 1 : 2, i);
        }
    }
    model_add_root(model, "stream", 0);
    struct heap *heap = model_open(model);
    expect_path(heap, 500, "stream(.item|[2]){500}");
    heap_close(heap);
}

static void a_path_with_no_pattern_keeps_its_ends(void **state) {
    (void)state;
    enum {
        DEPTH = 5000,
        FIELDS = 40
    };
    uint64_t seed = 1;
    struct model *model = model_create((DEPTH + 1) * (FIELDS + 1));
    for (heap_id i = 0; i <= DEPTH; i++) {
        model_add(model, MODEL_ARRAY, FIELDS);
        if (i > 0) {
            model_link(model, i - 1, i == 1 || i == DEPTH ? 0 : 1 + random_below(&seed, FIELDS - 1),
                       i);
        }
    }
    model_add_root(model, "maze", 0);
    struct heap *heap = model_open(model);
    struct heap_path path;
    succeed(heap_path_to, heap, DEPTH, &path);
    uint64_t length = 0;
    for (size_t i = 1; i < path.count; i++) {
        length += path.steps[i].length;
    }
    assert_int_equal(length, DEPTH);
    assert_in_range(path.count, 10, 50);
    assert_contains(path_text(&path), "maze[0][");
    assert_contains(path_text(&path), "...{49");
    assert_string_equal(path.steps[path.count - 1].label, "[0]");
    heap_path_deinit(&path);
    heap_close(heap);
}

/* Walking each of these from its root would take hours. */
static void many_paths_share_their_work(void **state) {
    (void)state;
    enum {
        COUNT = 1000000,
        STRIDE = 50
    };
    struct model *model = model_create(5 * COUNT + 1);
    heap_id first = model_add_list(model, COUNT);
    heap_id array = model_add(model, MODEL_ARRAY, COUNT);
    for (heap_id i = 0; i < COUNT; i++) {
        model_link(model, array, i, model_add(model, MODEL_RECORD, 0));
    }
    model_add_root(model, "list", first);
    model_add_root(model, "array", array);
    struct heap *heap = model_open(model);
    for (heap_id i = COUNT - 1; i > COUNT / 2; i -= STRIDE) {
        struct heap_path path;
        succeed(heap_path_to, heap, first + i, &path);
        assert_int_equal(path.steps[1].length, i);
        heap_path_deinit(&path);
        succeed(heap_path_to, heap, array + 1 + i, &path);
        assert_int_equal(path.steps[1].field, i);
        heap_path_deinit(&path);
    }
    heap_close(heap);
}

enum shared_objects {
    NEAR,
    FAR,
    MIDDLE,
    PRIZE,
    GARBAGE
};

/* near.next and near.item both lead to the prize, and so does far, through the middle. */
static struct heap *open_shared(void) {
    struct model *model = model_create(100);
    model_add(model, MODEL_CELL, 2);
    model_add(model, MODEL_CELL, 2);
    model_add(model, MODEL_RECORD, 1);
    model_add_string(model, "prize");
    model_add(model, MODEL_RECORD, 1);
    model_link(model, NEAR, 0, PRIZE);
    model_link(model, NEAR, 1, PRIZE);
    model_link(model, FAR, 1, MIDDLE);
    model_link(model, MIDDLE, 0, PRIZE);
    model_link(model, GARBAGE, 0, PRIZE);
    model_add_root(model, "far", FAR);
    model_add_root(model, "near", NEAR);
    return model_open(model);
}

static void each_root_gives_a_path_until_it_is_ignored(void **state) {
    (void)state;
    struct heap *heap = open_shared();
    assert_string_equal(paths_text(heap, PRIZE, NULL, 0), "near.next, far.item[0]");
    assert_string_equal(paths_text(heap, PRIZE, &(struct heap_ignore){.root = "near"}, 1),
                        "far.item[0]");
    const struct heap_ignore fields[] = {
        {.holder = NEAR, .field = "next"},
        {.holder = HEAP_NO_OBJECT, .type = "record", .field = "0"},
        {.holder = HEAP_NO_OBJECT, .field = "item"},
    };
    assert_string_equal(paths_text(heap, PRIZE, fields, 1), "near.item, far.item[0]");
    assert_string_equal(paths_text(heap, PRIZE, fields, 2), "near.item");
    assert_string_equal(paths_text(heap, PRIZE, fields, 3), "");
    heap_close(heap);
}

static void referrers_leave_out_garbage(void **state) {
    (void)state;
    struct heap *heap = open_shared();
    struct heap_referrers referrers;
    succeed(heap_referrers, heap, PRIZE, &referrers);
    assert_int_equal(referrers.count, 2);
    assert_int_equal(referrers.items[0].holder, NEAR);
    assert_int_equal(referrers.items[0].count, 2);
    assert_int_equal(referrers.items[1].holder, MIDDLE);
    heap_referrers_deinit(&referrers);
    succeed(heap_referrers, heap, NEAR, &referrers);
    assert_int_equal(referrers.count, 1);
    assert_int_equal(referrers.items[0].holder, HEAP_NO_OBJECT);
    assert_int_equal(referrers.items[0].root, 1);
    heap_referrers_deinit(&referrers);
    heap_close(heap);
}

static void an_object_is_found_again_after_it_moves(void **state) {
    (void)state;
    struct heap *before = open_shared();
    struct model *model = model_create(100);
    heap_id middle = model_add(model, MODEL_RECORD, 1);
    heap_id other_type = model_add(model, MODEL_ARRAY, 1);
    heap_id near = model_add(model, MODEL_CELL, 2);
    heap_id far = model_add(model, MODEL_CELL, 2);
    model_link(model, far, 1, middle);
    model_link(model, near, 0, other_type);
    model_add_root(model, "near", near);
    model_add_root(model, "far", far);
    struct heap *after = model_open(model);
    const heap_id expected[] = {[NEAR] = near,
                                [FAR] = far,
                                [MIDDLE] = middle,
                                [PRIZE] = HEAP_NO_OBJECT,
                                [GARBAGE] = HEAP_NO_OBJECT};
    for (heap_id object = NEAR; object <= GARBAGE; object++) {
        heap_id found;
        succeed(heap_counterpart, before, object, after, &found);
        assert_int_equal(found, expected[object]);
    }
    heap_close(before);
    heap_close(after);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_chains_fold_and_short_ones_do_not),
        cmocka_unit_test(a_chain_of_alternating_fields_folds),
        cmocka_unit_test(a_path_with_no_pattern_keeps_its_ends),
        cmocka_unit_test(many_paths_share_their_work),
        cmocka_unit_test(each_root_gives_a_path_until_it_is_ignored),
        cmocka_unit_test(referrers_leave_out_garbage),
        cmocka_unit_test(an_object_is_found_again_after_it_moves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
