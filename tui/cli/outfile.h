/* Files that the user names for us to write. */
#ifndef CLI_OUTFILE_H
#define CLI_OUTFILE_H

#include <decode/error.h>

#include <stdio.h>

/* Fails if a file could not be made at `path`. To be asked before costly work. */
bool outfile_is_possible(const char *path, struct heap_error *error);

/* Fails if the file of -o is `input`. Either may be NULL. */
bool outfile_spares(const char *path, const char *input, struct heap_error *error);

/* It must not close the stream, and need not look for errors on it. */
typedef bool outfile_writer(FILE *stream, void *context, struct heap_error *error);

/* The file has mode 0600, and appears whole or not at all. */
bool outfile_write(const char *path, outfile_writer *write, void *context,
                   struct heap_error *error);

#endif
