/* top, leaks, path, find and diff, as a script would use them. */
#include "dumps.h"

#include <sys/stat.h>
#include <unistd.h>

static void top_gives_a_list_as_one_row(void **state) {
    (void)state;
    const char *dump = cache_snapshot_of("8000");
    json_t *top = heapscope_json(0, "top", dump, "-n", "3");
    assert_int_equal(length_at(top, "rows"), 3);
    assert_string_equal(path_at(top, "rows.0.path"), "cache");
    assert_string_equal(path_at(top, "rows.1.path"), "cache.pending_traces");
    assert_string_equal(path_at(top, "rows.2.path"), "cache.buckets");
    assert_int_equal(integer_at(top, "rows.0.retained_bytes"),
                     integer_at(top, "rows.0.bytes") + integer_at(top, "rows.1.retained_bytes") +
                         integer_at(top, "rows.2.retained_bytes"));
    assert_contains(heapscope("top", dump).out, "list, 1,000 cells");
    json_t *types = heapscope_json(0, "top", dump, "--group", "type");
    assert_int_equal(integer_at(row_where(types, "rows", "type", "entry"), "objects"), 8000);
    assert_int_equal(integer_at(row_where(types, "rows", "type", "trace"), "retained_bytes"),
                     integer_at(top, "rows.1.retained_bytes"));
    json_t *roots = heapscope_json(0, "top", dump, "--group", "root");
    assert_string_equal(string_at(roots, "rows.0.root"), "cache");
}

static void top_knows_sites_and_large_buffers(void **state) {
    (void)state;
    json_t *sites = heapscope_json(0, "top", awkward_dump(""), "--group", "site");
    assert_contains(string_at(sites, "rows.0.site"), "push (awkward.c:");
    json_t *top = heapscope_json(0, "top", awkward_dump("image"));
    assert_int_equal(integer_at(top, "rows.0.retained_bytes"),
                     (INT64_C(5) << 30) + integer_at(top, "rows.0.bytes"));
}

static void the_first_suspect_is_the_planted_leak(void **state) {
    (void)state;
    json_t *leaks = heapscope_json(0, "leaks", cache_snapshot_of("8000"));
    assert_string_equal(path_at(leaks, "suspects.0.path"), "cache.pending_traces");
    assert_string_equal(string_at(leaks, "suspects.0.type"), "trace");
    assert_contains(string_at(leaks, "suspects.0.message"),
                    "cache.pending_traces, a list of 1,000 cells");
    assert_contains(string_at(leaks, "suspects.0.message"), "1,000 x string");
    assert_int_equal(length_at(leaks, "duplicate_strings"), 0);
    assert_int_equal(length_at(leaks, "dead_regions"), 0);
}

static void leaks_names_closures_copies_and_dead_regions(void **state) {
    (void)state;
    json_t *leaks = heapscope_json(0, "leaks", awkward_dump(""));
    assert_contains(string_at(leaks, "suspects.0.message"),
                    "2,000 x closure on_change (awkward.c:");
    assert_int_equal(integer_at(leaks, "duplicate_strings.0.copies"), 500);
    leaks = heapscope_json(0, "leaks", awkward_dump("region"));
    assert_contains(string_at(leaks, "dead_regions.0.site"), "main (awkward.c:");
}

static void diff_follows_a_running_service(void **state) {
    (void)state;
    struct child child =
        child_start_ready(ARGV(built_path("runtime/examples/leaky-cache"), "--entries", "1000"));
    const char *first = child_capture(&child);
    json_t *diff;
    int attempts = 0;
    do {
        require(attempts++ < 1000);
        usleep(100 * 1000);
        diff = heapscope_json(0, "diff", first, child_capture(&child));
    } while (integer_at(diff, "bytes_delta") < 10000);
    child_stop(&child);
    assert_string_equal(path_at(diff, "rows.0.path"), "cache.pending_traces.next*");
    assert_string_equal(string_at(diff, "rows.0.type"), "trace");
}

static void max_growth_is_a_gate(void **state) {
    (void)state;
    const char *small = cache_snapshot_of("1000");
    const char *large = cache_snapshot_of("2000");
    int64_t growth = integer_at(heapscope_json(0, "diff", small, large), "bytes_delta");
    expect_status(0, heapscope("diff", small, large, "--max-growth", text("%d", (int)growth)));
    expect_status(1, heapscope("diff", small, large, "--max-growth", text("%d", (int)growth - 1)));
    expect_status(0, heapscope("diff", small, large, "--max-growth", "1 MiB"));
    expect_status(0, heapscope("diff", small, large, "--max-growth", " 110 % "));
    expect_status(1, heapscope("diff", small, large, "--max-growth", "90.5%"));
    expect_status(0, heapscope("diff", large, small, "--max-growth", "0"));
    assert_contains(expect_status(2, heapscope("diff", small, large, "--max-growth", "-5%")).err,
                    "-5%");
    assert_contains(expect_status(2, heapscope("diff", small)).err, "two dumps");
    require(truncate(large, 20000) == 0);
    assert_contains(expect_status(3, heapscope("diff", small, large, "--max-growth", "0")).out,
                    "in part");
}

static bool is_held(const char *dump, const char *object, const char *first, const char *second) {
    json_t *path = heapscope_json(0, "path", dump, object, "--ignore", first, "--ignore", second);
    return json_is_true(json_at(path, "reachable"));
}

