/* Snapshots of the sample heap with one of the faults in faults.c. */
#ifndef CHECK_FAULTY_H
#define CHECK_FAULTY_H

#include "support/cli.h"
#include "support/testing.h"

struct faulty {
    const char *core;
    uint64_t address; /* at which the fault should be reported */
};

static inline struct faulty faulty_snapshot(const char *fault) {
    const char *core = scratch_path(text("%s.core", fault));
    struct outcome outcome = expect_status(0, run(built_path("tests/check/faults"), fault, core));
    return (struct faulty){core, strtoull(outcome.out, NULL, 16)};
}

#endif
