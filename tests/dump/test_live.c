/* Copying a process without harming it. */
#include "helpers.h"
#include "support/random.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    PATIENCE = 20000
}; /* in polls a millisecond apart */

/* A field of a file such as /proc/PID/status. */
static const char *proc_field(const struct child *child, const char *file, const char *label) {
    const char *contents = expect_status(0, run("cat", text("/proc/%d/%s", child->pid, file))).out;
    const char *found = strstr(contents, label);
    require(found);
    found += strlen(label) + strspn(found + strlen(label), " \t");
    return text("%.*s", (int)strcspn(found, " \n"), found);
}

static long kilobytes(const struct child *child, const char *file, const char *label) {
    return strtol(proc_field(child, file, label), NULL, 10);
}

static void await_state(const struct child *child, const char *state) {
    for (int polls = 0; strcmp(proc_field(child, "status", "State:"), state) != 0; polls++) {
        require(polls < PATIENCE);
        usleep(1000);
    }
}

static void untouched_memory_is_zero_and_stays_untouched(void **state) {
    (void)state;
    struct child child = start_specimen(specimen_path(), "sparse");
    assert_alive(&child);
    await_state(&child, "S");
    long page_tables = kilobytes(&child, "status", "VmPTE:");
    long private = kilobytes(&child, "smaps_rollup", "Private_Dirty:");
    long resident = kilobytes(&child, "smaps_rollup", "Rss:");
    AUTO_DUMP *live = freeze(&child);
    assert_int_equal(kilobytes(&child, "status", "VmPTE:"), page_tables);
    /* The vDSO is read whole; its pages are the kernel's. */
    assert_true(kilobytes(&child, "smaps_rollup", "Rss:") <= resident + 16);
    /* The twin may yet write a few pages, but the 8 MiB that it shares must stay shared. */
    assert_true(kilobytes(&child, "smaps_rollup", "Private_Dirty:") < private + 1024);
    child_stop(&child);

    const char *path = save(live);
    AUTO_DUMP *saved = open_core(path, NULL);
    const struct dump *dumps[] = {live, saved};
    for (size_t i = 0; i < COUNT_OF(dumps); i++) {
        const struct dump *dump = dumps[i];
        heap_addr sparse = heap_addr_of(value_of(dump, "sparse"));
        assert_is_specimen(dump);
        assert_true(dump_span(dump, sparse).size >= SPECIMEN_SPARSE_BYTES);
        assert_int_equal(word_at(dump, sparse), SPECIMEN_MARK);
        assert_int_equal(word_at(dump, heap_addr_plus(sparse, SPECIMEN_SPARSE_BYTES / 2)), 0);
        assert_int_equal(word_at(dump, heap_addr_plus(sparse, SPECIMEN_SPARSE_BYTES - 8)),
                         SPECIMEN_MARK);
        assert_int_equal(dump_span(dump, heap_addr_of(value_of(dump, "reservation"))).size, 0);
    }
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_true(status.st_size < SPECIMEN_SPARSE_BYTES / 16);

    /* The file lists such a mapping in pieces. One that was cut off must not pass for zeros. */
    heap_addr sparse = heap_addr_of(value_of(live, "sparse"));
    assert_true(dump_segment_at(saved, sparse)->range.size >= SPECIMEN_SPARSE_BYTES);
    heap_addr last = heap_addr_plus(sparse, SPECIMEN_SPARSE_BYTES - 8);
    size_t size;
    const char *bytes = read_file(path, &size);
    for (size_t kept = size; kept > SPECIMEN_PAGE; kept -= kept / 3) {
        struct heap_error error;
        AUTO_DUMP *cut = dump_open_buffer(bytes, kept, NULL, &error);
        uint64_t word = SPECIMEN_MARK;
        require(cut);
        dump_read_word(cut, last, &word);
        assert_int_equal(word, SPECIMEN_MARK);
    }
}

