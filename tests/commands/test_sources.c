/* One program, seen live and through every kind of dump, against a model of what it holds. */
#include "support/cli.h"
#include "support/random.h"
#include "support/testing.h"

#include <support/cleanup.h>

#include <signal.h>
#include <unistd.h>

enum {
    ENTRIES = 5000
};

struct model {
    int64_t objects;
    int64_t bytes;
};

static void add_records(struct model *model, int64_t count, int64_t fields) {
    model->objects += count;
    model->bytes += count * 8 * (1 + fields);
}

/* A header, the length, and the bytes with their NUL in whole words. */
static void add_strings(struct model *model, int64_t count, int64_t length) {
    add_records(model, count, 1 + (length / 8 + 1));
}

static struct model idle_traces(void) {
    struct model traces = {0};
    add_records(&traces, (ENTRIES + 7) / 8, 3);
    add_strings(&traces, (ENTRIES + 7) / 8, 1500);
    return traces;
}

/* Worked out from the list at the top of leaky-cache.c, with none of the product's code. */
static struct model idle_model(void) {
    struct model model = idle_traces();
    add_records(&model, 1, 4);           /* cache */
    add_records(&model, 1, 1 + ENTRIES); /* buckets, with a second header word */
    add_records(&model, ENTRIES, 5);
    add_strings(&model, ENTRIES, 15);
    add_strings(&model, 4, 17); /* origins */
    add_records(&model, 1, 2);  /* connection */
    add_strings(&model, 1, 14); /* its peer */
    add_strings(&model, 1, 32); /* its token */
    add_records(&model, 1, 3);  /* request */
    add_strings(&model, 1, 15); /* its key */
    return model;
}

static const char *example(void) {
    return built_path("runtime/examples/leaky-cache");
}

static int use_example(void **state) {
    *state = (void *)example();
    return 0;
}

static int use_stripped_example(void **state) {
    *state = (void *)stripped_copy(example());
    return 0;
}

static struct child start_idle(const char *program, const char *snapshot) {
    return child_start_ready(
        ARGV(program, "--entries", text("%d", ENTRIES), "--idle", "--snapshot", snapshot));
}

static const char *idle_snapshot(const char *program) {
    const char *snapshot = scratch_path("idle.snapshot");
    struct child child = start_idle(program, snapshot);
    child_stop(&child);
    return snapshot;
}

static void expect_idle_heap(const char *target) {
    json_t *summary = heapscope_json(0, "summary", target);
    assert_string_equal(string_at(summary, "runtime.name"), "hrt");
    assert_string_equal(string_at(summary, "state"), "quiescent");
    assert_int_equal(integer_at(summary, "reachable.objects"), idle_model().objects);
    assert_int_equal(integer_at(summary, "reachable.bytes"), idle_model().bytes);
    assert_string_equal(string_at(heapscope_json(0, "check", target), "verdict"), "clean");

    json_t *regions = json_at(heapscope_json(0, "regions", target), "threads.0.regions");
    assert_int_equal(json_array_size(regions), 2);
    assert_int_equal(integer_at(regions, "0.objects"), 2);
    assert_int_equal(integer_at(regions, "1.objects"), 2);
}

static void live_and_captured(void **state) {
    struct child child = start_idle(*state, scratch_path("unused"));
    need_attach(&child);
    const char *capture = scratch_path("capture");
    expect_idle_heap(text("--pid=%d", child.pid));
    heapscope_json(0, "capture", "--pid", child.pid_text, "-o", capture);
    child_stop(&child);
    expect_private(capture);
    expect_idle_heap(capture);
}

static void own_snapshot(void **state) {
    const char *snapshot = idle_snapshot(*state);
    expect_private(snapshot);
    expect_idle_heap(snapshot);
}

static void core_from_gcore(void **state) {
    struct child child = start_idle(*state, scratch_path("unused"));
    const char *core = child_gcore(&child);
    child_stop(&child);
    expect_idle_heap(core);
}

static void core_from_the_kernel(void **state) {
    struct child child = start_idle(*state, scratch_path("unused"));
    const char *core = child_crash(&child);
    expect_idle_heap(core);
    assert_int_equal(integer_at(heapscope_json(0, "summary", core), "signal"), SIGABRT);
}

static void gdb_reads_a_global_from_a_snapshot(void **state) {
    need_program("gdb");
    struct outcome printed =
        run("gdb", "-batch", "-nx", "-ex", "print cache->requests", *state, idle_snapshot(*state));
    assert_contains(printed.out, text("$1 = %d\n", ENTRIES));
}

