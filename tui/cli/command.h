/* The table of commands, from which parsing, help, the manual page and completion all follow. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "page/page.h"

/* A list of options ends with a zeroed one. */
struct command_option {
    const char *name;
    char letter;       /* 0 if it has no short form */
    const char *value; /* "FILE", "N", or choices such as "type|root|site"; NULL for a flag */
    const char *help;
};

enum target_use {
    TARGET_NONE,
    TARGET_ONE,  /* --pid N, or else the first operand */
    TARGET_MANY, /* every operand, and every --pid N */
};

struct invocation;

/* Every command also takes --help and --json; those with targets --pid, --exe and --sysroot. */
struct command {
    const char *name;
    const char *operands; /* for help: "TARGET OBJECT" */
    const char *summary;  /* one line, with no full stop */
    const char *details;  /* may be NULL */
    const struct command_option *options;
    enum target_use targets;
    size_t min_operands; /* besides targets */
    size_t max_operands;
    bool runs_program; /* options end at the first operand */

    /* Says what one heap has to say; `heap` is NULL under TARGET_NONE. The browser's `:` uses it.
     */
    bool (*build)(struct page *page, struct heap *heap, const struct invocation *invocation,
                  struct heap_error *error);
    /* If set, the command line calls this in place of opening the target and printing its page. */
    enum status (*run)(const struct invocation *invocation);
};

/* Each list ends with NULL. */
extern const struct command *const browser_commands[];
extern const struct command *const inspect_commands[];
extern const struct command *const check_commands[];
extern const struct command *const memory_commands[];
extern const struct command *const region_commands[];
extern const struct command *const native_commands[];
extern const struct command *const decode_commands[];

/* Commands in the order of the help; NULL past the last. */
const struct command *command_at(size_t index);
const struct command *command_named(const char *name);

/* The options that `command` takes, its own and then the common ones; NULL past the last. */
const struct command_option *command_option_at(const struct command *command, size_t index);

#endif
