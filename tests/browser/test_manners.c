/* What holds in every view: finding rows, the mouse, odd terminals, and leaving. */
#include "heaps.h"
#include "tmux.h"

#include "support/cli.h"
#include "support/testing.h"

#include <locale.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wchar.h>

static void search_goes_round_in_both_directions(void **state) {
    (void)state;
    browse(cache_snapshot());
    press("o");
    enter("/ DB-0 ");
    see_selected("origins[0]");
    press("n");
    see_selected("origins[1]");
    assert_contains(screen_in_color(), "mdb-0\033[");
    press("N", "N");
    see_selected("origins[3]");
    enter("/absent");
    see("no row contains \"absent\"");
    quit_browser();
}

static void filter_sort_and_write(void **state) {
    (void)state;
    browse(cache_snapshot());
    press("o", "\\", "o", "r", "i", "x");
    see("No row matches");
    press("BSpace", "Enter");
    assert_lacks(see("filter ori"), "stack[0]");
    press("s", "s", "s", "I");
    see("sorted by root");
    see_selected("origins[3]");

    press("w", "Enter");
    see("Wrote heapscope.txt");
    const char *path = text("%s/heapscope.txt", terminal_directory());
    const char *written = read_file(path, NULL);
    assert_lacks(written, "stack[0]");
    assert_contains(written, "origins[3]");
    assert_true(strstr(written, "origins[3]") < strstr(written, "origins[0]"));
    expect_private(path);
    enter("wheapscope.txt");
    see("exists already");

    press("Escape");
    see("stack[0]");
    quit_browser();
}

static void pages_and_ends_of_a_long_list(void **state) {
    (void)state;
    browse(cache_snapshot());
    enter(":cache");
    press("Enter", "G");
    see_selected("1,999");
    assert_contains(see("2,000 of 2,000"), "kind");
    press("PPage");
    see_no("2,000 of 2,000");
    press("NPage");
    see("2,000 of 2,000");
    press("g");
    see_selected("buckets at");
    quit_browser();
}

/* Columns and lines count from 1. */
static void mouse(int button, int column, int line) {
    press(text("\033[<%d;%d;%dM", button, column, line));
    if (button == 0) {
        press(text("\033[<0;%d;%dm", column, line));
    }
}

static void the_mouse_selects_follows_and_scrolls(void **state) {
    (void)state;
    browse(cache_snapshot());
    mouse(0, 3, 24);
    see_view("trace");
    press("o");
    see_view("roots");
    mouse(0, 20, 4);
    see_selected("origins[0]");
    mouse(65, 20, 4);
    see_selected("origins[3]");
    mouse(0, 20, 7);
    see_view("string");
    mouse(0, 15, 1);
    see_view("overview");
    quit_browser();
}

/* The terminal column at which `part` starts, on the line that has `row`. */
static int column_of(const char *screen, const char *row, const char *part) {
    const char *start = strstr(screen, row);
    require(start);
    while (start[-1] != '\n') {
        start--;
    }
    wchar_t wide[200];
    size_t length = mbstowcs(wide, text("%.*s", (int)(strstr(start, part) - start), start), 200);
    return wcswidth(wide, length);
}

static void heap_text_aligns_and_stays_text(void **state) {
    (void)state;
    require(setlocale(LC_CTYPE, "C.UTF-8"));
    browse(odd_snapshot());
    const char *title = terminal_property("#{pane_title}");
    press("o");
    const char *screen = see_view("roots");
    assert_int_equal(column_of(screen, "漢字", "0x"), column_of(screen, "plain", "0x"));
    enter(":漢字");
    see("日本語のテキスト");
    enter(":control");
    press("x");
    see_selected("bell\\x07 clear\\x1b[2J title\\x1b]0;owned\\x07\\r\\n\\xff end");
    assert_string_equal(terminal_property("#{pane_title}"), title);
    quit_browser();
}

static void assert_views_are_ascii(void) {
    const char *const visits[][2] = {{"O", "Verdict"}, {"t", "retained"}, {"i", "[---"},
                                     {"b", "@"},       {"l", "recorded"}, {"o", "\\xe6"}};
    for (size_t index = 0; index < sizeof visits / sizeof *visits; index++) {
        press(visits[index][0]);
        for (const char *byte = see(visits[index][1]); *byte; byte++) {
            assert_in_range(*byte, '\n', '~');
        }
    }
    quit_browser();
}

static void ascii_by_locale_or_by_option(void **state) {
    (void)state;
    browse_argv(ARGV("LC_ALL=C", built_path("tui/heapscope"), odd_snapshot()));
    assert_views_are_ascii();
    browse("--ascii", odd_snapshot());
    assert_views_are_ascii();
}

