#include "browser.h"

#include "inspect/inspect.h"
#include "memory/memory.h"
#include "page/print.h"

#include <locale.h>

enum {
    DEFAULT_INTERVAL_SECONDS = 2,
    LONGEST_INTERVAL_SECONDS = 24 * 60 * 60,
};

static bool read_options(const struct invocation *invocation, uint64_t *interval,
                         struct heap_error *error) {
    if (invocation->targets.count > 2) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "the browser opens one target, or two to compare; diff takes more");
    }
    if (!invocation_count(invocation, "interval", interval, error)) {
        return false;
    }
    if (*interval < 1 || *interval > LONGEST_INTERVAL_SECONDS) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "--interval takes 1 to %d seconds",
                         LONGEST_INTERVAL_SECONDS);
    }
    if (invocation_value(invocation, "ascii")) {
        setlocale(LC_CTYPE, "C");
    }
    return true;
}

static enum status browse(const struct invocation *invocation) {
    struct heap_error error;
    uint64_t interval = DEFAULT_INTERVAL_SECONDS;
    if (!read_options(invocation, &interval, &error)) {
        return print_failure(&error);
    }
    const struct target *targets = invocation->targets.items;
    bool compares = invocation->targets.count == 2;
    if (invocation_value(invocation, "json") || !terminal_open()) {
        return compares ? command_diff.run(invocation)
                        : invocation_report(invocation, &command_summary);
    }
    bool succeeded =
        browser_run(targets[compares], compares ? &targets[0] : NULL,
                    invocation_heap_options(invocation), (int64_t)interval * 1000, &error);
    terminal_close();
    return succeeded ? STATUS_OK : print_failure(&error);
}

static const struct command_option options[] = {
    {"interval", 0, "SECONDS", "time between automatic captures of a process (default 2)"},
    {"ascii", 0, NULL, "draw with ASCII only"},
    {0},
};

static const struct command command_browse = {
    .name = "browse",
    .operands = "[EARLIER] TARGET",
    .summary = "Explore a heap in the terminal",
    .details = "The default command. Press ? for the keys. With two targets it opens on what grew "
               "from the first to the second. With no terminal it prints the summary.",
    .options = options,
    .targets = TARGET_MANY,
    .run = browse,
};

const struct command *const browser_commands[] = {&command_browse, NULL};
