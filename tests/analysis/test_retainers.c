/* Chains, groups and suspects, on heaps whose answers can be worked out. */
#include "model.h"

#include "support/scratch.h"
#include "support/testing.h"

#include <heap/leaks.h>

enum {
    CELL_BYTES = 24,
    WORD_STRING_BYTES = 16,
};

static heap_id add_list_of_strings(struct model *model, size_t count) {
    heap_id first = model_add_list(model, count);
    for (heap_id i = 0; i < count; i++) {
        model_link(model, first + i, 1, model_add_string(model, "item"));
    }
    return first;
}

static heap_id add_tree(struct model *model, heap_id count) {
    heap_id top = model_add(model, MODEL_CELL, 2);
    for (heap_id i = 1; i < count; i++) {
        model_link(model, top + (i - 1) / 2, (i - 1) % 2, model_add(model, MODEL_CELL, 2));
    }
    return top;
}

static uint64_t chain_length(struct heap *heap, heap_id object) {
    uint64_t cells;
    succeed(heap_chain_length, heap, object, &cells);
    return cells;
}

static void a_list_is_one_row_and_its_items_are_its_children(void **state) {
    (void)state;
    struct model *model = model_create(60000);
    heap_id longer = add_list_of_strings(model, 6000);
    heap_id shorter = add_list_of_strings(model, 3000);
    model_add_root(model, "shorter", shorter);
    model_add_root(model, "longer", longer);
    struct heap *heap = model_open(model);
    struct heap_objects objects;
    succeed(heap_largest, heap, SIZE_MAX, &objects);
    assert_int_equal(objects.count, 2 + 9000);
    assert_int_equal(objects.items[0], longer);
    assert_int_equal(objects.items[1], shorter);
    heap_objects_deinit(&objects);
    succeed(heap_largest, heap, 2, &objects);
    assert_int_equal(objects.items[1], shorter);
    heap_objects_deinit(&objects);
    assert_int_equal(chain_length(heap, longer), 6000);
    succeed(heap_dominated, heap, shorter, &objects);
    assert_int_equal(objects.count, 3000);
    assert_int_equal(objects.items[0], shorter + 3000);
    heap_objects_deinit(&objects);
    heap_close(heap);
}

static void a_tree_is_no_chain_but_wrapped_cells_are(void **state) {
    (void)state;
    struct model *model = model_create(20000);
    heap_id tree = add_tree(model, 3000);
    heap_id wrapped = model_add(model, MODEL_CELL, 2);
    for (heap_id i = 1; i < 199; i++) {
        model_link(model, wrapped + i - 1, 0,
                   model_add(model, i % 2 ? MODEL_RECORD : MODEL_CELL, 2));
    }
    model_add_root(model, "tree", tree);
    model_add_root(model, "wrapped", wrapped);
    struct heap *heap = model_open(model);
    assert_int_equal(chain_length(heap, tree), 1);
    assert_int_equal(chain_length(heap, wrapped), 100);
    heap_close(heap);
}

static void a_list_of_lists_is_counted_along_one_field(void **state) {
    (void)state;
    struct model *model = model_create(20000);
    heap_id outer = model_add_list(model, 300);
    for (heap_id i = 0; i < 300; i++) {
        model_link(model, outer + i, 1, model_add_list(model, 10));
    }
    heap_id holder = model_add(model, MODEL_CELL, 2);
    model_link(model, holder, 1, outer);
    model_add_root(model, "holder", holder);
    struct heap *heap = model_open(model);
    assert_int_equal(chain_length(heap, holder), 1);
    assert_int_equal(chain_length(heap, outer), 300);
    heap_close(heap);
}

