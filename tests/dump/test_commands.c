/* `run`, `threads` and `capture`, as users call them. */
#include "support/cli.h"
#include "support/testing.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENT built_path("tests/dump/patient")

/* `heapscope run --json -o CORE ARGUMENT...` */
#define run_json(status, core, ...)                                                                \
    parse_json(expect_status(status, heapscope("run", "--json", "-o", core, __VA_ARGS__)).out)

static void a_sound_program_passes_and_leaves_nothing(void **state) {
    (void)state;
    const char *core = scratch_path("core");
    json_t *report = run_json(0, core, "--", PATIENT, "speak", "threads", "collect");
    assert_string_equal(string_at(report, "verdict"), "clean");
    assert_string_equal(string_at(report, "when"), "at exit");
    assert_true(integer_at(report, "checked.objects") > 0);
    assert_int_equal(integer_at(report, "checks"), 1);
    assert_int_not_equal(access(core, F_OK), 0);
    assert_contains(expect_status(0, heapscope("run", PATIENT, "speak")).out, "spoken\n");
}

static void a_corrupt_heap_fails_the_run_and_is_kept(void **state) {
    (void)state;
    const char *endings[][2] = {{"speak", "at exit"}, {"shutdown", "at shutdown"}};
    for (size_t i = 0; i < 2; i++) {
        const char *core = scratch_path("core");
        json_t *report = run_json(1, core, "--", PATIENT, "corrupt", endings[i][0]);
        assert_string_equal(string_at(report, "verdict"), "corrupt");
        assert_string_equal(string_at(report, "when"), endings[i][1]);
        assert_int_equal(integer_at(report, "exit_status"), 0);
        assert_string_equal(string_at(report, "capture"), core);
        assert_int_equal(address_at(heapscope_json(1, "check", core), "findings.0.address"),
                         address_at(report, "findings.0.address"));
    }
}

static void a_failing_program_fails_the_run(void **state) {
    (void)state;
    const char *core = scratch_path("core");
    json_t *report = run_json(1, core, "--", PATIENT, "fail");
    assert_string_equal(string_at(report, "verdict"), "clean");
    assert_int_equal(integer_at(report, "exit_status"), 7);
    expect_status(0, heapscope("summary", core));
    assert_contains(expect_status(1, heapscope("run", "false")).out, "Nothing was checked");
    assert_contains(expect_status(1, heapscope("run", "-o", "/dev/null", PATIENT, "fail")).out,
                    "No capture was kept");
    assert_contains(
        expect_status(1, heapscope("run", "-o", scratch_path("a $b"), PATIENT, "fail")).out,
        "/a\\ \\$b\n");
}

static void a_heap_that_cannot_be_opened_is_kept_all_the_same(void **state) {
    (void)state;
    const char *core = scratch_path("core");
    assert_string_equal(string_at(run_json(1, core, PATIENT, "smash-descriptor"), "capture"), core);
    assert_contains(expect_status(2, heapscope("check", core)).err, "has been overwritten");

    core = scratch_path("core");
    json_t *report = run_json(1, core, "sh", "-c", "ulimit -c 0; kill -SEGV $$");
    assert_int_equal(integer_at(report, "signal"), SIGSEGV);
    assert_contains(expect_status(2, heapscope("check", core)).err, "no heap that we know");
}

static void an_output_never_replaces_an_input(void **state) {
    (void)state;
    const char *program = scratch_path("patient");
    const char *link = scratch_path("link");
    expect_status(0, run("cp", PATIENT, program));
    assert_int_equal(symlink(program, link), 0);
    assert_contains(expect_status(2, heapscope("run", "-o", link, program, "fail")).err,
                    "an input");
    assert_contains(
        expect_status(1, heapscope("run", "-o", link, "sh", "-c", text("exec %s fail", program)))
            .out,
        "will not overwrite");

    struct child child = child_start_ready(ARGV(program, "wait"));
    assert_contains(expect_status(2, heapscope("capture", "--pid", child.pid_text, "-o", link)).err,
                    "an input");
    child_stop(&child);
    expect_status(0, run("cmp", PATIENT, program));

    struct outcome unwritable =
        expect_status(2, heapscope("run", "-o", text("%s.absent/core", link), PATIENT, "speak"));
    assert_contains(unwritable.err, "No such file");
    assert_string_equal(unwritable.out, "");
}

