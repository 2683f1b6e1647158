/* Versions that are not built in: read by their DWARF, or refused by name. */
#include "harness.h"

static const char *program_of(const struct ocaml_compiler *compiler) {
    return ocaml_compile_plain(compiler, fixture("plain.ml"));
}

/* The program needs nothing that a compiler as old as 4.11 lacks. */
static void any_version_agrees_with_its_runtime(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        struct child child;
        uint64_t live_blocks = start_counting(ARGV(program_of(compiler)), &child);
        struct heap *heap = open_core(take_core(&child));
        const char *label = compiler->is_tested ? "" : " (untested)";
        assert_string_equal(heap_info(heap).version, text("%s%s", compiler->version, label));
        assert_live_blocks(heap, live_blocks);
        heap_close(heap);
    }
}

/* A core of the program, whose Sys.ocaml_version is made to read `version`. */
static const char *core_claiming(const char *program, const char *version) {
    struct child child = child_start(ARGV(program));
    uint64_t string = await_number(&child, "version");
    child_await(&child, "ready");
    const char *core = take_core(&child);
    uint64_t word = (uint64_t)(7 - strlen(version)) << 56;
    memcpy(&word, version, strlen(version));
    poke_core(core, string, word);
    return core;
}

static bool has_runtime_dwarf(const char *program) {
    need_program("readelf");
    const char *search = "readelf --string-dump=.debug_str \"$0\" 2>&- | grep -q -w -e "
                         "heap_chunk_head -e caml_heap_state";
    return run("sh", "-c", search, program).status == 0;
}

static void assert_refused(const char *core, const char *reason) {
    struct outcome outcome = expect_status(2, heapscope("summary", core));
    assert_contains(outcome.err, reason);
    assert_ptr_equal(strchr(outcome.err, '\n'), outcome.err + strlen(outcome.err) - 1);
}

/* This also shows that the offsets built in are those that the runtime's DWARF gives. */
static void another_version_is_read_by_its_dwarf_or_refused(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        if (!compiler->is_tested) {
            continue;
        }
        const char *program = ocaml_compile(compiler, fixture("plain.ml"));
        const char *version = compiler->is_5 ? "5.9.0" : "4.19.0";
        assert_refused(core_claiming(stripped_copy(program), version), version);
        if (has_runtime_dwarf(program)) {
            const char *core = core_claiming(program, version);
            json_t *summary = heapscope_json(0, "summary", core);
            json_t *expected = heapscope_json(0, "summary", core_claiming(program, "other"));
            assert_contains(string_at(summary, "runtime.version"), "untested");
            assert_true(json_equal(json_at(summary, "spaces"), json_at(expected, "spaces")));
            assert_true(json_equal(json_at(summary, "reachable"), json_at(expected, "reachable")));
            expect_status(0, heapscope("check", core));
        }
        if (has_runtime_dwarf(program) && compiler->is_5) {
            assert_refused(core_claiming(program, "5.1.0"), "does not hang together");
        }
    }
}

static void the_series_is_known_without_a_version_string(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        if (compiler->is_tested) {
            json_t *summary =
                heapscope_json(0, "summary", core_claiming(program_of(compiler), "other"));
            const char *series = string_at(summary, "runtime.version");
            assert_memory_equal(compiler->version, text("%s.", series), strlen(series) + 1);
        }
    }
}

static void programs_that_cannot_be_read_are_refused_by_name(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        struct child child =
            child_start_ready(ocaml_build_bytecode(compiler, fixture("waiting.ml")));
        assert_refused(take_core(&child), "bytecode");
        const char *hidden = ocaml_compile_plain(compiler, "-ccopt", "-Wl,--no-export-dynamic",
                                                 fixture("waiting.ml"));
        child = child_start_ready(ARGV(stripped_copy(hidden)));
        assert_refused(take_core(&child), "without -Wl,-E");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_version_agrees_with_its_runtime),
        cmocka_unit_test(another_version_is_read_by_its_dwarf_or_refused),
        cmocka_unit_test(the_series_is_known_without_a_version_string),
        cmocka_unit_test(programs_that_cannot_be_read_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