static void children_are_ranked_past_four_gibibytes(void **state) {
    (void)state;
    static const uint64_t sizes[] = {UINT64_C(5) << 30, 100, UINT64_C(3) << 30, UINT64_C(1) << 40};
    struct model *model = model_create(100);
    heap_id array = model_add(model, MODEL_ARRAY, 4);
    for (size_t i = 0; i < 4; i++) {
        heap_id holder = model_add(model, MODEL_RECORD, 0);
        model_link(model, array, i, holder);
        model_add_external(model, holder, i, sizes[i]);
    }
    model_add_root(model, "array", array);
    struct heap *heap = model_open(model);
    struct heap_objects children;
    succeed(heap_dominated, heap, array, &children);
    assert_int_equal(children.count, 4);
    assert_memory_equal(children.items, ((heap_id[]){4, 1, 3, 2}), 4 * sizeof(heap_id));
    heap_objects_deinit(&children);
    heap_close(heap);
}

static void expect_group(const struct heap_group *group, const char *name, uint64_t objects,
                         uint64_t retained) {
    assert_string_equal(group->name, name);
    assert_int_equal(group->amount.objects, objects);
    assert_int_equal(group->retained_bytes, retained);
}

static void groups_count_nothing_twice(void **state) {
    (void)state;
    struct model *model = model_create(1000);
    heap_id list = add_list_of_strings(model, 10);
    heap_id left = model_add(model, MODEL_RECORD, 1);
    heap_id right = model_add(model, MODEL_RECORD, 1);
    heap_id shared = model_add_list(model, 3);
    model_link(model, left, 0, shared);
    model_link(model, right, 0, shared);
    model_add_root(model, "list", list);
    model_add_root(model, "left", left);
    model_add_root(model, "right", right);
    model_add_root(model, "alias", right);
    struct heap *heap = model_open(model);
    struct heap_groups groups;
    succeed(heap_group, heap, HEAP_GROUP_TYPE, &groups);
    assert_int_equal(groups.count, 3);
    expect_group(&groups.items[0], "cell", 13, 13 * CELL_BYTES + 10 * WORD_STRING_BYTES);
    expect_group(&groups.items[1], "string", 10, 10 * WORD_STRING_BYTES);
    assert_int_equal(groups.items[0].largest, list);
    heap_groups_deinit(&groups);
    succeed(heap_group, heap, HEAP_GROUP_ROOT, &groups);
    assert_int_equal(groups.count, 4);
    expect_group(&groups.items[0], "list", 20, 10 * (CELL_BYTES + WORD_STRING_BYTES));
    expect_group(&groups.items[1], "(shared by several roots)", 3, 3 * CELL_BYTES);
    expect_group(&groups.items[2], "left", 1, 16);
    expect_group(&groups.items[3], "right, alias", 1, 16);
    heap_groups_deinit(&groups);
    struct heap_objects cells;
    succeed(heap_group_members, heap, HEAP_GROUP_TYPE, "cell", &cells);
    assert_int_equal(cells.count, 13);
    assert_int_equal(cells.items[0], list);
    heap_objects_deinit(&cells);
    heap_close(heap);
}

static struct heap_suspects suspects_under(struct model *model, heap_id object) {
    heap_id holder = model_add(model, MODEL_RECORD, 2);
    model_link(model, holder, 1, object);
    model_add_root(model, "state", holder);
    struct heap *heap = model_open(model);
    struct heap_suspects suspects;
    succeed(heap_suspects, heap, &suspects);
    heap_close(heap);
    return suspects;
}

static void a_tree_is_one_suspect(void **state) {
    (void)state;
    struct model *model = model_create(10000);
    heap_id tree = add_tree(model, 3000);
    struct heap_suspects suspects = suspects_under(model, tree);
    assert_int_equal(suspects.count, 1);
    assert_int_equal(suspects.items[0].object, tree);
    assert_int_equal(suspects.items[0].kind, HEAP_SUSPECT_TREE);
    assert_int_equal(suspects.items[0].count, 3000);
}