static void a_program_outlives_a_run_that_is_killed(void **state) {
    (void)state;
    for (useconds_t delay = 0; delay < 20000; delay += 4000) {
        struct child runner = child_start_ready(
            ARGV(built_path("tui/heapscope"), "run", "--every-gc", PATIENT, "listen", "speak"));
        assert_true(fputs("cccccccccccccccc", runner.input) >= 0 && fflush(runner.input) == 0);
        usleep(delay);
        assert_int_equal(kill(runner.pid, SIGKILL), 0);
        assert_true(fputs("cc.", runner.input) >= 0 && fflush(runner.input) == 0);
        child_await(&runner, "spoken");
        child_stop(&runner);
    }
}

static void a_run_that_checks_nothing_is_an_error(void **state) {
    (void)state;
    assert_contains(expect_status(2, heapscope("run", "true")).err, "nothing was checked");
    assert_contains(expect_status(2, heapscope("run", scratch_path("absent"))).err, "No such file");
    expect_status(2, heapscope("run"));
}

static void the_last_of_the_threads_to_exit_is_checked(void **state) {
    (void)state;
    for (int i = 0; i < 5; i++) {
        json_t *report = run_json(1, scratch_path("core"), PATIENT, "corrupt", "leave-last");
        assert_string_equal(string_at(report, "verdict"), "corrupt");
    }
}

static void exec_is_followed(void **state) {
    (void)state;
    run_json(1, scratch_path("core"), "sh", "-c", "exec \"$0\" corrupt", PATIENT);
    run_json(0, scratch_path("core"), PATIENT, "corrupt", "threads", "exec-thread");
}

static void every_gc_stops_at_the_first_bad_collection(void **state) {
    (void)state;
    json_t *report = run_json(0, scratch_path("core"), "--every-gc", PATIENT, "threads", "collect",
                              "collect", "shutdown");
    assert_int_equal(integer_at(report, "checks"), 5);

    const char *core = scratch_path("core");
    report = run_json(1, core, "--every-gc", PATIENT, "collect", "corrupt", "collect", "repair");
    assert_string_equal(string_at(report, "when"), "before a collection");
    assert_int_equal(integer_at(report, "checks"), 3);
    expect_status(1, heapscope("check", core));
}

static const char *explanation_of(const char *step) {
    return string_at(run_json(1, scratch_path("core"), PATIENT, step), "crash.explanation");
}

static void a_crash_is_explained(void **state) {
    (void)state;
    const char *core = scratch_path("core");
    const char *report = expect_status(1, heapscope("run", "-o", core, PATIENT, "18")).out;
    assert_contains(report, "SIGSEGV");
    assert_contains(report, "0x18: 24 bytes past a null pointer");
    assert_contains(report, "Collector phase: idle");
    assert_contains(report, "inner_request (patient.c:");
    assert_contains(report, text("heapscope %s", core));
    assert_int_equal(address_at(heapscope_json(0, "threads", core), "crash.address"), 0x18);

    assert_contains(explanation_of("123450000"), "in no mapping");
#ifdef __x86_64__
    assert_contains(explanation_of("3ff8000000000000"), "1.5");
#endif
}

static void a_stack_overflow_is_named_and_folded(void **state) {
    (void)state;
    const char *report = expect_status(1, run("sh", "-c", "ulimit -s 1024; exec \"$@\"", "-",
                                              built_path("tui/heapscope"), "run", "-o",
                                              scratch_path("core"), PATIENT, "overflow"))
                             .out;
    assert_contains(report, "a stack overflow");
    assert_contains(report, "more frames like the above");
    assert_contains(report, "main (patient.c:");
    assert_true(strlen(report) < 4000);
}

static void the_crashing_thread_comes_first(void **state) {
    (void)state;
    const char *core = scratch_path("core");
    run_json(1, core, PATIENT, "threads", "crash-thread");
    json_t *report = heapscope_json(0, "threads", core);
    assert_int_equal(length_at(report, "threads"), 3);
    assert_int_equal(integer_at(report, "threads.0.id"), integer_at(report, "crash.thread"));
    assert_string_equal(string_at(report, "threads.0.frames.0.function"), "touch");
}

static void regions_and_roots_stand_at_their_frames(void **state) {
    (void)state;
    const char *core = scratch_path("core");
    run_json(1, core, PATIENT, "0");
    json_t *report = heapscope_json(0, "threads", core);
    json_t *inner = row_where(report, "threads.0.frames", "function", "inner_request");
    json_t *outer = row_where(report, "threads.0.frames", "function", "outer_request");
    json_t *main_frame = row_where(report, "threads.0.frames", "function", "main");
    assert_int_equal(integer_at(inner, "regions.0.depth"), 2);
    assert_int_equal(integer_at(outer, "regions.0.depth"), 1);
    assert_int_equal(length_at(inner, "roots"), 2);
    assert_int_equal(length_at(outer, "roots"), 1);
    assert_string_equal(string_at(main_frame, "roots.0.name"), "of_main[0]");
    assert_contains(expect_status(0, heapscope("threads", core)).out,
                    "region begun at inner_request (patient.c:");
}

