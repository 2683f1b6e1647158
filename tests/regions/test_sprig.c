/* The example language, and the program that docs/runtime.md builds. */
#include "code.h"

#include "support/process.h"
#include "support/scratch.h"
#include "support/testing.h"

#define STRESS "stress=1,evacuate=always,poison,check_regions"

static struct outcome sprig(const char *options, const char *flag, const char *path) {
    return run("env", text("HRT_OPTIONS=%s", options), built_path("runtime/examples/sprig"), flag,
               path);
}

static const char *example(const char *name) {
    return source_path(text("runtime/examples/sprig/programs/%s.sprig", name));
}

static const char *program(const char *source) {
    const char *path = scratch_path("p.sprig");
    write_file(path, source, strlen(source));
    return path;
}

/* A program says what it prints in comments that start with #>. */
static struct outcome expect_promised_output(const char *options, const char *path) {
    const char *promised = "";
    for (const char *at = read_file(path, NULL); (at = strstr(at, "#> ")); at++) {
        promised = text("%s%.*s\n", promised, (int)strcspn(at + 3, "\r\n"), at + 3);
    }
    struct outcome outcome = expect_status(0, sprig(options, "--stats", path));
    assert_string_not_equal(promised, "");
    assert_string_equal(outcome.out, promised);
    return outcome;
}

static const char *between(const char *document, const char *opening, const char *closing) {
    const char *start = strstr(document, opening);
    require(start);
    start += strlen(opening);
    const char *end = strstr(start, closing);
    require(end);
    return text("%.*s", (int)(end - start), start);
}

static void the_examples_pass_with_a_collection_at_every_allocation(void **state) {
    (void)state;
    const char *manual = read_file(source_path("docs/language.md"), NULL);
    const char *paths[] = {example("lists"), example("vectors"), example("exceptions"),
                           source_path("tests/regions/semantics.sprig"),
                           program(between(manual, "```ocaml\n", "```"))};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        expect_promised_output("", paths[i]);
        assert_true(strtol(expect_promised_output(STRESS, paths[i]).err, NULL, 10) > 5);
    }
    expect_promised_output("stress=1", example("escape"));
}

static void the_loop_needs_no_collection(void **state) {
    (void)state;
    /* With a collection at every allocation in the heap, the few are those of loading. */
    struct outcome outcome = expect_promised_output("stress=1,local_limit=1K", example("loop"));
    assert_in_range(strtol(outcome.err, NULL, 10), 1, 20);
    assert_contains(outcome.err, " 10000000 regions");
}

static void checking_stops_at_the_escaping_store(void **state) {
    (void)state;
    struct outcome outcome = expect_status(1, sprig("check_regions", "--", example("escape")));
    assert_contains(outcome.err, "escape.sprig:15:10: ");
    assert_contains(outcome.err, "sell (escape.sprig:12)");
}

/* The opcodes of the function f, with only their names. */
static const char *code_of(const char *source) {
    const char *listing = expect_status(0, sprig("", "--dump", program(source))).out;
    const char *line = strchr(strstr(listing, "\nf/") + 1, '\n');
    const char *names = "";
    for (char name[32]; line[1] == ' ' && sscanf(line, "%*s %31s", name) == 1;) {
        names = text("%s%s ", names, name);
        line = strchr(line + 1, '\n');
    }
    return names;
}

static void regions_end_before_tail_calls_and_exclaves(void **state) {
    (void)state;
    assert_string_equal(code_of("let f x = region f [x]"),
                        "beginregion slot slot nil alloc endregion tailcall ");
    assert_string_equal(code_of("let f x = region exclave local x :: x"),
                        "beginregion endregion slot slot alloc_local return ");
    assert_string_equal(code_of("let f x = 1 + (region f x)"),
                        "constant beginregion slot slot call endregion operator return ");
    assert_string_equal(code_of("let f x = region region if x then x else f x"),
                        "beginregion beginregion slot jumpunless slot endregion endregion return "
                        "slot slot endregion endregion tailcall ");
}

