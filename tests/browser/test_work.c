/* Heaps large enough for the reader and the analysis to meet. */
#include "heaps.h"
#include "tmux.h"

#include "support/cli.h"
#include "support/testing.h"

#include <unistd.h>

static const char *large_snapshot(void) {
    static const char *path;
    return path = path ? path : cache_snapshot_of("400000");
}

static void keys_may_run_ahead_of_the_analysis(void **state) {
    (void)state;
    terminal_run(80, 24, ARGV(built_path("tui/heapscope"), large_snapshot()));
    see("heapscope");
    press("o", "h", "Enter", "p");
    see_view("path");
    see_selected(".pending_traces");
    quit_browser();
}

/* The keys never pause for long, so an analysis that gave way to them would not resume. */
static void objects_can_be_read_during_the_analysis(void **state) {
    (void)state;
    terminal_run(80, 24, ARGV(built_path("tui/heapscope"), large_snapshot()));
    glimpse("Verdict");
    for (int round = 0; !strstr(screen_in_color(), "Retains"); round++) {
        assert_true(round < 3000);
        press("O", "o", "Enter", "j", "d", "h", "k", "Enter", "NPage", "]", "[");
    }
    press("O");
    see_selected("cache.pending_traces");
    quit_browser();
}

static void long_work_shows_progress_and_can_be_cancelled(void **state) {
    (void)state;
    browse(large_snapshot());
    enter(":find --type string --limit 0");
    see("1 of 450,");
    press("s");
    glimpse("Sorting");
    press("Escape");
    see("Cancelled.");
    press("j");
    assert_lacks(see("2 of 450,"), "sorted by");
    quit_browser();
}

static void a_process_can_be_read_while_it_is_captured_again(void **state) {
    (void)state;
    struct child cache = start_cache("200000");
    browse("--pid", cache.pid_text, "--interval", "1");
    press("t", "Enter", "j", "Enter", "Space");
    see_view(".buckets");
    for (int round = 0; !strstr(screen_in_color(), " +"); round++) {
        assert_true(round < 300);
        press("j", "NPage", "k");
        usleep(300000);
    }
    press("Space", "h");
    see_selected(".buckets");
    child_stop(&cache);
    press("j");
    see("exited");
    quit_browser();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_may_run_ahead_of_the_analysis),
        cmocka_unit_test(objects_can_be_read_during_the_analysis),
        cmocka_unit_test(long_work_shows_progress_and_can_be_cancelled),
        cmocka_unit_test(a_process_can_be_read_while_it_is_captured_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
