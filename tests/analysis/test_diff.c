#include "model.h"

#include "support/scratch.h"
#include "support/testing.h"

#include <heap/diff.h>

/* A service: sessions in a table, each with a list of events, beside a log and a scratch array. */
struct moment {
    size_t sessions;
    size_t events; /* in each */
    size_t log_cells;
    size_t scratch_fields;
    size_t garbage;
    bool is_reading_log; /* a stack points into the middle of it */
};

static struct heap *open_service(struct moment moment) {
    struct model *model = model_create(100000);
    model_add(model, MODEL_ARRAY, moment.garbage);
    heap_id table = model_add(model, MODEL_ARRAY, moment.sessions);
    for (size_t i = 0; i < moment.sessions; i++) {
        heap_id session = model_add(model, MODEL_RECORD, 2);
        model_link(model, table, i, session);
        model_link(model, session, 0, model_add_string(model, "name"));
        model_link(model, session, 1, model_add_list(model, moment.events));
    }
    heap_id log = model_add_list(model, moment.log_cells);
    if (moment.is_reading_log) {
        model_add_stack_root(model, "stack[0]", log + (heap_id)moment.log_cells / 2);
    }
    model_add_root(model, "table", table);
    model_add_root(model, "log", log);
    model_add_root(model, "scratch", model_add(model, MODEL_ARRAY, moment.scratch_fields));
    return model_open(model);
}

/* A line for each change. */
static const char *compare(const struct moment *moments, size_t count) {
    struct heap_error error;
    struct heap_diff *diff = heap_diff_create(&error);
    require(diff);
    for (size_t i = 0; i < count; i++) {
        struct heap *heap = open_service(moments[i]);
        succeed(heap_diff_add, diff, heap);
        heap_close(heap);
    }
    struct heap_comparison comparison;
    succeed(heap_diff_compare, diff, &comparison);
    const char *lines = "";
    int64_t total = 0;
    for (size_t i = 0; i < comparison.change_count; i++) {
        const struct heap_change *change = &comparison.changes[i];
        for (size_t k = 0; k < change->path_length; k++) {
            lines = text("%s%s", lines, change->path[k]);
        }
        lines = text("%s %s %+d %+d%s\n", lines, change->type, (int)change->objects_delta,
                     (int)change->bytes_delta, change->is_steady ? " steady" : "");
        total += change->bytes_delta;
    }
    assert_int_equal(total, comparison.last.bytes - comparison.first.bytes);
    heap_diff_destroy(diff);
    return lines;
}

static void moving_garbage_and_stacks_change_nothing(void **state) {
    (void)state;
    const struct moment moments[] = {{5, 3, 100, 0, 0, false}, {5, 3, 100, 0, 777, true}};
    assert_string_equal(compare(moments, 2), "");
}

static void new_objects_are_one_row_with_what_they_hold(void **state) {
    (void)state;
    const struct moment moments[] = {{5, 2, 100, 0, 0, false}, {105, 2, 90, 0, 0, false}};
    assert_string_equal(compare(moments, 2), "table[*] record +100 +8800\n"
                                             "table array +0 +800\n"
                                             "log.next* cell -10 -240\n");
}

static void growth_inside_old_objects_is_its_own_row(void **state) {
    (void)state;
    const struct moment moments[] = {{100, 2, 1, 0, 0, false}, {101, 12, 1, 0, 0, false}};
    assert_string_equal(compare(moments, 2), "table[*][1].next* cell +1012 +24288\n"
                                             "table[*] record +1 +40\n"
                                             "table array +0 +8\n");
}

static void steady_growth_outranks_a_spike(void **state) {
    (void)state;
    const struct moment moments[] = {
        {1, 1, 10, 0, 0, false}, {1, 1, 20, 0, 0, false}, {1, 1, 30, 9000, 0, false}};
    assert_string_equal(compare(moments, 3), "log.next* cell +20 +480 steady\n"
                                             "scratch array +0 +72000\n");
    assert_string_equal(compare(moments + 1, 2), "scratch array +0 +72000\n"
                                                 "log.next* cell +10 +240\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moving_garbage_and_stacks_change_nothing),
        cmocka_unit_test(new_objects_are_one_row_with_what_they_hold),
        cmocka_unit_test(growth_inside_old_objects_is_its_own_row),
        cmocka_unit_test(steady_growth_outranks_a_spike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
