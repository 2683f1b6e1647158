#include "heaps.h"

#include "ocaml/compilers.h"
#include "support/scratch.h"
#include "support/testing.h"

static const char *cache_program(void) {
    return built_path("runtime/examples/leaky-cache");
}

const char *cache_snapshot(void) {
    static const char *path;
    return path = path ? path : cache_snapshot_of("2000");
}

struct child start_cache(const char *entries) {
    struct child cache = child_start_ready(ARGV(cache_program(), "--entries", entries));
    need_attach(&cache);
    return cache;
}

static const char *run_oddities(const char *fault) {
    const char *path = scratch_path("odd.core");
    expect_status(0, run(built_path("tests/browser/oddities"), path, fault));
    return path;
}

const char *odd_snapshot(void) {
    static const char *path;
    return path = path ? path : run_oddities(NULL);
}

const char *escape_snapshot(void) {
    static const char *path;
    return path = path ? path : run_oddities("escape");
}

const char *ocaml_core(void) {
    static const char *path;
    if (!path) {
        const char *program =
            ocaml_compile(ocaml_compilers(), source_path("tests/browser/leak.ml"));
        struct child service = child_start_ready(ARGV(program));
        path = child_gcore(&service);
        child_stop(&service);
    }
    return path;
}
