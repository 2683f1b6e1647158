/* What heapscope says about regions: `regions`, and a broken program for each rule. */
#include "support/cli.h"
#include "support/testing.h"

#include <signal.h>

enum {
    CELL_BYTES = 32,
    /* Dead locals that a register or a native frame may happen to point at. */
    STRAYS = 4,
};

static const char *snapshot_of(const char *scenario, const char *options) {
    const char *path = scratch_path("snapshot");
    expect_status(0, run(built_path("tests/regions/misuse"), scenario, options, path));
    return path;
}

static json_t *only_finding(const char *snapshot, int status, const char *rule, const char *first,
                            const char *second) {
    json_t *report = heapscope_json(status, "check", snapshot);
    assert_int_equal(length_at(report, "findings"), 1);
    json_t *finding = json_at(report, "findings.0");
    assert_string_equal(string_at(finding, "rule"), rule);
    assert_contains(string_at(finding, "message"), first);
    assert_contains(string_at(finding, "message"), second);
    assert_contains(expect_status(0, heapscope("regions", snapshot)).out, rule);
    return finding;
}

static json_t *error_in(const char *scenario, const char *rule, const char *first,
                        const char *second) {
    return only_finding(snapshot_of(scenario, "attach"), 1, rule, first, second);
}

static void assert_no_finding(const char *snapshot) {
    assert_int_equal(json_array_size(json_at(heapscope_json(0, "check", snapshot), "findings")), 0);
}

static void regions_gives_each_stack(void **state) {
    const char *snapshot = snapshot_of("sound", *state);
    assert_no_finding(snapshot);
    json_t *thread = json_at(heapscope_json(0, "regions", snapshot), "threads.0");
    assert_int_equal(length_at(thread, "regions"), 3);
    assert_int_equal(integer_at(thread, "regions_begun"), 4);
    assert_int_equal(integer_at(thread, "allocated_bytes"), 1704 * CELL_BYTES);
    assert_int_equal(integer_at(thread, "high_water_bytes"), 1204 * CELL_BYTES);

    assert_string_equal(string_at(thread, "regions.0.site"), "outer (scenario.c:7)");
    assert_int_equal(integer_at(thread, "regions.0.objects"), 4);
    assert_int_equal(integer_at(thread, "regions.0.reachable_objects"), 4);
    assert_int_equal(integer_at(thread, "regions.0.heap_bytes"), 0);
    assert_int_equal(integer_at(thread, "regions.1.bytes"), 0);

    json_t *inner = json_at(thread, "regions.2");
    assert_int_equal(integer_at(inner, "depth"), 3);
    assert_int_equal(integer_at(inner, "serial"), 4);
    assert_int_equal(integer_at(inner, "bytes"), 1200 * CELL_BYTES);
    assert_in_range(integer_at(inner, "reachable_objects"), 200, 200 + STRAYS);
    assert_int_equal(integer_at(inner, "heap_bytes"), 5 * CELL_BYTES);

    json_t *locals = json_at(heapscope_json(0, "regions", snapshot, "--depth", "3"), "locals");
    assert_int_equal(json_array_size(locals), 1200);
    assert_string_equal(string_at(locals, "500.use"), "dead");
    assert_string_equal(string_at(locals, "1199.use"), "live");
    assert_contains(expect_status(2, heapscope("regions", snapshot, "--depth", "4")).err,
                    "depth 4");
}

static void a_local_outlives_its_region(void **state) {
    (void)state;
    json_t *finding = error_in("outlived", "region-dangling", "short_lived (scenario.c:7)",
                               "its_end (scenario.c:9)");
    assert_string_equal(string_at(finding, "path.0"), "global");
    only_finding(snapshot_of("outlived_and_reused", "check_regions"), 1, "region-dangling",
                 "short_lived (scenario.c:7)", "poisoned");
}

static void a_local_escapes(void **state) {
    (void)state;
    json_t *finding = error_in("into_the_heap", "region-escape", "request (scenario.c:7)", "heap");
    assert_contains(string_at(finding, "field"), "other");
    assert_string_equal(string_at(finding, "path.0"), "global");
    finding = error_in("into_an_older_region", "region-order", "older (", "younger (");
    assert_contains(string_at(finding, "field"), "other");
    error_in("held_elsewhere", "region-order", "intruder (", "owner (");
}

