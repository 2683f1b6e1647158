/* Real programs, run for a test. Whatever is still running dies with the test program. */
#ifndef TESTS_PROCESS_H
#define TESTS_PROCESS_H

#include <stdio.h>
#include <sys/types.h>

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

struct outcome {
    int status; /* the exit code, or 128 plus the signal */
    const char *out;
    const char *err;
};

/* Runs a program to its end. `input` is its standard input, or NULL for none. */
struct outcome run_with_input(const char *const *argv, const char *input);
#define run(...) run_with_input(ARGV(__VA_ARGS__), NULL)

/* Fails, showing the output, unless the status is `status`. Returns the outcome. */
struct outcome expect_status(int status, struct outcome outcome);

/* Skips the test unless `program` is on the path. */
void need_program(const char *program);

struct child {
    pid_t pid;
    const char *pid_text;
    const char *directory; /* where it runs, and where the kernel puts its core */
    FILE *input;
    FILE *output;
};

/* Starts a program with core files allowed, and pipes to its standard input and output. */
struct child child_start(const char *const *argv);

/* Reads output up to a line that starts with `prefix`, and returns the rest of that line. */
const char *child_await(const struct child *child, const char *prefix);

/* Starts a program and waits for it to print `ready`. */
struct child child_start_ready(const char *const *argv);

/* Kills and reaps it, unless that is done. */
void child_stop(struct child *child);

/* Skips the test unless a sibling process may attach to the child. */
void need_attach(const struct child *child);

/* The path of a core that gcore took; the child lives on. Skips the test if gcore cannot. */
const char *child_gcore(const struct child *child);

/* Aborts the child and returns the kernel's core. Skips the test if cores go elsewhere. */
const char *child_crash(struct child *child);

/* A copy in a directory of its own, under the same name. */
const char *copy_of(const char *path);

/* A copy of an executable with no symbols but those that it exports. */
const char *stripped_copy(const char *program);

#endif
