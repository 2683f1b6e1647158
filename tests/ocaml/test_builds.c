/* The other ways in which people link a program and tune its collector. */
#include "harness.h"

#include <support/cleanup.h>

#include <unistd.h>

static void match_runtime(const char *const *argv) {
    struct child child;
    uint64_t live_blocks = start_counting(argv, &child);
    struct heap *heap = open_core(take_core(&child));
    assert_live_blocks(heap, live_blocks);
    heap_close(heap);
}

static const char *linked_with(const struct ocaml_compiler *compiler, const char *option,
                               const char *value) {
    print_message("OCaml %s, %s %s\n", compiler->version, option, value);
    return ocaml_compile(compiler, option, value, fixture("every_root_stubs.c"),
                         fixture("every_root.ml"), fixture_for(compiler, "every_root"));
}

static void match_stripped_or_not(const struct ocaml_compiler *compiler, const char *program) {
    /* The debugging runtime is talkative by default. */
    match_runtime(ARGV("env", "OCAMLRUNPARAM=v=0", program));
    if (compiler->is_tested) {
        match_runtime(ARGV("env", "OCAMLRUNPARAM=v=0", stripped_copy(program)));
    }
}

static void with_the_debugging_and_instrumented_runtimes(void **state) {
    (void)state;
    static const char *const variants[] = {"d", "i"};
    FOR_EACH_OCAML(compiler) {
        for (size_t i = 0; i < COUNT_OF(variants); i++) {
            if (access(text("%s/libasmrun%s.a", compiler->library, variants[i]), R_OK) == 0) {
                match_stripped_or_not(compiler,
                                      linked_with(compiler, "-runtime-variant", variants[i]));
            } else {
                print_message("OCaml %s has no runtime \"%s\"\n", compiler->version, variants[i]);
            }
        }
    }
}

static void assert_refused_after_shutdown(const char *const *argv) {
    struct child child = child_start_ready(argv);
    require(fputs("\n\n", child.input) >= 0 && fflush(child.input) == 0);
    child_await(&child, "shut down");
    assert_contains(expect_status(2, heapscope("check", take_core(&child))).err, "caml_shutdown");
}

static void as_a_library_in_a_c_program(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        const char *host = scratch_path("host");
        const char *library = scratch_path("library.so");
        expect_status(0, run("cc", "-o", host, fixture("host.c")));
        ocaml_compile(compiler, "-output-obj", "-runtime-variant", "_pic", "-ccopt",
                      "-fPIC -Wl,-u,caml_startup", "-o", library, fixture("every_root_stubs.c"),
                      fixture("every_root.ml"), fixture_for(compiler, "every_root"));
        match_runtime(ARGV(host, library));
        assert_refused_after_shutdown(ARGV(host, library));
        if (compiler->is_tested) {
            match_runtime(ARGV(host, stripped_copy(library)));
        }
    }
}

static void at_a_fixed_address(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        match_stripped_or_not(compiler, linked_with(compiler, "-ccopt", "-no-pie"));
    }
}

/* Stripped, such a program has no symbols at all. */
static void linked_statically(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        match_runtime(ARGV(linked_with(compiler, "-ccopt", "-static")));
    }
}

static void with_the_symbols_of_a_module_hidden(void **state) {
    (void)state;
    static const char hiding[] = "{ local: camlPlain*; };";
    const char *script = scratch_path("hiding.map");
    write_file(script, hiding, strlen(hiding));
    FOR_EACH_OCAML(compiler) {
        if (compiler->is_tested) {
            const char *option = text("-Wl,--version-script=%s", script);
            struct child child = child_start_ready(ARGV(stripped_copy(
                ocaml_compile_plain(compiler, "-ccopt", option, fixture("plain.ml")))));
            assert_contains(expect_status(3, heapscope("check", take_core(&child))).out,
                            "the symbols of some modules");
        }
    }
}

static void with_the_collector_tuned(void **state) {
    (void)state;
    static const char *const parameters[] = {"s=4k,h=4k,i=2k,o=20", "s=8M,b", "a=0,O=0", "a=1,c"};
    FOR_EACH_OCAML(compiler) {
        for (size_t i = 0; i < COUNT_OF(parameters); i++) {
            match_runtime(
                ARGV("env", text("OCAMLRUNPARAM=%s", parameters[i]), every_root_program(compiler)));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_the_debugging_and_instrumented_runtimes),
        cmocka_unit_test(as_a_library_in_a_c_program),
        cmocka_unit_test(at_a_fixed_address),
        cmocka_unit_test(linked_statically),
        cmocka_unit_test(with_the_symbols_of_a_module_hidden),
        cmocka_unit_test(with_the_collector_tuned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
