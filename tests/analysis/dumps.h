/* Dumps for the tests of commands. Each is made anew, and lasts until exit. */
#ifndef TESTS_ANALYSIS_DUMPS_H
#define TESTS_ANALYSIS_DUMPS_H

#include "support/cli.h"
#include "support/testing.h"

/* `extra` is "", "image" or "region". */
static inline const char *awkward_dump(const char *extra) {
    const char *dump = scratch_path("awkward.core");
    expect_status(0, run(built_path("tests/analysis/awkward"), dump, extra));
    return dump;
}

/* An array of strings, joined. */
static inline const char *path_at(json_t *root, const char *key) {
    const char *joined = "";
    for (size_t i = 0; i < length_at(root, key); i++) {
        joined = text("%s%s", joined, string_at(root, text("%s.%zu", key, i)));
    }
    return joined;
}

#endif
