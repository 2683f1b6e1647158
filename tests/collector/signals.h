/* Asking a child for a snapshot. */
#ifndef TESTS_COLLECTOR_SIGNALS_H
#define TESTS_COLLECTOR_SIGNALS_H

#include "support/process.h"
#include "support/testing.h"

#include <signal.h>
#include <unistd.h>

/* The file appears under its name only when it is complete. */
static inline void signal_and_await(const struct child *child, int number, const char *path) {
    enum {
        PATIENCE_MS = 60000
    };
    assert_int_equal(kill(child->pid, number), 0);
    for (int waited = 0; access(path, F_OK) != 0; waited++) {
        require(waited < PATIENCE_MS);
        usleep(1000);
    }
}

#endif
