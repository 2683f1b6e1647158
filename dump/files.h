/* Files of this machine, whose names may come from an untrusted dump. */
#ifndef DUMP_FILES_H
#define DUMP_FILES_H

#include <dump/dump.h>

#include <limits.h>

/* Opens for reading, unless it is a device, a pipe or a directory. -1 on failure. */
int dump_open_regular(const char *path, struct heap_error *error);

/* False if the result is too long to be a path. */
bool dump_format_path(char path[PATH_MAX], const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Writes the directory of `path`, which is "." if it names none. */
void dump_directory_of(const char *path, char directory[PATH_MAX]);

/* Each moves all `size` bytes, or fails with errno set. */
bool dump_read_fully(int descriptor, void *out, uint64_t size, uint64_t offset);
bool dump_write_fully(int descriptor, const void *bytes, uint64_t size, uint64_t offset);

/* The limit of `ulimit -f`. Writing past it would kill this process. */
uint64_t dump_file_size_limit(void);

/* Fills in `error` with what was being done and errno's text, and returns false. */
bool dump_fail_system(struct heap_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