static void errors_give_line_and_column(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"let a =\n  1 +", "2:6: expected an expression"},
        {"let a = \"é\" ^ b", "1:15: b is not defined"},
        {"let a = \"open", "1:9: this string has no closing quote"},
        {"let a = \"\\", "1:9: a backslash"},
        {"let a = 1 @ 2", "1:11: unexpected '@'"},
        {"let a = 1x", "1:9: 1x is not a number"},
        {"let a = 99999999999999999999", "1:9: 99999999999999999999 is too large"},
        {"let a = 1 let a = 2", "1:15: a is already defined"},
        {"let a = b let b = 1", "1:9: uncaught exception: this is used before"},
        {"record P(x) let a = P(1, 2)", "1:21: P needs 1 field"},
        {"record P(x: text)", "1:13: an unboxed field is int or float"},
        {"let f x = exclave x", "1:11: exclave must be"},
        {"let f x = region 1 + (exclave x)", "1:23: exclave must be"},
        {"let f x = region try exclave x with e -> e", "1:22: exclave must be"},
        {"let f x = region let l = local [x] in f l let a = f 1",
         "1:39: uncaught exception: a local would"},
        {"let a = region local [1]", "1:22: uncaught exception: a local would outlive"},
        {"let a = region let l = local [1] in exclave l", "1:45: uncaught exception: this local's"},
        {"# one\rlet a = 1\rlet b = c", "3:9: c is not defined"},
        {"\xef\xbb\xbflet a = 1\r\nlet b = a 2\r\n",
         "2:9: uncaught exception: expected a function"},
        {"let f x = 1 + f x let a = f 0", "uncaught exception: stack overflow"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_contains(expect_status(1, sprig("", "--", program(cases[i][0]))).err, cases[i][1]);
    }
    char *deep = keep(calloc(100000, 1));
    memset(deep, '(', 99999);
    assert_contains(sprig("", "--", program(text("let a = %s", deep))).err, "nested too deeply");
}

static void expect_verdict(const char *fault, int culprit, struct instruction *code, int length) {
    struct function function = {.code = code, .length = length};
    int found = -1;
    const char *verdict = verify(&function, &found);
    assert_contains(verdict ? verdict : "sound", fault);
    assert_int_equal(found, culprit);
}

#define EXPECT_VERDICT(fault, culprit, ...)                                                        \
    expect_verdict(fault, culprit, (struct instruction[]){__VA_ARGS__},                            \
                   sizeof((struct instruction[]){__VA_ARGS__}) / sizeof(struct instruction))

static void the_verifier_follows_every_path(void **state) {
    (void)state;
    const struct instruction begin = {.opcode = OP_BEGIN_REGION};
    const struct instruction end = {.opcode = OP_END_REGION};
    const struct instruction leave = {.opcode = OP_RETURN};
    const struct instruction tail_call = {.opcode = OP_TAIL_CALL};
    const struct instruction to_3 = {.opcode = OP_JUMP_UNLESS, .operand = 3};
    const struct instruction to_4 = {.opcode = OP_JUMP_UNLESS, .operand = 4};
    const struct instruction try = {.opcode = OP_TRY, .operand = 3};
    EXPECT_VERDICT("sound", -1, begin, to_4, end, leave, end, tail_call);
    EXPECT_VERDICT("leaves with a region", 4, begin, to_4, end, leave, tail_call);
    EXPECT_VERDICT("paths meet", 2, begin, to_3, end, leave);
    EXPECT_VERDICT("does not match", 2, begin, end, end, leave);
    EXPECT_VERDICT("does not match", 2, begin, try, end, leave);
    EXPECT_VERDICT("off the end", 1, begin, end);
    EXPECT_VERDICT("forward", 0, to_3, leave);
}

static void the_manuals_program_prints_what_the_manual_says(void **state) {
    (void)state;
    const char *promised =
        between(read_file(source_path("docs/runtime.md"), NULL), "```text\n", "```");
    const char *path = built_path("tests/regions/manual");
    assert_string_equal(expect_status(0, run(path)).out, promised);
    assert_string_equal(expect_status(0, run("env", "HRT_OPTIONS=" STRESS, path)).out, promised);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_examples_pass_with_a_collection_at_every_allocation),
        cmocka_unit_test(the_loop_needs_no_collection),
        cmocka_unit_test(checking_stops_at_the_escaping_store),
        cmocka_unit_test(regions_end_before_tail_calls_and_exclaves),
        cmocka_unit_test(errors_give_line_and_column),
        cmocka_unit_test(the_verifier_follows_every_path),
        cmocka_unit_test(the_manuals_program_prints_what_the_manual_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