static void no_color_is_honoured(void **state) {
    (void)state;
    browse(cache_snapshot());
    assert_contains(screen_in_color(), "\033[38;5;");
    quit_browser();

    browse_argv(ARGV("NO_COLOR=1", built_path("tui/heapscope"), cache_snapshot()));
    const char *screen = screen_in_color();
    assert_lacks(screen, "8;5;");
    assert_contains(screen, "7m");
    quit_browser();
}

static void any_size_will_do(void **state) {
    (void)state;
    browse(cache_snapshot());
    press("j");
    const int sizes[][2] = {{1, 1}, {200, 3}, {7, 60}, {20, 5}, {160, 50}};
    for (size_t index = 0; index < sizeof sizes / sizeof *sizes; index++) {
        terminal_resize(sizes[index][0], sizes[index][1]);
        press("C-l");
    }
    see("│");
    see_selected("cache.buckets");
    terminal_resize(80, 24);
    assert_lacks(see("? help"), "│");
    quit_browser();
}

static void an_incomplete_dump_has_a_banner_everywhere(void **state) {
    (void)state;
    struct stat file;
    const char *core = copy_of(cache_snapshot());
    require(stat(core, &file) == 0 && truncate(core, file.st_size - 4096) == 0);
    assert_contains(browse(core), "Incomplete");
    press("o");
    assert_contains(see_view("roots"), "Incomplete");
    quit_browser();
    assert_lacks(browse(cache_snapshot()), "Incomplete");
    quit_browser();
}

static void assert_restored(int status) {
    static int serial;
    see_no("? help");
    enter(text("echo \"status $?\" $(stty -a | grep -ow -e '-\\?icanon' -e '-\\?echo') %d",
               ++serial));
    see(text("status %d icanon echo %d", status, serial));
    assert_string_equal(terminal_property("#{alternate_on} #{cursor_flag} #{mouse_any_flag}"),
                        "0 1 0");
}

static void start_from_shell(void) {
    enter("clear; \"$H\" \"$CORE\"");
    see("cache.pending_traces");
}

/* The shell edits no lines, so it will not put the terminal right itself. */
static void the_terminal_is_restored(void **state) {
    (void)state;
    terminal_run(100, 24,
                 ARGV(text("H=%s", built_path("tui/heapscope")), text("CORE=%s", cache_snapshot()),
                      "sh", "-i"));
    start_from_shell();
    press("q");
    assert_restored(0);

    start_from_shell();
    press("C-c");
    assert_restored(130);

    start_from_shell();
    press("C-z");
    assert_restored(148);
    enter("fg");
    see("cache.pending_traces");
    press("t");
    see_view("dominators");
    press("Q");
    assert_restored(0);

    enter("clear; \"$H\" /etc/passwd");
    see("heapscope: ");
    assert_restored(2);
}

static void it_sleeps_when_idle(void **state) {
    (void)state;
    browse(cache_snapshot());
    const char *status = text("/proc/%d/status", terminal_pid());
    const char *before = "";
    for (int tries = 0;; tries++) {
        const char *switches = run("grep", "-e", "ctxt_switches", "-e", "State", status).out;
        if (strcmp(switches, before) == 0 && strstr(switches, "sleeping")) {
            break;
        }
        assert_true(tries < 10);
        before = switches;
        usleep(1200000);
    }
    quit_browser();
}

static void without_a_terminal_it_prints_the_summary(void **state) {
    (void)state;
    assert_string_equal(expect_status(0, heapscope(cache_snapshot())).out,
                        heapscope("summary", cache_snapshot()).out);
    assert_string_equal(string_at(heapscope_json(0, "browse", cache_snapshot()), "runtime.name"),
                        "hrt");
    assert_contains(expect_status(0, heapscope(cache_snapshot(), cache_snapshot_of("3000"))).out,
                    "pending_traces");
    assert_contains(expect_status(2, heapscope(cache_snapshot(), "--interval", "0")).err,
                    "--interval");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(search_goes_round_in_both_directions),
        cmocka_unit_test(filter_sort_and_write),
        cmocka_unit_test(pages_and_ends_of_a_long_list),
        cmocka_unit_test(the_mouse_selects_follows_and_scrolls),
        cmocka_unit_test(heap_text_aligns_and_stays_text),
        cmocka_unit_test(ascii_by_locale_or_by_option),
        cmocka_unit_test(no_color_is_honoured),
        cmocka_unit_test(any_size_will_do),
        cmocka_unit_test(an_incomplete_dump_has_a_banner_everywhere),
        cmocka_unit_test(the_terminal_is_restored),
        cmocka_unit_test(it_sleeps_when_idle),
        cmocka_unit_test(without_a_terminal_it_prints_the_summary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