static void in_a_recursion_a_region_stands_at_the_call_that_began_it(void **state) {
    (void)state;
    const char *core = scratch_path("core");
    run_json(1, core, PATIENT, "descend");
    json_t *frames = json_at(heapscope_json(0, "threads", core), "threads.0.frames");
    assert_string_equal(string_at(frames, "4.function"), "descend");
    assert_string_equal(string_at(frames, "1.function"), "descend");
    assert_int_equal(integer_at(frames, "1.regions.0.depth"), 1);
}

static void a_timeout_reaches_the_program_and_is_reported(void **state) {
    (void)state;
    const char *core = scratch_path("core");
    struct child runner =
        child_start_ready(ARGV(built_path("tui/heapscope"), "run", "-o", core, PATIENT, "wait"));
    assert_int_equal(kill(runner.pid, SIGTERM), 0);
    assert_contains(child_await(&runner, "To open the capture:"), core);
    child_stop(&runner);
    assert_int_equal(integer_at(heapscope_json(0, "threads", core), "crash.signal"), SIGTERM);
}

static void an_ocaml_program_is_checked(void **state) {
    (void)state;
    need_program("ocamlopt");
    const char *source = scratch_path("program.ml");
    const char *program = scratch_path("program");
    const char *code = "let kept = List.init 1000 string_of_int\n"
                       "let () = if Array.length Sys.argv > 1 then print_string (Obj.magic 8)\n";
    write_file(source, code, strlen(code));
    expect_status(0, run("ocamlopt", "-g", source, "-o", program));
    assert_string_equal(string_at(run_json(0, scratch_path("core"), program), "verdict"), "clean");
    expect_status(0, run("env", "OCAMLRUNPARAM=b,c", built_path("tui/heapscope"), "run", "-o",
                         scratch_path("core"), program));
    json_t *report = run_json(1, scratch_path("core"), program, "crash");
    assert_int_equal(integer_at(report, "crash.signal"), SIGSEGV);
    assert_true(json_is_true(json_at(report, "threads.0.complete")));
    json_t *entry = row_where(report, "threads.0.frames", "name", "Program.entry");
    assert_contains(string_at(entry, "function"), "camlProgram");
}

static void capture_saves_a_live_heap_and_reports_the_pause(void **state) {
    (void)state;
    struct child child = child_start_ready(
        ARGV(built_path("runtime/examples/leaky-cache"), "--entries", "100", "--idle"));
    need_attach(&child);
    const char *core = scratch_path("core");
    json_t *report = heapscope_json(0, "capture", "--pid", child.pid_text, "-o", core);
    assert_true(json_real_value(json_at(report, "pause_ms")) > 0);
    assert_int_equal(
        integer_at(heapscope_json(0, "summary", core), "reachable.objects"),
        integer_at(heapscope_json(0, "summary", "--pid", child.pid_text), "reachable.objects"));
    assert_contains(expect_status(0, heapscope("capture", "--pid", child.pid_text, "-o", core)).out,
                    "was stopped for");
    assert_contains(expect_status(2, heapscope("capture", "--pid", child.pid_text)).err, "-o FILE");
    assert_contains(expect_status(2, heapscope("capture", core, "-o", core)).err, "--pid");
    child_stop(&child);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_program_passes_and_leaves_nothing),
        cmocka_unit_test(a_corrupt_heap_fails_the_run_and_is_kept),
        cmocka_unit_test(a_failing_program_fails_the_run),
        cmocka_unit_test(a_heap_that_cannot_be_opened_is_kept_all_the_same),
        cmocka_unit_test(an_output_never_replaces_an_input),
        cmocka_unit_test(a_program_outlives_a_run_that_is_killed),
        cmocka_unit_test(a_run_that_checks_nothing_is_an_error),
        cmocka_unit_test(the_last_of_the_threads_to_exit_is_checked),
        cmocka_unit_test(exec_is_followed),
        cmocka_unit_test(every_gc_stops_at_the_first_bad_collection),
        cmocka_unit_test(a_crash_is_explained),
        cmocka_unit_test(a_stack_overflow_is_named_and_folded),
        cmocka_unit_test(the_crashing_thread_comes_first),
        cmocka_unit_test(regions_and_roots_stand_at_their_frames),
        cmocka_unit_test(in_a_recursion_a_region_stands_at_the_call_that_began_it),
        cmocka_unit_test(a_timeout_reaches_the_program_and_is_reported),
        cmocka_unit_test(an_ocaml_program_is_checked),
        cmocka_unit_test(capture_saves_a_live_heap_and_reports_the_pause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
