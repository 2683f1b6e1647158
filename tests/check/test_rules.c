/* Each rule of libhrt's, against a program that breaks just that one. */
#include "faulty.h"

#include <heap/check.h>
#include <support/cleanup.h>

struct expectation {
    const char *fault;
    const char *rule;
    const char *says;
    const char *root; /* where its path starts, if it has one */
    const char *field;
};

static const struct expectation errors[] = {
    {"wild", "wild-pointer", "0x7e57ab10", "table", "name"},
    {"wild_root", "wild-pointer", "root young", "young", NULL},
    {"wild_while_marking", "wild-pointer", "0x7e57ab10", "table", "name"},
    {"interior", "interior-pointer", "24 bytes into node", "table", "name"},
    {"misaligned", "misaligned-pointer", "2 bytes into node", "table", "name"},
    {"misaligned_for_scheme", "misaligned-pointer", "not aligned as lowtagged", "tagged", NULL},
    {"dangling", "dangling-pointer", "a freed node still lies", "table", "name"},
    {"dangling_into_free_block", "dangling-pointer", "a free block", "table", "name"},
    {"dangling_everywhere", "dangling-pointer", "a freed node", "table", "name"},
    {"weak_dangling", "dangling-pointer", "weakly", "table", "target"},
    {"traced_float", "traced-float", "the double 1.5", "table", "name"},
    {"unfilled", "unfilled", "1900 of the fields from 100 to 1999", "large", NULL},
    {"overrun", "header", "the text \"AAAAAAAA\"", "young", NULL},
    {"pointer_header", "header", "pointer-shaped, and points to list", "table", NULL},
    {"smashed_run", "header", "0x5a5a5a5a5a5a5a5a", "young", NULL},
    {"swollen_array", "header", "takes in another object", "large", NULL},
    {"text_overrun", "contents", "NUL", "table", "length"},
    {"missed_barrier", "missed-barrier", "the young node", "table", "choice"},
    {"remembered_stray", "remembered-set", "40 bytes into node", NULL, NULL},
    {"ephemeron", "ephemeron", "is alive", "table", "value"},
    {"float_in_pfbits", "struct-layout", "x is a float", "large", "x"},
    {"pointer_not_in_pfbits", "struct-layout", "owner is a pointer to an object", "large", "owner"},
    {"unmarked_line", "unmarked-line", "1 unmarked line", "table", NULL},
    {"stale_lines", "stale-line", "3 marked lines", NULL, NULL},
    {"forwarding", "forwarding", "to the original: 1 (as from node", NULL, NULL},
    {"pin_without_object", "pin", "sample_build (sample.c:", "pin sample_build", NULL},
    {"bad_block_state", "metadata", "unknown state 99", NULL, NULL},
    {"region_escape", "region-escape", "build_young_objects", "young", "choice"},
    {"region_order", "region-order", "younger region begun at region_order", "region", "next"},
    {"region_dangling", "region-dangling", "begun at region_dangling", "young", NULL},
    {"region_end", "region-end", "a second time", NULL, NULL},
    {"region_stack", "region-stack", "damaged", NULL, NULL},
};

static const struct expectation warnings[] = {
    {"untraced", "untraced-pointer", "nothing keeps alive", "young", "handle"},
    {"region_unended", "region-unended", "of type node", "region", NULL},
};

static void expect_only(const struct expectation *expected, int status, const char *severity) {
    struct faulty faulty = faulty_snapshot(expected->fault);
    json_t *report = heapscope_json(status, "check", faulty.core);
    if (length_at(report, "findings") != 1) {
        fail_with("%s gave: %s", expected->fault, heapscope("check", faulty.core).out);
    }
    json_t *finding = json_at(report, "findings.0");
    assert_string_equal(string_at(finding, "rule"), expected->rule);
    assert_string_equal(string_at(finding, "severity"), severity);
    assert_int_equal(address_at(finding, "address"), faulty.address);
    assert_contains(string_at(finding, "message"), expected->says);
    if (expected->root) {
        assert_contains(string_at(finding, "path.0"), expected->root);
    }
    if (expected->field) {
        assert_string_equal(string_at(finding, "field"), expected->field);
    }
}

static void each_fault_gives_one_finding(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        expect_only(&errors[i], 1, "error");
    }
    for (size_t i = 0; i < COUNT_OF(warnings); i++) {
        expect_only(&warnings[i], 0, "warning");
    }
}

