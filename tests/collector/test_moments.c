/*
 * test_moments CORES: a busy threaded program is never corrupt, wherever it is caught. Most cores
 * are snapshots from a signal handler, which stop it after any instruction; some are gcore's.
 */
#include "signals.h"
#include "support/cli.h"
#include "support/random.h"

enum {
    GCORE_INTERVAL = 10
};

static int core_count;

static bool is_caught_collecting(const char *core) {
    struct outcome outcome = heapscope("check", core);
    if (outcome.status != 3) {
        expect_status(0, outcome);
    }
    json_t *summary = heapscope_json(0, "summary", core);
    assert_string_not_equal(string_at(summary, "state"), "torn");
    assert_true(integer_at(summary, "reachable.objects") > 0);
    unlink(core);
    return strcmp(string_at(summary, "state"), "collecting") == 0;
}

static void no_moment_looks_corrupt(void **state) {
    const char *path = scratch_path("snapshot");
    const char *options =
        text("HRT_OPTIONS=%s,shadow_stack=64K,snapshot_signal=USR1,snapshot_path=%s",
             (char *)*state, path);
    struct child child =
        child_start_ready(ARGV("env", options, built_path("tests/collector/subject"), "busy"));
    uint64_t random = 1;
    int collecting = 0;
    for (int index = 1; index <= core_count / 2; index++) {
        usleep((useconds_t)random_below(&random, 3000));
        if (index % GCORE_INTERVAL == 0) {
            collecting += is_caught_collecting(child_gcore(&child));
        } else {
            signal_and_await(&child, SIGUSR1, path);
            collecting += is_caught_collecting(path);
        }
    }
    print_message("%d of %d cores were taken during a collection\n", collecting, core_count / 2);
    child_stop(&child);
}

int main(int argc, char **argv) {
    core_count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 200;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(no_moment_looks_corrupt, (char[]){"nursery=128K"}),
        cmocka_unit_test_prestate(no_moment_looks_corrupt,
                                  (char[]){"nursery=128K,evacuate=always,poison,sites"}),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