static void json_keeps_the_notes(void **state) {
    const char *snapshot = idle_snapshot(*state);
    static const char *const commands[] = {"summary", "check", "threads", "top", "leaks"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_contains(string_at(heapscope_json(0, commands[i], snapshot), "notes.0"), "stripped");
    }
}

static void show_decodes_each_word(void **state) {
    const char *snapshot = idle_snapshot(*state);
    json_t *cache = heapscope_json(0, "show", snapshot, "cache");
    assert_string_equal(string_at(cache, "type"), "cache");
    assert_int_equal(integer_at(cache, "bytes"), 40);
    assert_string_equal(string_at(row_where(cache, "fields", "name", "hit_rate"), "kind"), "float");
    assert_int_equal(address_at(row_where(cache, "fields", "name", "requests"), "raw"), ENTRIES);

    /* The newest trace holds all the others, and shares nothing. */
    struct model traces = idle_traces();
    uint64_t newest = address_at(row_where(cache, "fields", "name", "pending_traces"), "target");
    json_t *trace = heapscope_json(0, "show", snapshot, text("%lu", newest + 17));
    assert_int_equal(address_at(trace, "address"), newest);
    assert_int_equal(integer_at(trace, "reachable_bytes"), traces.bytes);
    assert_int_equal(integer_at(trace, "retained_bytes"), traces.bytes);

    json_t *roots = heapscope_json(0, "--exe", *state, "roots", snapshot);
    assert_int_equal(address_at(row_where(roots, "roots", "name", "cache"), "target"),
                     address_at(cache, "address"));
    assert_contains(expect_status(2, heapscope("show", snapshot, "0x10")).err, "no object at 0x10");
    assert_contains(expect_status(2, heapscope("show", snapshot, "cash")).err, "name of a root");
}

static void printed_paths_lead_to_their_objects(void **state) {
    const char *snapshot = idle_snapshot(*state);
    json_t *oldest = heapscope_json(0, "find", snapshot, "--string", "request 1: ");
    const char *address = string_at(oldest, "rows.0.address");
    const char *path = text("cache.pending_traces.next{%d}.log", (ENTRIES + 7) / 8 - 1);
    assert_contains(heapscope("find", snapshot, "--string", "request 1: ").out, path);
    assert_string_equal(string_at(heapscope_json(0, "show", snapshot, path), "address"), address);

    const char *cache = string_at(heapscope_json(0, "show", snapshot, "cache"), "address");
    const char *same[] = {"cache.buckets", "cache->buckets", "cache[0]", "`cache.buckets`\r",
                          text("%s.0", cache)};
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        json_t *object = heapscope_json(0, "show", snapshot, same[i]);
        assert_string_equal(string_at(object, "type"), "buckets");
    }
    assert_string_equal(string_at(heapscope_json(0, "show", snapshot, "origins[1]"), "type"),
                        "string");

    static const char *const refused[][2] = {
        {"cache.bukets", "has no field .bukets"},
        {"cache.buckets[99999]", "has no field [99999]"},
        {"cache.hit_rate", "\"cache.hit_rate\" holds no object"},
        {"cache.hit_rate.next", "\"cache.hit_rate\" holds no object"},
        {"cache.pending_traces.next{9999}", "ends after 624 steps"},
        {"cache.pending_traces.next{0}", "must be from 1"},
        {"cache(.left|.right){3}", "a step is one .field or [index]"},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_contains(expect_status(2, heapscope("show", snapshot, refused[i][0])).err,
                        refused[i][1]);
    }
}

static void an_overwritten_pointer_is_named(void **state) {
    const char *snapshot = idle_snapshot(*state);
    json_t *cache = heapscope_json(0, "show", snapshot, "cache");
    const char *holder = string_at(row_where(cache, "fields", "name", "pending_traces"), "target");
    json_t *trace = heapscope_json(0, "show", snapshot, holder);
    poke_core(snapshot, address_at(row_where(trace, "fields", "name", "log"), "address"),
              0xdeadbeef0);

    json_t *report = heapscope_json(1, "check", snapshot);
    assert_string_equal(string_at(report, "verdict"), "corrupt");
    assert_string_equal(string_at(report, "findings.0.address"), holder);
    assert_string_equal(string_at(report, "findings.0.path.0"), "cache");
    const char *words = expect_status(1, heapscope("check", snapshot)).out;
    assert_contains(words, holder);
    assert_contains(words, "log");
    assert_contains(words, "cache.pending_traces");
}