static void checking_mode_leaves_its_reason_in_the_crash(void **state) {
    (void)state;
    const char *path = scratch_path("snapshot");
    struct outcome outcome = run(built_path("tests/regions/misuse"), "into_the_heap",
                                 "check_regions, snapshot_on_crash", path);
    assert_contains(expect_status(128 + SIGABRT, outcome).err, "request (scenario.c:7)");
    json_t *finding = only_finding(path, 1, "region-escape", "request (scenario.c:7)", "stored");
    assert_contains(string_at(finding, "field"), "other");
}

static void bad_ends_give_both_sites(void **state) {
    (void)state;
    error_in("out_of_order", "region-end", "outer (scenario.c:7)", "inner (scenario.c:7)");
    error_in("twice", "region-end", "once (scenario.c:7)", "twice (misuse.c:");
    error_in("ended_elsewhere", "region-end", "owner (scenario.c:7)", "intrude (misuse.c:");
}

static void a_region_never_ends(void **state) {
    (void)state;
    only_finding(snapshot_of("growing", "attach"), 0, "region-unended", "1600000 bytes", "cell");
    const char *piled = snapshot_of("piling_up", "attach");
    only_finding(piled, 0, "region-unended", "20000 open regions", "early_return");
    assert_contains(heapscope("regions", piled).out, "1-20000");
    assert_no_finding(snapshot_of("large_but_in_use", "attach"));
}

static void a_damaged_stack_is_a_finding(void **state) {
    (void)state;
    error_in("damaged", "region-stack", "damaged", "a region starts");
}

static void a_busy_program_is_never_called_corrupt(void **state) {
    struct child child =
        child_start_ready(ARGV(built_path("tests/regions/misuse"), "busy", *state, "unused"));
    need_attach(&child);
    for (int i = 0; i < 40; i++) {
        struct outcome outcome = heapscope("check", "--pid", child.pid_text);
        expect_status(outcome.status == 3 ? 3 : 0, outcome);
    }
    child_stop(&child);
}

static void the_idle_example_waits_in_two_regions(void **state) {
    (void)state;
    struct child child = child_start_ready(
        ARGV(built_path("runtime/examples/leaky-cache"), "--entries", "100", "--idle"));
    need_attach(&child);
    json_t *thread = json_at(heapscope_json(0, "regions", "--pid", child.pid_text), "threads.0");
    assert_int_equal(integer_at(thread, "id"), child.pid);
    assert_int_equal(length_at(thread, "regions"), 2);
    assert_contains(string_at(thread, "regions.0.site"), "serve (leaky-cache.c:");
    assert_int_equal(integer_at(thread, "regions.0.heap_objects"), 1);
    assert_contains(string_at(thread, "regions.1.site"), "handle_request (leaky-cache.c:");
    assert_int_equal(integer_at(thread, "regions.1.reachable_objects"), 2);
    child_stop(&child);
}

static void the_escaping_program_is_explained(void **state) {
    (void)state;
    const char *path = scratch_path("snapshot");
    expect_status(0, run("env", text("HRT_OPTIONS=snapshot_at_exit,snapshot_path=%s", path),
                         built_path("runtime/examples/sprig"),
                         source_path("runtime/examples/sprig/programs/escape.sprig")));
    json_t *finding = only_finding(path, 1, "region-dangling", "sell (escape.sprig:12)", "ended");
    assert_contains(string_at(finding, "field"), "last_order");
    assert_string_equal(string_at(finding, "path.0"), "shop");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(regions_gives_each_stack, (char[]){"attach"}),
        cmocka_unit_test_prestate(regions_gives_each_stack, (char[]){"check_regions"}),
        cmocka_unit_test(a_local_outlives_its_region),
        cmocka_unit_test(a_local_escapes),
        cmocka_unit_test(checking_mode_leaves_its_reason_in_the_crash),
        cmocka_unit_test(bad_ends_give_both_sites),
        cmocka_unit_test(a_region_never_ends),
        cmocka_unit_test(a_damaged_stack_is_a_finding),
        cmocka_unit_test_prestate(a_busy_program_is_never_called_corrupt, (char[]){"nursery=1M"}),
        cmocka_unit_test_prestate(a_busy_program_is_never_called_corrupt,
                                  (char[]){"nursery=1M, check_regions"}),
        cmocka_unit_test(the_idle_example_waits_in_two_regions),
        cmocka_unit_test(the_escaping_program_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
