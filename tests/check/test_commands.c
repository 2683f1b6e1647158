/* check's options and blocks, as a CI script would use them, and names from DWARF. */
#include "faulty.h"

#include <support/cleanup.h>

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *file_with(const char *contents) {
    const char *path = scratch_path("baseline");
    write_file(path, contents, strlen(contents));
    return path;
}

static void many_targets_give_a_line_each_and_the_worst_status(void **state) {
    (void)state;
    const char *sound = faulty_snapshot("none").core;
    const char *corrupt = faulty_snapshot("wild").core;
    const char *undecided = faulty_snapshot("marking").core;
    const char *absent = scratch_path("absent");
    char *lines = keep(strdup(
        expect_status(1, heapscope("check", "--json", sound, absent, corrupt, undecided)).out));
    const char *verdicts[] = {"clean", "inconclusive", "corrupt", "inconclusive"};
    const char *targets[] = {sound, absent, corrupt, undecided};
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        json_t *report = parse_json(strsep(&lines, "\n"));
        assert_string_equal(string_at(report, "verdict"), verdicts[i]);
        assert_string_equal(string_at(report, "target"), targets[i]);
    }
    assert_string_equal(lines, "");
    expect_status(2, heapscope("check", undecided, absent, sound));
    expect_status(3, heapscope("check", sound, undecided));
    expect_status(0, heapscope("check", sound, sound));
}

static void junit_has_a_case_for_each_target_and_keeps_text_as_text(void **state) {
    (void)state;
    const char *path = scratch_path("report.xml");
    struct outcome outcome =
        expect_status(1, heapscope("check", "--junit", path, faulty_snapshot("none").core,
                                   faulty_snapshot("hostile_name").core,
                                   faulty_snapshot("marking").core, "no\001such<file>"));
    const char *xml = read_file(path, NULL);
    assert_contains(xml, "tests=\"4\" failures=\"1\" errors=\"2\"");
    assert_contains(xml, "<failure type=\"corrupt\"");
    assert_contains(xml, "<error type=\"inconclusive\"");
    assert_contains(xml, "name=\"no\\x01such&#60;file&#62;\"");
    assert_contains(xml, "&#60;b&#62;&#38;&#34;");
    const char *forbidden[] = {"\033", "\001", "\xff", "\xc2\x9b", "\xef\xbf\xbf"};
    for (size_t i = 0; i < COUNT_OF(forbidden); i++) {
        assert_lacks(xml, forbidden[i]);
        assert_lacks(outcome.out, forbidden[i]);
    }
}

static void junit_overwrites_nothing_but_a_report(void **state) {
    (void)state;
    const char *first = faulty_snapshot("none").core;
    assert_contains(
        expect_status(2, heapscope("check", "--junit", first, faulty_snapshot("none").core)).err,
        "would overwrite");
    const char *baseline = scratch_path("known.txt");
    write_file(baseline, "# none\n", strlen("# none\n"));
    expect_status(2, heapscope("check", first, "--junit", baseline));
    for (int run = 0; run < 2; run++) {
        expect_status(0, heapscope("check", first, "--junit", scratch_path("again.xml")));
    }
}

static void a_baseline_accepts_the_same_fault_in_another_run_and_no_other(void **state) {
    (void)state;
    const char *baseline =
        file_with(heapscope("check", "--json", faulty_snapshot("wild").core,
                            faulty_snapshot("overrun").core, faulty_snapshot("region_end").core)
                      .out);
    const char *known[] = {"wild", "overrun", "region_end"};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        json_t *report =
            heapscope_json(0, "check", faulty_snapshot(known[i]).core, "--baseline", baseline);
        assert_string_equal(string_at(report, "verdict"), "clean");
        assert_int_equal(length_at(report, "findings"), 0);
        assert_int_equal(length_at(report, "accepted"), 1);
    }
    json_t *report =
        heapscope_json(1, "check", faulty_snapshot("wild_twice").core, "--baseline", baseline);
    assert_int_equal(length_at(report, "findings"), 1);
    assert_string_equal(string_at(report, "findings.0.field"), "next");
    expect_status(1, heapscope("check", faulty_snapshot("dangling").core, "--baseline", baseline));
    expect_status(
        3, heapscope("check", faulty_snapshot("wild_while_marking").core, "--baseline", baseline));
}

