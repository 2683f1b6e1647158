/*
 * A program that we start and trace, so that it can be copied just before it ends. Being its
 * parent, we need no permission to attach. Its threads are followed, and so is exec, but the
 * processes that it starts are not. If we die, it runs on.
 *
 * Make every call on one thread, which has no other children.
 */
#ifndef DUMP_CHILD_H
#define DUMP_CHILD_H

#include <dump/dump.h>

struct dump_child;

/* The program asks for a stop by queueing `signal` to itself with a value in this range. */
struct dump_traps {
    int signal;
    int first_value;
    int last_value;
};

enum dump_child_state {
    DUMP_CHILD_TRAPPED,
    DUMP_CHILD_ENDING, /* its memory is still there; this stop is skipped after some SIGKILLs */
    DUMP_CHILD_ENDED,
};

struct dump_child_event {
    enum dump_child_state state;
    int trap;   /* the value that came with it */
    int status; /* as waitpid gives it, unless trapped */
};

/* Looks for argv[0] on the path. NULL on failure; failing to execute shows in dump_child_run. */
struct dump_child *dump_child_start(const char *const *argv, char *const *environment,
                                    struct dump_traps traps, struct heap_error *error);

pid_t dump_child_pid(const struct dump_child *child);

/* Lets it run to its next event. Until the call after, every thread is stopped. */
bool dump_child_run(struct dump_child *child, struct dump_child_event *event,
                    struct heap_error *error);

/* A frozen copy of a child that is trapped or ending; it outlasts the child. NULL on failure. */
struct dump *dump_child_copy(const struct dump_child *child, struct heap_error *error);

/* Kills the program if it has not ended. Accepts NULL. */
void dump_child_close(struct dump_child *child);

#endif
