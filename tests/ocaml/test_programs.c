/* Programs that nobody here wrote, as the distribution ships them: stripped, and hard at work. */
#include "harness.h"

#include "support/random.h"

#include <unistd.h>

enum {
    CORES = 4
};

/* A file of `head` and `count` copies of `line`, a replacement for sed in which & counts up. */
static const char *repeated(const char *name, const char *head, const char *line, int count) {
    const char *path = scratch_path(name);
    expect_status(0, run("sh", "-c", "{ echo \"$1\"; seq $3 | sed \"s/.*/$2/\"; } >\"$0\"", path,
                         head, line, text("%d", count)));
    return path;
}

static void assert_unblamed(struct heap *heap) {
    const struct heap_check *check = check_heap(heap);
    for (size_t i = 0; i < check->finding_count; i++) {
        if (check->findings[i].severity == HEAP_SEVERITY_ERROR) {
            fail_with("%s: %s", check->findings[i].rule->name, check->findings[i].message);
        }
    }
    assert_true(space_named(heap, "major").reachable.objects > 100);
    heap_close(heap);
}

static void inspect(const char *const *argv) {
    uint64_t seed = 2;
    for (int i = 0; i < CORES; i++) {
        struct child child = child_start(argv);
        usleep(100000 + (useconds_t)random_below(&seed, 200000));
        /* On a loaded machine it may not have got as far as starting its runtime. */
        need_attach(&child);
        for (int tries = 0;
             tries < 100 && heapscope("summary", "--pid", child.pid_text).status != 0; tries++) {
            usleep(100000);
        }
        assert_unblamed(open_live(&child));
        const char *core = take_core(&child);
        assert_unblamed(open_core(core));
        unlink(core);
    }
}

static void the_compiler_in_mid_compile(void **state) {
    (void)state;
    const char *source =
        repeated("large.ml", "",
                 "let f& x = List.map (fun y -> Printf.sprintf \"%d\" (x + y + &)) [ x ]", 20000);
    FOR_EACH_OCAML(compiler) {
        if (compiler->is_tested) {
            inspect(ocaml_command(compiler, ".", ARGV("ocamlopt.opt", "-c", source)));
        }
    }
}

static void hevea_in_mid_translation(void **state) {
    (void)state;
    need_program("hevea");
    const char *source = repeated("large.tex", "\\documentclass{article}\\begin{document}",
                                  "\\\\section{&} $x_{&}^2$ \\\\emph{text}\\\\label{l&}", 200000);
    inspect(ARGV("hevea", "-s", "-o", scratch_path("large.html"), source));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_compiler_in_mid_compile),
        cmocka_unit_test(hevea_in_mid_translation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