static void a_baseline_may_be_typed_or_reformatted(void **state) {
    (void)state;
    const char *core = faulty_snapshot("wild").core;
    json_t *report = heapscope_json(1, "check", core);
    const char *fingerprint = string_at(report, "findings.0.fingerprint");
    const char *forms[] = {
        text("\xef\xbb\xbf# known\r\n\r\n  \"%s\", # since the port\r\n", fingerprint),
        text("    fingerprint: %s\n", fingerprint),
        keep(json_dumps(report, JSON_INDENT(2))),
        text("[%s]", (char *)keep(json_dumps(report, 0))),
        heapscope("check", "--json", core, "--baseline", file_with(fingerprint)).out,
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        expect_status(0, heapscope("check", core, "--baseline", file_with(forms[i])));
    }
    expect_status(1, heapscope("check", core, "--baseline", file_with("")));
    const char *mistakes[][2] = {
        {"# fine\nwild-pointer\n", "line 2"},
        {"{\"findings\": [", "bad JSON"},
        {"{\"rows\": []}", "did not come from check"},
        {"\xff\xfe{", "UTF-16"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        const char *path = file_with(mistakes[i][0]);
        assert_contains(expect_status(2, heapscope("check", core, "--baseline", path)).err,
                        mistakes[i][1]);
    }
}

static void max_live_is_exact_to_the_byte(void **state) {
    (void)state;
    const char *core = faulty_snapshot("none").core;
    int64_t live = integer_at(heapscope_json(0, "summary", core), "reachable.bytes");
    expect_status(0, heapscope("check", core, "--max-live", text("%" PRId64, live)));
    json_t *report = heapscope_json(1, "check", core, "--max-live", text("%" PRId64, live - 1));
    assert_string_equal(string_at(report, "findings.0.rule"), "max-live");
    assert_int_equal(integer_at(report, "budget.live_bytes"), live);
    expect_status(0, heapscope("check", core, "--max-live", "1 MiB"));
    expect_status(2, heapscope("check", core, "--max-live", "lots"));
}

static void a_core_cut_anywhere_is_neither_clean_nor_corrupt(void **state) {
    (void)state;
    const char *core = faulty_snapshot("none").core;
    struct stat status;
    require(stat(core, &status) == 0);
    unsigned opened = 0;
    for (off_t size = status.st_size - 4096; size > 0; size -= size / 8 + 4096) {
        require(truncate(core, size) == 0);
        struct outcome outcome = heapscope("check", core);
        if (outcome.status != 2 && outcome.status != 3) {
            fail_with("cut to %jd bytes, the status is %d: %s", (intmax_t)size, outcome.status,
                      outcome.out);
        }
        opened += outcome.status == 3;
    }
    assert_true(opened > 10);
}

static void dwarf_names_roots_and_undeclared_fields(void **state) {
    (void)state;
    const char *core = faulty_snapshot("none").core;
    json_t *root = row_where(heapscope_json(0, "roots", core), "roots", "name", "table");
    assert_string_equal(string_at(root, "variable"), "sample.table");
    assert_string_equal(string_at(heapscope_json(0, "show", core, "sample.table"), "address"),
                        string_at(root, "target"));
    assert_string_equal(string_at(heapscope_json(0, "show", core, "old"), "fields.3.name"),
                        "handle");
}

static void a_stripped_program_loses_only_the_rule_on_structs(void **state) {
    (void)state;
    need_program("strip");
    const char *program = scratch_path("stripped");
    const char *core = scratch_path("core");
    expect_status(0, run("strip", "-o", program, built_path("tests/check/faults")));
    expect_status(0, run(program, "wild", core));
    json_t *report = heapscope_json(1, "check", core);
    assert_string_equal(string_at(report, "findings.0.field"), "name");
    assert_int_equal(length_at(report, "skipped"), 1);
    assert_string_equal(string_at(report, "skipped.0.rule"), "struct-layout");
}

static void blocks_shows_marks_holes_and_pins(void **state) {
    (void)state;
    json_t *report = heapscope_json(0, "blocks", faulty_snapshot("none").core);
    json_t *block = row_where(report, "blocks", "kind", "block");
    const char *recorded = string_at(block, "recorded");
    size_t old_lines = strspn(recorded, "#");
    /* The table, 62 nodes of which one died, 60 names, a weak reference and an ephemeron. */
    size_t old_bytes = 512 + 62 * 48 + 60 * 32 + 16 + 24;
    assert_int_equal(strlen(recorded), 256);
    assert_int_equal(old_lines, (old_bytes + 127) / 128);
    assert_true(strspn(string_at(block, "recomputed"), "#") > old_lines);
    assert_int_equal(integer_at(block, "pins"), 1);
    assert_int_equal(integer_at(block, "holes"), 1);
    assert_lacks(string_at(block, "lines"), "!");
    assert_true(integer_at(row_where(report, "blocks", "kind", "large"), "reachable_bytes") >
                16800);

    struct faulty stale = faulty_snapshot("stale_lines");
    block = heapscope_json(0, "blocks", stale.core, text("%#" PRIx64, stale.address));
    assert_string_equal(string_at(block, "lines") + 252, ".!!!");
    assert_string_equal(string_at(block, "objects.0.type"), "list");
    assert_contains(expect_status(2, heapscope("blocks", stale.core, "0x10")).err, "no block");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_targets_give_a_line_each_and_the_worst_status),
        cmocka_unit_test(junit_has_a_case_for_each_target_and_keeps_text_as_text),
        cmocka_unit_test(junit_overwrites_nothing_but_a_report),
        cmocka_unit_test(a_baseline_accepts_the_same_fault_in_another_run_and_no_other),
        cmocka_unit_test(a_baseline_may_be_typed_or_reformatted),
        cmocka_unit_test(max_live_is_exact_to_the_byte),
        cmocka_unit_test(a_core_cut_anywhere_is_neither_clean_nor_corrupt),
        cmocka_unit_test(dwarf_names_roots_and_undeclared_fields),
        cmocka_unit_test(a_stripped_program_loses_only_the_rule_on_structs),
        cmocka_unit_test(blocks_shows_marks_holes_and_pins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
