/* Spaces and roots, against the runtime's own count of live blocks. */
#include "harness.h"

#include <heap/blocks.h>

#include <support/cleanup.h>

#include <unistd.h>

struct holding {
    const char *mark;
    const char *root; /* part of the name of the root that holds it */
    bool needs_5;
};

static const struct holding holdings[] = {
    {"a global", "Every_root.(1)", false},
    {"a C global", "plain_root", false},
    {"a generational root", "generational_root", false},
    {"a root in malloc memory", "global C root", false},
    {"a callback", "Callback \"fixture callback\"", false},
    {"a finaliser", "finaliser", false},
    {"a last finaliser", "finaliser", false},
    {"an ephemeron", "Every_root.(5)", false},
    {"an infix pointer", "Every_root.(8)", false},
    {"a thread", "Every_root.sleeper (every_root.ml:", false},
    {"another thread", "Every_root.sleeper (every_root.ml:", false},
    {"the main stack", "Every_root.report (every_root.ml:", false},
    {"a frame below C", "Every_root.main (every_root.ml:", false},
    {"a local C root", "local C root", false},
    {"a suspended fiber", "Every_root_5.(1)", true},
    {"a suspended parent fiber", "Every_root_5.(1)", true},
    {"a suspended handler", "Every_root_5.(1)", true},
    {"a running handler", "effect handler", true},
    {"a running parent fiber", "", true},
    {"an ended domain", "Every_root_5.(5)", true},
    {"another domain", "Every_root.sleeper (every_root.ml:", true},
    {"a thread of another domain", "Every_root.sleeper (every_root.ml:", true},
    {"domain-local storage", "Domain.DLS of domain 1", true},
};

static heap_id find_mark(struct heap *heap, const char *mark) {
    const char *preview = text("\"held by %s\"", mark);
    for (heap_id id = 0; id < heap_object_count(heap); id++) {
        if (strcmp(describe_at(heap, heap_object_address(heap, id).raw).preview, preview) == 0) {
            return id;
        }
    }
    fail_with("no block reads %s", preview);
}

/* Flambda names globals where the others number them. */
static const char *root_of(const struct ocaml_compiler *compiler, const struct holding *holding) {
    const char *number = strstr(holding->root, ".(");
    return compiler->is_flambda && number
               ? text("%.*s.", (int)(number - holding->root), holding->root)
               : holding->root;
}

static void assert_held(struct heap *heap, const struct ocaml_compiler *compiler,
                        const struct holding *holding) {
    struct heap_error error;
    struct heap_path path;
    require(heap_path_to(heap, find_mark(heap, holding->mark), &path, &error));
    require(path.count > 0);
    assert_contains(path.steps[0].label, root_of(compiler, holding));
    heap_path_deinit(&path);
}

static void assert_matches_runtime(struct heap *heap, const struct ocaml_compiler *compiler,
                                   uint64_t live_blocks) {
    assert_contains(heap_info(heap).version, compiler->version);
    assert_live_blocks(heap, live_blocks);
    for (size_t i = 0; i < COUNT_OF(holdings); i++) {
        if (compiler->is_5 || !holdings[i].needs_5) {
            assert_held(heap, compiler, &holdings[i]);
        }
    }
    heap_close(heap);
}

static void cores_match_the_runtime_stripped_or_not(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        const char *program = every_root_program(compiler);
        const char *programs[] = {program, compiler->is_tested ? stripped_copy(program) : program};
        for (size_t i = 0; i < COUNT_OF(programs); i++) {
            struct child child;
            uint64_t live_blocks = start_counting(ARGV(programs[i]), &child);
            assert_matches_runtime(open_core(take_core(&child)), compiler, live_blocks);
        }
    }
}

static void a_process_its_capture_and_gcore_match_the_runtime(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        struct child child;
        uint64_t live_blocks = start_counting(ARGV(every_root_program(compiler)), &child);
        assert_matches_runtime(open_live(&child), compiler, live_blocks);
        const char *capture = child_capture(&child);
        assert_matches_runtime(open_core(capture), compiler, live_blocks);
        assert_matches_runtime(open_core(child_gcore(&child)), compiler, live_blocks);
        child_stop(&child);
    }
}

