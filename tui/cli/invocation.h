/* A parsed command line. Its strings are borrowed from argv. */
#ifndef CLI_INVOCATION_H
#define CLI_INVOCATION_H

#include "command.h"

struct target {
    const char *path; /* NULL for a process */
    pid_t pid;
};

struct given_option {
    const char *name;
    const char *value; /* "" for a flag */
};

struct invocation {
    const struct command *command; /* NULL for --help alone */
    VECTOR(struct target) targets;
    VECTOR(const char *) operands; /* besides targets; followed by NULL */
    VECTOR(struct given_option) options;
};

/* `argv` starts at the program's name. Release the result even on failure. */
bool invocation_parse(struct invocation *invocation, int argc, char **argv,
                      struct heap_error *error);
/* For a heap that is already open: `argv` starts at the command's name, and names no target. */
bool invocation_parse_untargeted(struct invocation *invocation, int argc, char **argv,
                                 struct heap_error *error);
void invocation_deinit(struct invocation *invocation);

/* The last value given for an option, by its long name; NULL if there is none. */
const char *invocation_value(const struct invocation *invocation, const char *name);

/* Each leaves `out` alone if the option was not given. */
bool invocation_count(const struct invocation *invocation, const char *name, uint64_t *out,
                      struct heap_error *error);
bool invocation_size(const struct invocation *invocation, const char *name, uint64_t *out,
                     struct heap_error *error);
/* The place of the value among the option's choices. */
bool invocation_choice(const struct invocation *invocation, const char *name, unsigned *out,
                       struct heap_error *error);

/* --exe and --sysroot, with progress on standard error if that is a terminal. */
struct heap_options invocation_heap_options(const struct invocation *invocation);
struct heap *target_open(struct target target, const struct heap_options *options,
                         struct heap_error *error);
/* Its path, or "pid N". */
const char *target_name(struct target target, char buffer[static 32]);

/* To standard output, as text or JSON. Returns the page's status, or prints an error. */
enum status invocation_print(const struct invocation *invocation, const struct page *page);

/* Opens the target, builds a page by `command` and prints it. */
enum status invocation_report(const struct invocation *invocation, const struct command *command);

#endif
