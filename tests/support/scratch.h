/* Memory and files that last until the test program exits. A failure here fails the test. */
#ifndef TESTS_SCRATCH_H
#define TESTS_SCRATCH_H

#include <stddef.h>

/* Frees `memory` at exit, and returns it. */
void *keep(void *memory);

const char *text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A path that does not exist yet, ends in `name`, and lies in a private directory of its own. */
const char *scratch_path(const char *name);

/* A file of the build or source tree, from its top. */
const char *built_path(const char *relative);
const char *source_path(const char *relative);

/* The contents, followed by a NUL. `size` may be NULL. */
char *read_file(const char *path, size_t *size);
void write_file(const char *path, const void *bytes, size_t size);

/* Fails unless the file has mode 0600. */
void expect_private(const char *path);

#endif