static bool is_mark_reachable(const struct child *child, const char *mark) {
    struct heap_error error;
    struct heap *heap = open_live(child);
    require(heap_trace(heap, &error));
    bool is_reachable = heap_is_reachable(heap, find_mark(heap, mark));
    heap_close(heap);
    return is_reachable;
}

/* The key is in a weak array too, which must not keep it alive. */
static void an_ephemeron_holds_its_data_only_while_the_key_lives(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        struct child child = child_start_ready(ARGV(every_root_program(compiler)));
        assert_true(is_mark_reachable(&child, "a doomed key"));
        fputs("\n", child.input);
        fflush(child.input);
        child_await(&child, "ready");
        assert_false(is_mark_reachable(&child, "a doomed key"));
        child_stop(&child);
    }
}

static const char *scenario_core(const struct ocaml_compiler *compiler, const char *scenario,
                                 const char *argument) {
    const char *program = ocaml_compile(compiler, "-I", "+dynlink", "dynlink.cmxa", "-linkall",
                                        fixture("rare_roots.ml"));
    program = compiler->is_tested ? stripped_copy(program) : program;
    /* Dynlink from conda-forge fails without this variable. */
    struct child child = child_start_ready(
        ARGV("env", text("OCAML_PREFIX=%s", compiler->prefix ? compiler->prefix : ""), program,
             scenario, argument));
    return take_core(&child);
}

static void check_scenario(const struct ocaml_compiler *compiler, const char *scenario,
                           const char *argument, struct holding holding) {
    struct heap *heap = open_core(scenario_core(compiler, scenario, argument));
    assert_sound(heap);
    assert_held(heap, compiler, &holding);
    heap_close(heap);
}

static void a_plugin_has_globals_and_frames(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        const char *plugin = ocaml_build_plugin(compiler, fixture("plugin.ml"));
        check_scenario(compiler, "plugin", plugin,
                       (struct holding){.mark = "a plugin", "Plugin.(0)"});
        check_scenario(compiler, "plugin", plugin,
                       (struct holding){.mark = "a plugin's frame", "Plugin.wait (plugin.ml:"});
        /* Without its file, what it holds is unknown and its frames make no sense. */
        const char *renamed = scratch_path("plugin.so");
        require(rename(plugin, renamed) == 0);
        const char *core = scenario_core(compiler, "plugin", renamed);
        require(unlink(renamed) == 0);
        assert_contains(expect_status(3, heapscope("check", core)).out, "a plugin's file");
    }
}

static void a_value_that_awaits_its_finaliser_is_a_root(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        check_scenario(compiler, "finaliser", "",
                       (struct holding){.mark = "a due finaliser", "value awaiting its finaliser"});
    }
}

/* OCaml 4 is then left pointing at the freed record of the thread that ran last. */
static void threads_are_found_after_one_has_ended(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        check_scenario(compiler, "ended", "",
                       (struct holding){.mark = "a survivor", "Rare_roots.outlive"});
    }
}

static void blocks_are_the_runtimes_own(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        struct child child = child_start_ready(ARGV(every_root_program(compiler)));
        struct heap *heap = open_core(take_core(&child));
        struct heap_error error;
        struct heap_block block;
        heap_addr string = heap_object_address(heap, find_mark(heap, "a global"));
        require(heap_block(heap, heap_block_at(heap, string), &block, &error));
        assert_string_equal(block.kind, compiler->is_5 ? "pool" : "chunk");
        assert_string_equal(block.space, "major");
        assert_int_equal(block.slot_bytes, compiler->is_5 ? 32 : 0);
        heap_close(heap);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cores_match_the_runtime_stripped_or_not),
        cmocka_unit_test(a_process_its_capture_and_gcore_match_the_runtime),
        cmocka_unit_test(an_ephemeron_holds_its_data_only_while_the_key_lives),
        cmocka_unit_test(a_plugin_has_globals_and_frames),
        cmocka_unit_test(a_value_that_awaits_its_finaliser_is_a_root),
        cmocka_unit_test(threads_are_found_after_one_has_ended),
        cmocka_unit_test(blocks_are_the_runtimes_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