static void path_can_ignore_roots_and_fields(void **state) {
    (void)state;
    const char *dump = awkward_dump("");
    json_t *path = heapscope_json(0, "path", dump, "tagged");
    assert_string_equal(path_at(path, "paths.0.path"), "tagged");
    assert_string_equal(path_at(path, "paths.1.path"), "boxes.next");
    assert_string_equal(string_at(path, "referrers.1.field"), ".next");
    const char *holder = string_at(path, "referrers.1.address");
    assert_true(is_held(dump, "tagged", "tagged", "copies"));
    assert_true(is_held(dump, "tagged", "tagged", "boxes.item"));
    const char *const cuts[] = {"boxes", "boxes.next", " 'boxes[0]'\r\n",
                                ".next", holder,       text("%s.next", holder)};
    for (size_t i = 0; i < sizeof cuts / sizeof *cuts; i++) {
        assert_false(is_held(dump, "tagged", "tagged", cuts[i]));
    }
    json_t *copies = heapscope_json(0, "find", dump, "--string", "the same text");
    const char *copy = string_at(copies, "rows.0.address");
    assert_false(is_held(dump, copy, "cell.item", "boxes"));
    assert_contains(expect_status(2, heapscope("path", dump, copy, "--ignore", "cell.nxet")).err,
                    ".nxet");
}

static void find_meets_every_condition(void **state) {
    (void)state;
    const char *dump = awkward_dump("");
    assert_int_equal(
        integer_at(heapscope_json(0, "find", dump, "--string", "\"quoted\"\n"), "count"), 3);
    assert_int_equal(integer_at(heapscope_json(0, "find", dump, "--type", "STRING"), "count"), 503);
    assert_int_equal(integer_at(heapscope_json(0, "find", dump, "--type", "sum("), "count"), 1);
    assert_int_equal(
        integer_at(heapscope_json(0, "find", dump, "--type", "cell", "--string", "same"), "count"),
        0);
    assert_int_equal(integer_at(heapscope_json(0, "find", dump, "--min-size", "1k"), "count"), 0);
    assert_lacks(heapscope("find", dump, "--type", "caf").out, "\x1b");
    const char *address = string_at(heapscope_json(0, "show", dump, "tagged"), "address");
    json_t *found = heapscope_json(0, "find", dump, "--word", address);
    assert_int_equal(integer_at(found, "count"), 1);
    assert_string_equal(path_at(found, "rows.0.path"), "boxes");
    assert_string_equal(string_at(row_where(found, "outside", "place", "root"), "name"), "tagged");
    expect_status(2, heapscope("find", dump));
}

static void a_word_is_sought_on_native_stacks(void **state) {
    (void)state;
    struct child child = child_start_ready(
        ARGV(built_path("runtime/examples/leaky-cache"), "--entries", "54321", "--idle"));
    json_t *found = heapscope_json(0, "find", child_capture(&child), "--word", "54321");
    assert_int_equal(integer_at(row_where(found, "outside", "place", "stack"), "thread"),
                     child.pid);
    child_stop(&child);
}

static void every_answer_says_that_a_dump_is_cut_short(void **state) {
    (void)state;
    const char *whole = cache_snapshot_of("8000");
    const char *cut = cache_snapshot_of("8000");
    struct stat file;
    require(stat(cut, &file) == 0 && truncate(cut, file.st_size - 1) == 0);
    expect_status(3, heapscope("diff", whole, cut, "--max-growth", "1G"));
    assert_contains(heapscope("show", cut, "cache").out, "cut short");
    require(truncate(cut, file.st_size / 8) == 0);
    const char *const commands[] = {"summary", "check", "leaks", "top", "roots", "blocks"};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        assert_contains(heapscope(commands[i], cut).out, "cut short");
        assert_contains(heapscope(commands[i], cut, "--json").out, "cut short");
    }
    assert_contains(expect_status(2, heapscope("show", cut, "cache")).err, "incomplete");
    require(truncate(cut, 200) == 0);
    assert_contains(expect_status(2, heapscope("summary", cut)).err, "cut short");
}

static void the_help_gives_the_rows_that_find_lists(void **state) {
    (void)state;
    const char *line = heapscope("find", cache_snapshot_of("500"), "--type", "entry").out;
    int rows = 0;
    for (; (line = strstr(line, "\n0x")); line++) {
        rows++;
    }
    assert_contains(heapscope("find", "--help").out, text("(%d unless given", rows));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(top_gives_a_list_as_one_row),
        cmocka_unit_test(top_knows_sites_and_large_buffers),
        cmocka_unit_test(the_first_suspect_is_the_planted_leak),
        cmocka_unit_test(leaks_names_closures_copies_and_dead_regions),
        cmocka_unit_test(diff_follows_a_running_service),
        cmocka_unit_test(max_growth_is_a_gate),
        cmocka_unit_test(the_help_gives_the_rows_that_find_lists),
        cmocka_unit_test(every_answer_says_that_a_dump_is_cut_short),
        cmocka_unit_test(path_can_ignore_roots_and_fields),
        cmocka_unit_test(find_meets_every_condition),
        cmocka_unit_test(a_word_is_sought_on_native_stacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