static bool is_tested(const char *rule) {
    bool found =
        strcmp(rule, "null-value") == 0 || strcmp(rule, "foreign-pointer") == 0; /* OCaml's */
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        found |= strcmp(errors[i].rule, rule) == 0;
    }
    for (size_t i = 0; i < COUNT_OF(warnings); i++) {
        found |= strcmp(warnings[i].rule, rule) == 0;
    }
    return found;
}

static void every_rule_is_tested_and_documented(void **state) {
    (void)state;
    const char *manual = read_file(source_path("docs/rules.md"), NULL);
    const struct heap_rule *rule;
    for (size_t i = 0; (rule = heap_rule_at(i)); i++) {
        const char *states = rule->states >> HEAP_COLLECTING & 1 ? "always"
                             : rule->states >> HEAP_TORN & 1     ? "between collections"
                                                                 : "at rest";
        assert_contains(manual, text("| `%s` | %s | %s |", rule->name,
                                     heap_severity_name(rule->severity), states));
        assert_true(is_tested(rule->name));
    }
}

static void a_sound_heap_is_clean_whatever_its_garbage_holds(void **state) {
    (void)state;
    const char *faults[] = {"none", "wild_in_garbage"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        json_t *report = heapscope_json(0, "check", faulty_snapshot(faults[i]).core);
        assert_string_equal(string_at(report, "verdict"), "clean");
        assert_int_equal(length_at(report, "findings"), 0);
        assert_int_equal(length_at(report, "skipped"), 0);
        assert_true(integer_at(report, "checked.objects") > 100);
    }
}

static void a_collection_under_way_is_inconclusive(void **state) {
    (void)state;
    json_t *report = heapscope_json(3, "check", faulty_snapshot("marking").core);
    assert_string_equal(string_at(report, "verdict"), "inconclusive");
    assert_int_equal(length_at(report, "findings"), 0);
    assert_contains(string_at(row_where(report, "skipped", "rule", "unmarked-line"), "reason"),
                    "collecting");
}

static void checking_goes_on_past_the_first_fault(void **state) {
    (void)state;
    assert_int_equal(
        length_at(heapscope_json(1, "check", faulty_snapshot("wild_twice").core), "findings"), 2);
    json_t *report = heapscope_json(1, "check", faulty_snapshot("pin_moved").core);
    assert_string_equal(string_at(report, "findings.0.rule"), "forwarding");
    assert_contains(string_at(row_where(report, "findings", "rule", "pin"), "message"), "moved");
}

static void a_walk_resumes_after_a_smashed_header(void **state) {
    (void)state;
    json_t *sound = heapscope_json(0, "check", faulty_snapshot("none").core);
    struct faulty faulty = faulty_snapshot("overrun");
    json_t *report = heapscope_json(1, "check", faulty.core);
    assert_int_equal(integer_at(report, "checked.objects"),
                     integer_at(sound, "checked.objects") - 1);
    assert_int_equal(address_at(report, "findings.0.previous"), faulty.address - 48);
    assert_contains(string_at(report, "findings.0.likely_cause"), "overran");
}

static void effects_fold_into_their_origin(void **state) {
    (void)state;
    json_t *report = heapscope_json(1, "check", faulty_snapshot("dangling_everywhere").core);
    assert_int_equal(json_array_size(json_at(report, "findings")), 1);
    assert_int_equal(integer_at(report, "findings.0.folded"), 60);
}

static void a_crash_in_the_collector_is_explained(void **state) {
    (void)state;
    const char *core = scratch_path("crash.core");
    const char *options = text("HRT_OPTIONS=snapshot_on_crash,snapshot_path=%s", core);
    struct outcome crash = run("sh", "-c", "ulimit -c 0; exec env \"$@\"", "sh", options,
                               built_path("tests/check/faults"), "pointer_header");
    assert_true(crash.status > 128);
    json_t *report = heapscope_json(1, "check", core);
    assert_string_equal(string_at(report, "state"), "collecting");
    assert_string_equal(string_at(report, "findings.0.rule"), "header");
    assert_int_equal(address_at(report, "findings.0.address"), strtoull(crash.out, NULL, 16));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_gives_one_finding),
        cmocka_unit_test(every_rule_is_tested_and_documented),
        cmocka_unit_test(a_sound_heap_is_clean_whatever_its_garbage_holds),
        cmocka_unit_test(a_collection_under_way_is_inconclusive),
        cmocka_unit_test(checking_goes_on_past_the_first_fault),
        cmocka_unit_test(a_walk_resumes_after_a_smashed_header),
        cmocka_unit_test(effects_fold_into_their_origin),
        cmocka_unit_test(a_crash_in_the_collector_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