static void the_program_in_the_manual_finds_the_leak(void **state) {
    const char *program = built_path("tests/commands/suspect");
    struct model traces = idle_traces();
    assert_string_equal(expect_status(0, run(program, idle_snapshot(*state))).out,
                        text("clean\n%ld bytes at cache.pending_traces\n", traces.bytes));
    assert_contains(expect_status(2, run(program, scratch_path("absent"))).err, "No such file");
}

static struct outcome in_shell(const char *script, const char *snapshot, const char *output) {
    return run("bash", "-c", script, built_path("tui/heapscope"), snapshot, output);
}

static void output_that_cannot_be_written_is_an_error(void **state) {
    const char *snapshot = idle_snapshot(*state);
    const char *output = scratch_path("output");
    assert_contains(expect_status(2, in_shell("\"$0\" --help >/dev/full", "", "")).err, "No space");

    static const char limited[] = "ulimit -f 8; \"$0\" export \"$1\" --format csv -o \"$2\"";
    assert_contains(expect_status(2, in_shell(limited, snapshot, output)).err, "too large");
    assert_int_equal(access(output, F_OK), -1);

    static const char unread[] = "exec 3> >(:); wait $!; \"$0\" check \"$1\" --junit \"$2\" >&3";
    assert_contains(expect_status(2, in_shell(unread, snapshot, output)).err, "Broken pipe");
    assert_contains(read_file(output, NULL), "</testsuite>");
}

static void a_copy_that_would_not_fit_is_refused(void **state) {
#ifdef __SANITIZE_ADDRESS__
    skip_because("a sanitized program cannot start under a limit on its data");
#endif
    struct child child = child_start_ready(ARGV(*state, "--entries", "200000", "--idle"));
    need_attach(&child);
    static const char limited[] = "ulimit -d 30000; \"$0\" summary --pid \"$1\"";
    assert_contains(expect_status(2, in_shell(limited, child.pid_text, "")).err,
                    "MiB are free; use gcore");
    child_stop(&child);
}

static uint64_t requests_served(const struct child *child) {
    json_t *cache = heapscope_json(0, "show", "--pid", child->pid_text, "cache");
    return address_at(row_where(cache, "fields", "name", "requests"), "raw");
}

static void killing_the_inspector_leaves_the_target_running(void **state) {
    struct child child = child_start_ready(ARGV(*state, "--entries", "100000"));
    need_attach(&child);
    uint64_t seed = 1;
    for (int round = 0; round < 40; round++) {
        struct child inspector =
            child_start(ARGV(built_path("tui/heapscope"), "summary", "--pid", child.pid_text));
        usleep((useconds_t)random_below(&seed, 30000));
        child_stop(&inspector);
        const char *status = read_file(text("/proc/%d/status", child.pid), NULL);
        assert_contains(status, "TracerPid:\t0\n");
        assert_lacks(status, "(stopped)");
    }
    uint64_t before = requests_served(&child);
    for (int tries = 0; requests_served(&child) == before; tries++) {
        assert_true(tries < 100);
    }
    child_stop(&child);
}

#define WITH_SYMBOLS(test) cmocka_unit_test_setup(test, use_example)
#define STRIPPED(test)                                                                             \
    { #test " (stripped)", test, use_stripped_example, NULL, NULL }

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_SYMBOLS(live_and_captured),
        WITH_SYMBOLS(own_snapshot),
        WITH_SYMBOLS(core_from_gcore),
        WITH_SYMBOLS(core_from_the_kernel),
        STRIPPED(live_and_captured),
        STRIPPED(own_snapshot),
        STRIPPED(core_from_gcore),
        STRIPPED(core_from_the_kernel),
        STRIPPED(json_keeps_the_notes),
        WITH_SYMBOLS(gdb_reads_a_global_from_a_snapshot),
        WITH_SYMBOLS(show_decodes_each_word),
        WITH_SYMBOLS(printed_paths_lead_to_their_objects),
        WITH_SYMBOLS(an_overwritten_pointer_is_named),
        WITH_SYMBOLS(the_program_in_the_manual_finds_the_leak),
        WITH_SYMBOLS(output_that_cannot_be_written_is_an_error),
        WITH_SYMBOLS(a_copy_that_would_not_fit_is_refused),
        WITH_SYMBOLS(killing_the_inspector_leaves_the_target_running),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
