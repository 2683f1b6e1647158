/* Finding the right executable and debug file, and never a wrong one. */
#include "helpers.h"

#include <dump/debug.h>

static const char *beside(const char *path, const char *name) {
    return text("%.*s%s", (int)(basename(path) - path), path, name);
}

static void move(const char *from, const char *to) {
    expect_status(0, run("mkdir", "-p", beside(to, "")));
    assert_int_equal(rename(from, to), 0);
}

static void assert_opens_whole(const char *core, const struct dump_options *options) {
    AUTO_DUMP *dump = open_core(core, options);
    assert_is_specimen(dump);
}

static void a_moved_executable_is_asked_for_and_then_used(void **state) {
    (void)state;
    const char *program = copy_of(specimen_path());
    const char *core = capture_of(program);
    const char *moved = scratch_path("renamed");
    move(program, moved);

    AUTO_DUMP *dump = open_core(core, NULL);
    const char *problem = dump_info(dump)->executable_problem;
    assert_null(dump_info(dump)->executable);
    assert_true(strlen(dump_main_module(dump)->build_id) >= 16);
    assert_contains(problem, dump_main_module(dump)->build_id);
    assert_contains(problem, program);
    assert_contains(problem, "--exe");
    assert_int_equal(dump_module_names(dump, dump_main_module(dump)), DUMP_NAMES_NONE);

    assert_opens_whole(core, &(struct dump_options){.executable = moved});

    const char *sysroot = scratch_path("root");
    move(moved, text("%s%s", sysroot, program));
    assert_opens_whole(core, &(struct dump_options){.sysroot = sysroot});

    move(text("%s%s", sysroot, program), beside(core, "specimen"));
    assert_opens_whole(core, NULL);
}

static void assert_replacement_is_refused(const char *program, const char *other) {
    const char *core = capture_of(program);
    assert_contains(refusal_of(core, &(struct dump_options){.executable = other}),
                    "does not match");
    move(other, program);
    AUTO_DUMP *dump = open_core(core, NULL);
    struct dump_symbol symbol;
    assert_null(dump_info(dump)->executable);
    assert_false(dump_symbol_find(dump, "mark", &symbol));
}

static void a_replaced_executable_is_not_used(void **state) {
    (void)state;
    assert_replacement_is_refused(copy_of(specimen_path()), compile_specimen("cc -O1"));
}

static void without_build_ids_the_first_page_decides(void **state) {
    (void)state;
    const char *program = compile_specimen("cc -Wl,--build-id=none,-E");
    const char *stripped = copy_of(program);
    expect_status(0, run("strip", stripped));
    assert_opens_whole(capture_of(program), &(struct dump_options){.executable = stripped});
    assert_replacement_is_refused(program, compile_specimen("cc -O1 -Wl,--build-id=none,-E"));
}

static void a_deleted_executable_is_read_through_its_process(void **state) {
    (void)state;
    const char *program = copy_of(specimen_path());
    struct child child = start_specimen(program, NULL);
    assert_int_equal(unlink(program), 0);
    AUTO_DUMP *live = freeze(&child);
    assert_is_specimen(live);
    assert_opens_whole(save(live), NULL);
    child_stop(&child);
}

/* The program's directory exists only in a mount namespace, and it is process 1 in another. */
static void a_container_is_seen_from_outside(void **state) {
    (void)state;
    const char *directory = scratch_path("mounted");
    expect_status(0, run("mkdir", directory));
    if (run("unshare", "-rmpf", "mount", "-t", "tmpfs", "none", directory).status != 0) {
        skip_because("no container can be made here");
    }
    struct child runner = child_start_ready(
        ARGV("unshare", "-rmpf", "--kill-child", "sh", "-c",
             "mount -t tmpfs none \"$1\" && cp \"$0\" \"$1\" && exec \"$1/specimen\"",
             specimen_path(), directory));
    const char *children =
        run("cat", text("/proc/%d/task/%d/children", runner.pid, runner.pid)).out;
    struct child contained = {.pid = (pid_t)strtol(children, NULL, 10)};
    AUTO_DUMP *live = freeze(&contained);
    assert_is_specimen(live);
    size_t count;
    assert_int_equal(dump_threads(live, &count)->id, 1);
    assert_opens_whole(save(live), NULL);
    child_stop(&runner);
}

static void static_and_fixed_address_programs_are_read(void **state) {
    (void)state;
    assert_opens_whole(capture_of(compile_specimen("cc -no-pie")), NULL);
    assert_opens_whole(capture_of(compile_specimen("cc -static")), NULL);
}

/* Strips the program, and returns the debug file that it now links to. */
static const char *split_off_debug_file(const char *program) {
    const char *debug_file = text("%s.debug", program);
    expect_status(0, run("objcopy", "--only-keep-debug", "--compress-debug-sections=zlib", program,
                         debug_file));
    expect_status(
        0, run("objcopy", "--strip-all", text("--add-gnu-debuglink=%s", debug_file), program));
    return debug_file;
}

static bool has_names(const char *core, const char *sysroot) {
    AUTO_DUMP *dump = open_core(core, &(struct dump_options){.sysroot = sysroot});
    if (dump_module_names(dump, dump_main_module(dump)) == DUMP_NAMES_EXPORTED) {
        assert_null(dump_struct_find(dump, "queue"));
        return false;
    }
    struct dump_location location;
    assert_is_specimen(dump);
    assert_int_equal(dump_locate(dump, address_of(dump, "main"), &location, 1), 1);
    assert_string_equal(basename(location.file), "specimen.c");
    return true;
}

static void debug_files_are_found_by_debuglink_and_build_id(void **state) {
    (void)state;
    const char *program = copy_of(specimen_path());
    const char *debug_file = split_off_debug_file(program);
    const char *core = capture_of(program);
    assert_true(has_names(core, NULL));

    const char *hidden = beside(program, ".debug/specimen.debug");
    move(debug_file, hidden);
    assert_true(has_names(core, NULL));

    AUTO_DUMP *dump = open_core(core, NULL);
    const char *id = dump_main_module(dump)->build_id;
    const char *sysroot = scratch_path("root");
    move(hidden, text("%s/usr/lib/debug/.build-id/%.2s/%s.debug", sysroot, id, id + 2));
    assert_false(has_names(core, NULL));
    assert_true(has_names(core, sysroot));
}

static void without_a_build_id_the_debuglink_checksum_decides(void **state) {
    (void)state;
    const char *program = compile_specimen("cc -g -Wl,--build-id=none");
    const char *debug_file = split_off_debug_file(program);
    const char *core = capture_of(program);
    assert_true(has_names(core, NULL));
    move(split_off_debug_file(copy_of(specimen_path())), debug_file);
    assert_false(has_names(core, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_moved_executable_is_asked_for_and_then_used),
        cmocka_unit_test(a_replaced_executable_is_not_used),
        cmocka_unit_test(without_build_ids_the_first_page_decides),
        cmocka_unit_test(a_deleted_executable_is_read_through_its_process),
        cmocka_unit_test(a_container_is_seen_from_outside),
        cmocka_unit_test(static_and_fixed_address_programs_are_read),
        cmocka_unit_test(debug_files_are_found_by_debuglink_and_build_id),
        cmocka_unit_test(without_a_build_id_the_debuglink_checksum_decides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
