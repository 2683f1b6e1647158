/*
 * fuzz_seed PROGRAM CORE: leaves a program with every kind of root, and a small capture of it. The
 * compiler is the last one listed, so HEAPSCOPE_OCAML_PREFIXES chooses what is fuzzed.
 */
#include "harness.h"

static const char *program;
static const char *core;

static void write_seed(void **state) {
    (void)state;
    const struct ocaml_compiler *compiler = ocaml_compilers();
    while (compiler[1].version) {
        compiler++;
    }
    expect_status(0, run("cp", stripped_copy(every_root_program(compiler)), program));
    struct child child = child_start_ready(ARGV("env", "OCAMLRUNPARAM=s=4k,h=16k", program));
    expect_status(0, heapscope("capture", "--pid", child.pid_text, "-o", core));
    child_stop(&child);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: fuzz_seed PROGRAM CORE\n", stderr);
        return 2;
    }
    program = argv[1];
    core = argv[2];
    const struct CMUnitTest steps[] = {cmocka_unit_test(write_seed)};
    return cmocka_run_group_tests(steps, NULL, NULL);
}
