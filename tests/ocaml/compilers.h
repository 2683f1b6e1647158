/* OCaml programs for tests, built with each compiler that this machine has. */
#ifndef TESTS_OCAML_COMPILERS_H
#define TESTS_OCAML_COMPILERS_H

#include "support/process.h"

#include <stdbool.h>
#include <stddef.h>

struct ocaml_compiler {
    const char *prefix; /* NULL for the one on the path */
    const char *version;
    const char *library; /* the directory of its standard library */
    bool is_5;
    bool is_flambda; /* which lays out globals and closures in its own way */
    bool is_tested;  /* 4.13, 4.14 or 5.3, whose layouts heapscope has built in */
};

/*
 * The ocamlopt on the path, then one for each prefix in HEAPSCOPE_OCAML_PREFIXES, which is
 * separated by colons. The list ends with a NULL version. Says which versions are missing, and
 * skips the test if all are.
 */
const struct ocaml_compiler *ocaml_compilers(void);

#define FOR_EACH_OCAML(compiler)                                                                   \
    for (const struct ocaml_compiler *(compiler) = ocaml_compilers(); (compiler)->version;         \
         (compiler)++)

/* Runs one of the compiler's programs in `directory`, with the environment that it needs. */
const char *const *ocaml_command(const struct ocaml_compiler *compiler, const char *directory,
                                 const char *const *argv);

/*
 * Builds a native program with -g and Fixture (fixtures/fixture.ml), and returns its path. An
 * argument that ends in .ml or .c is a source file, and any other is passed to ocamlopt. The same
 * request gives the same file again.
 */
const char *ocaml_build(const struct ocaml_compiler *compiler, const char *const *arguments);
#define ocaml_compile_plain(compiler, ...) ocaml_build(compiler, ARGV(__VA_ARGS__))

/* The same, with Unix and Thread. */
#define ocaml_compile(compiler, ...)                                                               \
    ocaml_compile_plain(compiler, "-I", "+unix", "-I", "+threads", "unix.cmxa", "threads.cmxa",    \
                        __VA_ARGS__)

/* Builds one source file for Dynlink, and returns the path of the .cmxs file. */
const char *ocaml_build_plugin(const struct ocaml_compiler *compiler, const char *source);

/* Builds one source file as a bytecode program, and returns the command that runs it. */
const char *const *ocaml_build_bytecode(const struct ocaml_compiler *compiler, const char *source);

#endif
