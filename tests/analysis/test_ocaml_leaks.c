/* Each planted leak must be the first suspect and the first row of the diff. */
#include "dumps.h"

#include "ocaml/compilers.h"

enum {
    ROUNDS = 3,
    PER_ROUND = 5000,
    MIB = 1 << 20,
};

struct verdicts {
    json_t *leaks; /* of the last dump */
    json_t *diff;
};

static struct verdicts observe(const struct ocaml_compiler *compiler, const char *leak) {
    const char *program = ocaml_compile(compiler, source_path("tests/analysis/fixtures/leaks.ml"));
    struct child child = child_start(ARGV(program, leak));
    const char *dumps[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        if (round > 0) {
            assert_true(fputs("\n", child.input) >= 0 && fflush(child.input) == 0);
        }
        child_await(&child, "ready");
        dumps[round] = child_capture(&child);
    }
    child_stop(&child);
    return (struct verdicts){
        .leaks = heapscope_json(0, "leaks", dumps[2]),
        .diff = heapscope_json(0, "diff", dumps[0], dumps[1], dumps[2]),
    };
}

static void expect_leak(struct verdicts verdicts, const char *path, int64_t new_objects) {
    assert_contains(path_at(verdicts.leaks, "suspects.0.path"), path);
    assert_contains(path_at(verdicts.diff, "rows.0.path"), path);
    assert_int_equal(integer_at(verdicts.diff, "rows.0.objects_delta"), new_objects);
    assert_string_equal(string_at(verdicts.diff, "rows.0.trend"), "steady");
}

static void callbacks_are_named_by_function_and_line(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        struct verdicts verdicts = observe(compiler, "callbacks");
        expect_leak(verdicts, "Leaks.(1)", 2 * PER_ROUND);
        const char *message = string_at(verdicts.leaks, "suspects.0.message");
        assert_contains(message, "a list of 15,000 cells");
        assert_contains(message, "15,000 x closure Leaks.on_change (leaks.ml:14)");
    }
}

static void views_are_charged_each_buffer_once(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        struct verdicts verdicts = observe(compiler, "views");
        expect_leak(verdicts, "Leaks.(2)", 40);
        assert_int_equal(integer_at(verdicts.leaks, "suspects.0.external_bytes") / MIB, 30);
        assert_int_equal(integer_at(verdicts.diff, "rows.0.bytes_delta") / MIB, 20);
    }
}

static void a_table_is_matched_across_its_resizing(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        expect_leak(observe(compiler, "table"), "Leaks.(3)", 2 * PER_ROUND);
    }
}

static void a_queue_is_one_suspect(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        expect_leak(observe(compiler, "queue"), "Leaks.(4)", 2 * PER_ROUND);
    }
}

static void garbage_is_no_growth(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        struct verdicts verdicts = observe(compiler, "garbage");
        assert_true(llabs(integer_at(verdicts.diff, "bytes_delta")) < 1000);
        assert_true(integer_at(verdicts.diff, "targets.0.garbage_bytes") < 1000);
        assert_true(integer_at(verdicts.diff, "targets.2.garbage_bytes") > MIB);
        assert_true(integer_at(verdicts.leaks, "garbage_bytes") >
                    integer_at(verdicts.leaks, "reachable_bytes"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(callbacks_are_named_by_function_and_line),
        cmocka_unit_test(views_are_charged_each_buffer_once),
        cmocka_unit_test(a_table_is_matched_across_its_resizing),
        cmocka_unit_test(a_queue_is_one_suspect),
        cmocka_unit_test(garbage_is_no_growth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