static void gdb_opens_a_capture(void **state) {
    (void)state;
    need_program("gdb");
    struct outcome gdb = run("gdb", "-batch", "-nx", specimen_path(), capture_of(specimen_path()),
                             "-ex", "print dense[77]", "-ex", "thread apply all backtrace");
    assert_contains(gdb.out, "$1 = 77");
    assert_contains(gdb.out, "outer_inlined");
}

static void a_failed_save_leaves_nothing(void **state) {
    (void)state;
    struct child child = start_specimen(specimen_path(), NULL);
    AUTO_DUMP *dump = freeze(&child);
    child_stop(&child);
    const char *directory = scratch_path("directory");
    struct heap_error error;
    assert_false(dump_save(dump, text("%s/core", directory), &error));
    assert_contains(error.message, "No such file");
    expect_status(0, run("mkdir", directory));
    assert_false(dump_save(dump, directory, &error));
    assert_false(dump_save(dump, text("%s/%0300d", directory, 0), &error));
    assert_int_equal(rmdir(directory), 0);
}

static void blocking_calls_are_not_interrupted(void **state) {
    (void)state;
#ifndef __x86_64__
    skip_because("only on x86-64 can every blocking call be restarted");
#endif
    struct child child = start_specimen(specimen_path(), "blocked");
    for (int i = 0; i < 10; i++) {
        dump_close(freeze(&child));
        assert_alive(&child);
    }
    child_stop(&child);
}

static void a_stopped_process_stays_stopped(void **state) {
    (void)state;
    struct child child = start_specimen(specimen_path(), NULL);
    assert_int_equal(kill(child.pid, SIGSTOP), 0);
    await_state(&child, "T");
    AUTO_DUMP *dump = freeze(&child);
    assert_is_specimen(dump);
    await_state(&child, "T");
    assert_int_equal(kill(child.pid, SIGCONT), 0);
    assert_alive(&child);
    child_stop(&child);
}

static bool never_settled(struct dump *dump, void *tries) {
    size_t count;
    dump_threads(dump, &count);
    *(int *)tries += count > 0;
    return false;
}

static bool counters_agree(struct dump *dump, void *context) {
    (void)context;
    uint64_t counters[2];
    return dump_read(dump, address_of(dump, "counters"), counters, sizeof counters) &&
           counters[0] == counters[1];
}

static void freezing_waits_for_a_settled_moment_but_not_for_ever(void **state) {
    (void)state;
    struct child child = start_specimen(specimen_path(), "busy");
    struct heap_error error;
    for (int i = 0; i < 10; i++) {
        AUTO_DUMP *dump = dump_open_process(child.pid, NULL, &error);
        require(dump && dump_freeze(dump, counters_agree, NULL, &error));
        assert_true(counters_agree(dump, NULL));
    }
    child_stop(&child);

    child = start_specimen(specimen_path(), NULL);
    int tries = 0;
    AUTO_DUMP *dump = dump_open_process(child.pid, NULL, &error);
    require(dump && dump_freeze(dump, never_settled, &tries, &error));
    assert_in_range(tries, 2, 100);
    assert_is_specimen(dump);
    child_stop(&child);
}

static void threads_may_come_and_go(void **state) {
    (void)state;
    struct child child = start_specimen(specimen_path(), "spawning");
    for (int i = 0; i < 30; i++) {
        AUTO_DUMP *dump = freeze(&child);
        size_t count;
        dump_threads(dump, &count);
        assert_true(count >= 4);
    }
    assert_alive(&child);
    child_stop(&child);
}

static void the_main_thread_may_have_exited(void **state) {
    (void)state;
    struct child child = start_specimen(specimen_path(), NULL);
    assert_int_equal(fputc('x', child.input), 'x');
    assert_int_equal(fflush(child.input), 0);
    await_state(&child, "Z");
    AUTO_DUMP *dump = freeze(&child);
    size_t count;
    dump_threads(dump, &count);
    assert_int_equal(count, 2);
    assert_is_specimen(dump);
    child_stop(&child);
}

