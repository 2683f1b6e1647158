/* Shared by the tests of dumps. A failure in any of these fails the test. */
#ifndef TESTS_DUMP_HELPERS_H
#define TESTS_DUMP_HELPERS_H

#include "specimen.h"
#include "support/process.h"
#include "support/scratch.h"
#include "support/testing.h"

#include <dump/threads.h>
#include <support/cleanup.h>

static inline void cleanup_dump(struct dump **dump) {
    dump_close(*dump);
}
#define AUTO_DUMP CLEANUP(cleanup_dump) struct dump

const char *specimen_path(void);

/* Compiles the specimen into a directory of its own. `command` is the compiler and its flags. */
const char *compile_specimen(const char *command);

/* `mode` may be NULL. Skips the test unless we may attach. */
struct child start_specimen(const char *program, const char *mode);

/* Fails unless the specimen still answers. */
void assert_alive(const struct child *child);

struct dump *open_core(const char *path, const struct dump_options *options);
struct dump *freeze(const struct child *child);
const char *save(struct dump *dump);

/* Starts the program, saves a copy of it and stops it. */
const char *capture_of(const char *program);

/* The message with which opening fails. */
const char *refusal_of(const char *path, const struct dump_options *options);

heap_addr address_of(const struct dump *dump, const char *symbol);
uint64_t word_at(const struct dump *dump, heap_addr address);
uint64_t value_of(const struct dump *dump, const char *symbol);

/* Symbols, globals, anonymous memory and the executable's constants are all as they should be. */
void assert_is_specimen(const struct dump *dump);

#endif
