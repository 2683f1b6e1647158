/* Sound cores of each runtime, for tests that open one many times. */
#ifndef CHECK_CORES_H
#define CHECK_CORES_H

#include "faulty.h"

#include "ocaml/compilers.h"

/* Stops the child too. */
static inline const char *captured(struct child *child) {
    const char *core = child_capture(child);
    child_stop(child);
    return core;
}

static inline const char *ocaml_graph_core(const struct ocaml_compiler *compiler) {
    struct child child =
        child_start_ready(ARGV(ocaml_compile(compiler, source_path("tests/check/graph.ml"))));
    return captured(&child);
}

#endif