/* Freezes the child again and again, until it is killed. */
static pid_t start_inspector(const struct child *child) {
    pid_t inspector = fork();
    require(inspector >= 0);
    for (int i = 0; inspector == 0 && i < 1000; i++) {
        struct heap_error error;
        int tries = 0;
        AUTO_DUMP *dump = dump_open_process(child->pid, NULL, &error);
        if (dump) {
            dump_freeze(dump, i % 2 ? never_settled : NULL, &tries, &error);
        }
    }
    if (inspector == 0) {
        _exit(0);
    }
    return inspector;
}

static void killing_the_inspector_loses_neither_the_target_nor_a_signal(void **state) {
    (void)state;
    struct child child = start_specimen(specimen_path(), NULL);
    uint64_t seed = 1;
    uint64_t sent = 0;
    for (int round = 0; round < 40; round++) {
        pid_t inspector = start_inspector(&child);
        for (uint64_t left = random_below(&seed, 300); left > 0; left--) {
            sent += tgkill(child.pid, child.pid, SIGRTMIN) == 0;
            usleep(20);
        }
        assert_int_equal(kill(inspector, SIGKILL), 0);
        assert_int_equal(waitpid(inspector, NULL, 0), inspector);
        assert_alive(&child);
    }
    AUTO_DUMP *dump = freeze(&child);
    assert_int_equal(value_of(dump, "signals_taken"), sent);
    child_stop(&child);
}

static const char *attach_refusal(pid_t pid) {
    struct heap_error error;
    AUTO_DUMP *dump = dump_open_process(pid, NULL, &error);
    assert_false(dump && dump_freeze(dump, NULL, NULL, &error));
    return text("%s", error.message);
}

static void refusals_name_their_cause(void **state) {
    (void)state;
    assert_contains(attach_refusal(INT32_MAX), "no such process");
    assert_contains(attach_refusal(getpid()), "the inspector itself");

    struct child child = start_specimen(specimen_path(), NULL);
    assert_int_equal(ptrace(PTRACE_SEIZE, child.pid, 0, 0), 0);
    assert_contains(attach_refusal(child.pid), text("already traced by process %d", getpid()));
    assert_alive(&child);

    siginfo_t ending;
    assert_int_equal(kill(child.pid, SIGKILL), 0);
    assert_int_equal(waitid(P_PID, (id_t)child.pid, &ending, WEXITED | WNOWAIT), 0);
    assert_contains(attach_refusal(child.pid), "has ended");
    child_stop(&child);
}

static void another_users_process_is_refused(void **state) {
    (void)state;
    enum {
        NOBODY = 65534
    };
    struct child child = start_specimen(specimen_path(), NULL);
    pid_t stranger = fork();
    if (stranger == 0) {
        struct heap_error error;
        if (setuid(NOBODY) != 0 || getuid() == 0) {
            _exit(2);
        }
        _exit(!dump_open_process(child.pid, NULL, &error) && strstr(error.message, "another user"));
    }
    int status;
    assert_int_equal(waitpid(stranger, &status, 0), stranger);
    child_stop(&child);
    if (WEXITSTATUS(status) == 2 || getuid() == NOBODY) {
        skip_because("only root can become another user");
    }
    assert_int_equal(status, W_EXITCODE(1, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(untouched_memory_is_zero_and_stays_untouched),
        cmocka_unit_test(gdb_opens_a_capture),
        cmocka_unit_test(a_failed_save_leaves_nothing),
        cmocka_unit_test(blocking_calls_are_not_interrupted),
        cmocka_unit_test(a_stopped_process_stays_stopped),
        cmocka_unit_test(freezing_waits_for_a_settled_moment_but_not_for_ever),
        cmocka_unit_test(threads_may_come_and_go),
        cmocka_unit_test(the_main_thread_may_have_exited),
        cmocka_unit_test(killing_the_inspector_loses_neither_the_target_nor_a_signal),
        cmocka_unit_test(refusals_name_their_cause),
        cmocka_unit_test(another_users_process_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
