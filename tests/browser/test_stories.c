/* From opening a broken heap to the culprit, as a user would go. */
#include "heaps.h"
#include "tmux.h"

#include "support/cli.h"
#include "support/testing.h"

#include <inttypes.h>
#include <unistd.h>

static void a_leak_in_an_ocaml_core(void **state) {
    (void)state;
    assert_contains(browse(ocaml_core()), "ocaml");
    see_selected("Leak");
    press("Enter", "p");
    assert_contains(see_view("path"), "Leak");
    press("t", "Enter", "Enter", "Enter");
    see("\"session 0");
    quit_browser();
}

static void a_smashed_header(void **state) {
    (void)state;
    const char *core = copy_of(cache_snapshot());
    uint64_t trace = address_at(heapscope_json(0, "show", core, "cache"), "fields.1.target");
    poke_core(core, trace, 0x4141414141414141);
    const char *rule = string_at(heapscope_json(1, "check", core), "findings.0.rule");

    assert_contains(browse(core), "corrupt");
    see_selected(rule);
    press("Enter");
    assert_contains(see_selected("0x4141414141414141"), text("%#" PRIx64, trace));
    see("cache.pending_traces");
    press("W");
    see(text("watch -l *(unsigned long *) %#" PRIx64, trace));
    press("p");
    see_view("path");
    see_selected("cache");

    /* The object before is the one that may have overrun. */
    press("h", "k", "Enter");
    see_view("string");
    quit_browser();
}

static void a_region_escape(void **state) {
    (void)state;
    assert_contains(browse(escape_snapshot()), "corrupt");
    see_selected("region-");
    press("R");
    assert_contains(see_view("regions"), "leak_a_local");
    enter("/region-");
    press("Enter");
    see_view("note");
    see_selected("escaped");
    press("p");
    see_selected("keeper");
    quit_browser();
}

static void assert_not_stopped(const struct child *child) {
    const char *status = run("cat", text("/proc/%d/status", child->pid)).out;
    assert_contains(status, "TracerPid:\t0\n");
    assert_lacks(status, "stop");
}

static void growth_in_a_live_process(void **state) {
    (void)state;
    struct child cache = start_cache("2000");
    const char *screen = browse("--pid", cache.pid_text, "--interval", "1");
    assert_contains(screen, "collections");
    assert_contains(screen, " ms");
    assert_not_stopped(&cache);

    /* The list's first cell is a new object in each capture, at the same path. */
    press("Enter", "j");
    screen = see_selected("log");
    const char *first_log = text("%.14s", strstr(screen, "0x"));
    press("Space");
    see("live, auto");
    see_no(first_log);
    press("Space");
    see("Automatic refresh is off");
    see_view("trace");
    see_selected("log");
    see("KiB +");
    assert_not_stopped(&cache);

    press("O");
    assert_contains(see_selected("cache.pending_traces"), "  +");
    press("c");
    assert_contains(see_selected("cache.pending_traces"), "+");

    child_stop(&cache);
    press("u");
    see("has exited");
    press("t", "Enter");
    see_selected("trace");
    const char *saved = scratch_path("last.core");
    enter(text(":save %s", saved));
    see("Saved");
    assert_string_equal(string_at(heapscope_json(0, "summary", saved), "runtime.name"), "hrt");
    quit_browser();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leak_in_an_ocaml_core),
        cmocka_unit_test(a_smashed_header),
        cmocka_unit_test(a_region_escape),
        cmocka_unit_test(growth_in_a_live_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
