/* Snapshots and the other instruments, seen from outside the program. */
#include "signals.h"
#include "support/cli.h"
#include "support/testing.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

static const char *subject(void) {
    return built_path("tests/collector/subject");
}

static size_t count_files(const char *prefix) {
    glob_t found;
    size_t count = glob(text("%s*", prefix), 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

/* Runs a scenario, and returns the prefix of its snapshots, whose names end in "COUNT-REASON". */
static const char *run_scenario(int status, const char *scenario, const char *options) {
    const char *prefix = scratch_path("snapshot-");
    expect_status(status,
                  run("env", text("HRT_OPTIONS=%s,snapshot_path=%s%%n-%%r", options, prefix),
                      subject(), scenario));
    return prefix;
}

static void assert_holds_list(const char *path) {
    expect_status(0, heapscope("check", path));
    json_t *summary = heapscope_json(0, "summary", path);
    assert_int_equal(integer_at(summary, "reachable.objects"), 1000);
    assert_int_equal(integer_at(summary, "reachable.bytes"), 24000);
}

static const char *take_snapshot(void) {
    const char *path = scratch_path("snapshot");
    expect_status(0, run(subject(), "snapshot", path));
    return path;
}

static void a_snapshot_is_private_and_quiescent(void **state) {
    (void)state;
    const char *path = take_snapshot();
    assert_holds_list(path);
    assert_string_equal(string_at(heapscope_json(0, "summary", path), "state"), "quiescent");
    expect_private(path);
    assert_int_equal(count_files(path), 1);
    size_t size;
    const char *contents = read_file(path, &size);
    assert_null(memmem(contents, size, "secret from dumps", strlen("secret from dumps")));
}

static void gdb_reads_globals_and_stacks(void **state) {
    (void)state;
    need_program("gdb");
    const char *out = run("gdb", "-nx", "-batch", "-ex", "print answer", "-ex",
                          "thread apply all bt", subject(), take_snapshot())
                          .out;
    assert_contains(out, "$1 = 42");
    assert_contains(out, " main (");
    assert_contains(out, "poll_for_ever");
}

static const char *new_directory(const char *name) {
    const char *directory = scratch_path(name);
    assert_int_equal(mkdir(directory, 0700), 0);
    return directory;
}

static void a_full_disk_leaves_nothing_and_harms_nothing(void **state) {
    (void)state;
    const char *directory = new_directory("full");
    const char *path = text("%s/snapshot", directory);
    const char *options = text("HRT_OPTIONS=snapshot_every=1,snapshot_path=%s-%%n", path);
    const char *out = expect_status(0, run("env", options, subject(), "full-disk", path)).out;
    assert_contains(out, text("cannot write %s: File too large", path));
    assert_int_equal(count_files(text("%s/", directory)), 0);
}

static void a_killed_writer_leaves_nothing(void **state) {
    (void)state;
    const char *directory = new_directory("killed");
    int nameless = open(directory, O_TMPFILE | O_WRONLY, 0600);
    if (nameless < 0) {
        skip_because("this file system has no nameless files");
    }
    close(nameless);
    struct outcome outcome = run(subject(), "kill-writer", text("%s/snapshot", directory));
    assert_contains(expect_status(0, outcome).out, "canceled");
    assert_int_equal(count_files(text("%s/", directory)), 0);
}

static void pages_that_would_fault_are_passed_over(void **state) {
    (void)state;
    if (madvise(NULL, 0, MADV_POPULATE_READ) != 0) {
        skip_because("this kernel cannot say which pages would fault");
    }
    const char *path = scratch_path("snapshot");
    expect_status(0, run(subject(), "unreadable", path));
    assert_holds_list(path);
}

/* Whether the program asks for it or an option does. */
static void assert_refused(const char *path, const char *reason) {
    struct stat before = {0};
    struct stat after = {0};
    lstat(path, &before);
    assert_contains(expect_status(1, run(subject(), "snapshot", path)).err, reason);
    const char *options = text("HRT_OPTIONS=snapshot_on_crash,snapshot_path=%s", path);
    assert_contains(expect_status(1, run("env", options, subject(), "none")).err, reason);
    lstat(path, &after);
    assert_true(before.st_ino == after.st_ino && before.st_mode == after.st_mode);
}

static void only_a_regular_file_is_replaced(void **state) {
    (void)state;
    const char *pipe = scratch_path("pipe");
    const char *link = scratch_path("link");
    const char *dangling = scratch_path("dangling");
    const char *file = take_snapshot();
    require(mkfifo(pipe, 0600) == 0 && symlink(file, link) == 0 && symlink("gone", dangling) == 0);
    assert_refused(pipe, "not a regular file");
    assert_refused(link, "not a regular file");
    assert_refused(dangling, "not a regular file");
    assert_refused(new_directory("directory"), "Is a directory");
    assert_refused(text("%s/snapshot", scratch_path("missing")), "No such file");
    expect_status(0, run(subject(), "snapshot", file));
}

static void the_default_path_is_in_the_starting_directory(void **state) {
    (void)state;
    const char *directory = new_directory("100%real");
    expect_status(0,
                  run("env", "-C", directory, "HRT_OPTIONS=snapshot_at_exit", subject(), "none"));
    assert_int_equal(count_files(text("%s/hrt-*-1-exit.core", directory)), 1);
}

static void snapshots_at_exit_and_every_so_many_collections(void **state) {
    (void)state;
    const char *prefix = run_scenario(0, "none", "snapshot_at_exit,stress=100,snapshot_every=4");
    assert_int_equal(count_files(prefix), 3);
    json_t *second = heapscope_json(0, "summary", text("%s2-collection", prefix));
    assert_int_equal(integer_at(second, "reachable.objects"), 799);
    assert_holds_list(text("%s3-exit", prefix));
}

static void a_snapshot_on_a_signal(void **state) {
    (void)state;
    const char *path = scratch_path("snapshot");
    struct child child = child_start_ready(ARGV(
        "env", text("HRT_OPTIONS=snapshot_signal=USR2,snapshot_path=%s", path), subject(), "idle"));
    signal_and_await(&child, SIGUSR2, path);
    assert_holds_list(path);
    assert_int_equal(kill(child.pid, 0), 0);
    child_stop(&child);
}

static void one_snapshot_when_memory_runs_out(void **state) {
    (void)state;
    const char *prefix = run_scenario(0, "exhaust", "heap_size=1M,snapshot_on_oom");
    assert_int_equal(count_files(prefix), 1);
    json_t *summary = heapscope_json(0, "summary", text("%s1-oom", prefix));
    assert_true(integer_at(summary, "reachable.bytes") > 900000);
}

/* The control groups are a mock, in a mount namespace of the test's own. */
static void a_heap_stays_within_its_container(void **state) {
    (void)state;
    const char *mock = "mount -t tmpfs none /sys/fs/cgroup && "
                       "echo 8388608 >/sys/fs/cgroup/memory.max && exec \"$@\"";
    need_program("unshare");
    if (run("unshare", "-rm", "sh", "-c", mock, "sh", "true").status != 0) {
        skip_because("mount namespaces are not allowed");
    }
    const char *path = scratch_path("snapshot");
    expect_status(0, run("unshare", "-rm", "sh", "-c", mock, "sh", "env",
                         text("HRT_OPTIONS=snapshot_on_oom,snapshot_path=%s", path), subject(),
                         "exhaust"));
    json_t *summary = heapscope_json(0, "summary", path);
    assert_in_range(integer_at(summary, "reachable.bytes"), 5 << 20, 6 << 20);
}

static void a_crash_leaves_a_snapshot_and_still_kills(void **state) {
    (void)state;
    assert_holds_list(text("%s1-crash", run_scenario(128 + SIGABRT, "abort", "snapshot_on_crash")));
    assert_holds_list(
        text("%s1-crash", run_scenario(128 + SIGSEGV, "recurse", "snapshot_on_crash")));
}

static void a_crash_inside_the_marker_is_explained(void **state) {
    (void)state;
    const char *prefix = run_scenario(128 + SIGSEGV, "corrupt", "snapshot_on_crash");
    json_t *check = heapscope_json(1, "check", text("%s1-crash", prefix));
    assert_contains(string_at(check, "findings.0.rule"), "header");
}

static void sites_survive_moves(void **state) {
    (void)state;
    const char *source = read_file(source_path("tests/collector/subject.c"), NULL);
    int line = 1;
    for (const char *end = strstr(source, "/* the site */"); source < end; source++) {
        line += *source == '\n';
    }
    const char *prefix =
        run_scenario(0, "none", "sites,stress=100,evacuate=always,snapshot_at_exit");
    const char *out =
        expect_status(0, heapscope("top", text("%s1-exit", prefix), "--group", "site")).out;
    assert_contains(out, text("extend_list (subject.c:%d)", line));
    assert_contains(out, "1,000");
}

static void freed_memory_is_poisoned(void **state) {
    (void)state;
    const char *out = run("env", "HRT_OPTIONS=poison", subject(), "use-after-free").out;
    assert_string_equal(out, "0xdcdcdcdcdcdcdcdc\n");
}

static void valgrind_is_told(void **state) {
    (void)state;
    need_program("valgrind");
    const char *options = "HRT_OPTIONS=poison,max_heap=16M,stress=100";
    expect_status(0,
                  run("env", options, "valgrind", "-q", "--error-exitcode=9", subject(), "none"));
    struct outcome outcome =
        run("env", options, "valgrind", "-q", "--error-exitcode=9", subject(), "use-after-free");
    assert_contains(expect_status(9, outcome).err, "Invalid read of size 8");
}

static void address_sanitizer_is_told(void **state) {
    (void)state;
    const char *program = built_path("tests/collector/subject-asan");
    if (access(program, X_OK) != 0) {
        skip_because("the compiler cannot add AddressSanitizer to this build");
    }
    const char *options = "HRT_OPTIONS=poison,stress=100";
    expect_status(0, run("env", options, program, "none"));
    expect_status(0, run(program, "own-memory")); /* which only the heap points to */
    assert_contains(run("env", options, program, "use-after-free").err, "use-after-poison");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_snapshot_is_private_and_quiescent),
        cmocka_unit_test(gdb_reads_globals_and_stacks),
        cmocka_unit_test(a_full_disk_leaves_nothing_and_harms_nothing),
        cmocka_unit_test(a_killed_writer_leaves_nothing),
        cmocka_unit_test(pages_that_would_fault_are_passed_over),
        cmocka_unit_test(only_a_regular_file_is_replaced),
        cmocka_unit_test(the_default_path_is_in_the_starting_directory),
        cmocka_unit_test(snapshots_at_exit_and_every_so_many_collections),
        cmocka_unit_test(a_snapshot_on_a_signal),
        cmocka_unit_test(one_snapshot_when_memory_runs_out),
        cmocka_unit_test(a_heap_stays_within_its_container),
        cmocka_unit_test(a_crash_leaves_a_snapshot_and_still_kills),
        cmocka_unit_test(a_crash_inside_the_marker_is_explained),
        cmocka_unit_test(sites_survive_moves),
        cmocka_unit_test(freed_memory_is_poisoned),
        cmocka_unit_test(valgrind_is_told),
        cmocka_unit_test(address_sanitizer_is_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