static void one_swollen_item_is_blamed_before_its_list(void **state) {
    (void)state;
    struct model *model = model_create(20000);
    heap_id sessions = model_add_list(model, 500);
    heap_id history = model_add(model, MODEL_ARRAY, 10000);
    model_link(model, sessions + 250, 1, history);
    struct heap_suspects suspects = suspects_under(model, sessions);
    assert_int_equal(suspects.count, 2);
    assert_int_equal(suspects.items[0].object, history);
    assert_int_equal(suspects.items[1].kind, HEAP_SUSPECT_CHAIN);
    assert_int_equal(suspects.items[1].count, 500);
    assert_int_equal(suspects.items[1].accumulated.bytes, 500 * CELL_BYTES);
    assert_int_equal(suspects.items[1].retained_bytes, 500 * CELL_BYTES + 80008);
}

static void a_few_large_elements_are_blamed_on_their_array(void **state) {
    (void)state;
    struct model *model = model_create(100);
    heap_id array = model_add(model, MODEL_ARRAY, 6);
    for (size_t i = 0; i < 6; i++) {
        heap_id view = model_add(model, MODEL_RECORD, 0);
        model_link(model, array, i, view);
        model_add_external(model, view, i < 4 ? i : 4, 1 << 20);
    }
    struct heap_suspects suspects = suspects_under(model, array);
    assert_int_equal(suspects.count, 1);
    assert_int_equal(suspects.items[0].object, array);
    assert_int_equal(suspects.items[0].external_bytes, 5 << 20);
}

static void objects_with_two_holders_are_a_crowd(void **state) {
    (void)state;
    struct model *model = model_create(20000);
    heap_id by_name = model_add(model, MODEL_ARRAY, 100);
    heap_id by_age = model_add(model, MODEL_ARRAY, 100);
    for (size_t i = 0; i < 100; i++) {
        heap_id record = model_add(model, MODEL_CELL, 99);
        model_link(model, by_name, i, record);
        model_link(model, by_age, i, record);
    }
    model_add_root(model, "by_name", by_name);
    struct heap_suspects suspects = suspects_under(model, by_age);
    assert_int_equal(suspects.count, 1);
    assert_int_equal(suspects.items[0].kind, HEAP_SUSPECT_CROWD);
    assert_int_equal(suspects.items[0].count, 100);
    assert_int_equal(suspects.items[0].retained_bytes, 80000);
    assert_int_equal(suspects.items[0].holder_count, 2);
    assert_int_equal(suspects.items[0].holders[0] + suspects.items[0].holders[1], by_name + by_age);
}

static void only_reachable_copies_are_duplicates(void **state) {
    (void)state;
    struct model *model = model_create(1000);
    heap_id array = model_add(model, MODEL_ARRAY, 100);
    for (size_t i = 0; i < 100; i++) {
        const char *contents = i < 30 ? "common" : text("%zu", i / 2);
        model_link(model, array, i, model_add_string(model, contents));
        model_add_string(model, contents);
    }
    model_add_root(model, "array", array);
    struct heap *heap = model_open(model);
    struct heap_duplicates duplicates;
    succeed(heap_duplicate_strings, heap, &duplicates);
    assert_int_equal(duplicates.count, HEAP_MAX_DUPLICATES);
    assert_int_equal(duplicates.items[0].copies, 30);
    assert_int_equal(duplicates.items[1].copies, 2);
    assert_int_equal(duplicates.wasted_bytes, (29 + 35) * WORD_STRING_BYTES);
    heap_close(heap);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_is_one_row_and_its_items_are_its_children),
        cmocka_unit_test(a_tree_is_no_chain_but_wrapped_cells_are),
        cmocka_unit_test(a_list_of_lists_is_counted_along_one_field),
        cmocka_unit_test(children_are_ranked_past_four_gibibytes),
        cmocka_unit_test(groups_count_nothing_twice),
        cmocka_unit_test(a_tree_is_one_suspect),
        cmocka_unit_test(one_swollen_item_is_blamed_before_its_list),
        cmocka_unit_test(a_few_large_elements_are_blamed_on_their_array),
        cmocka_unit_test(objects_with_two_holders_are_a_crowd),
        cmocka_unit_test(only_reachable_copies_are_duplicates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
