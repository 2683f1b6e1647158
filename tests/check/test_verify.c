/* A program that checks its own heap. */
#include "faulty.h"
#include "sample.h"

#include <heap/assertions.h>
#include <heap/collections.h>

#include <signal.h>

static int build_sample(void **state) {
    (void)state;
    sample_build();
    return 0;
}

static int shut_down(void **state) {
    (void)state;
    hrt_shutdown(mutator);
    return 0;
}

#define WITH_SAMPLE(test) cmocka_unit_test_setup_teardown(test, build_sample, shut_down)

static void one_call_checks_the_heap(void **state) {
    (void)state;
    struct heap_verification verification;
    struct heap_error error;
    require(heap_verify(&verification, &error));
    assert_int_equal(verification.verdict, HEAP_CLEAN);
    /* Nodes and their names, two lists, a weak reference, an ephemeron, its value and a local. */
    assert_int_equal(verification.reachable.objects, 2 * OLD_NODES + YOUNG_NODES + 6);

    sample.young->name = freed;
    require(heap_verify(&verification, &error));
    assert_int_equal(verification.verdict, HEAP_CORRUPT);
    assert_contains(verification.report, "[dangling-pointer]");
    assert_contains(verification.report, "path: young");
}

static void without_a_heap_it_says_so(void **state) {
    (void)state;
    struct heap_verification verification;
    struct heap_error error;
    assert_false(heap_verify(&verification, &error));
    assert_contains(error.message, "hrt_init");
}

static void the_assertions_pass_when_they_should(void **state) {
    (void)state;
    assert_heap_valid();
    uint64_t before = heap_live_bytes();
    struct node *node = sample.young = sample_node(sample.young);
    assert_heap_growth_within(before, sizeof *node);
    sample.young = node->next;
    assert_heap_collected(node);
    assert_heap_growth_within(before, 0);
}

static void fails_valid(void **state) {
    (void)state;
    sample.young->name = freed;
    assert_heap_valid();
}

static void fails_collected(void **state) {
    (void)state;
    assert_heap_collected(sample.young->next);
}

static void fails_growth(void **state) {
    (void)state;
    uint64_t before = heap_live_bytes();
    sample.young = sample_node(sample.young);
    assert_heap_growth_within(before, sizeof(struct node) - 1);
}

static void the_assertions_fail_when_they_should(void **state) {
    (void)state;
    struct outcome outcome =
        expect_status(3, run(built_path("tests/check/test_verify"), "failing"));
    assert_contains(outcome.err, "[dangling-pointer]");
    assert_contains(outcome.err, "still held by young.next");
    assert_contains(outcome.err, "grew by 48 bytes, and the budget is 47");
}

/* Marks that outlive their collection show only once an epoch counter would have wrapped. */
static void hundreds_of_collections_verify(void **state) {
    (void)state;
    heap_verify_collections(NULL);
    for (int i = 0; i < 300; i++) {
        HRT_SET(mutator, sample.large, items[i % 7], sample_node(NULL));
        hrt_collect(mutator, i % 10 == 0 ? HRT_MINOR : HRT_MAJOR);
    }
    hrt_set_event_hook(NULL, NULL);
    assert_heap_valid();
}

static const char *quoted_after(const char *report, const char *label) {
    const char *start = strstr(report, label);
    require(start);
    start = strchr(start, '\'') + 1;
    return keep(strndup(start, strcspn(start, "'")));
}

static void verification_stops_at_the_first_bad_collection(void **state) {
    (void)state;
    char *directory = keep(strdup(scratch_path("")));
    struct outcome outcome =
        expect_status(128 + SIGABRT, run("sh", "-c", "ulimit -c 0; exec \"$@\"", "sh",
                                         built_path("tests/check/verified"), directory));
    assert_string_equal(outcome.out, "round 1\nround 2\nround 3\n");
    assert_contains(outcome.err, "before a minor collection");
    assert_contains(outcome.err, "[missed-barrier]");
    expect_status(0, heapscope("check", quoted_after(outcome.err, "last sound: heapscope")));
    json_t *report = heapscope_json(1, "check", quoted_after(outcome.err, "now: heapscope"));
    assert_string_equal(string_at(report, "findings.0.rule"), "missed-barrier");
}

int main(int argc, char **argv) {
    (void)argv;
    const struct CMUnitTest failing[] = {
        WITH_SAMPLE(fails_valid),
        WITH_SAMPLE(fails_collected),
        WITH_SAMPLE(fails_growth),
    };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_heap_it_says_so),
        WITH_SAMPLE(one_call_checks_the_heap),
        WITH_SAMPLE(the_assertions_pass_when_they_should),
        cmocka_unit_test(the_assertions_fail_when_they_should),
        WITH_SAMPLE(hundreds_of_collections_verify),
        cmocka_unit_test(verification_stops_at_the_first_bad_collection),
    };
    return argc > 1 ? cmocka_run_group_tests(failing, NULL, NULL)
                    : cmocka_run_group_tests(tests, NULL, NULL);
}
