/* Writing a private file so that it appears whole or not at all. */
#ifndef SUPPORT_WHOLE_FILE_H
#define SUPPORT_WHOLE_FILE_H

#include <stdbool.h>

typedef bool whole_file_fill(int file, void *context);

/*
 * Has `fill` write to a new file of mode 0600, which then replaces `path`. Both fail with errno
 * set, and a failure leaves no file. `fill` must not close the descriptor. A symbolic link is
 * followed, and a device or pipe is written to, never replaced.
 */
bool whole_file_write(const char *path, whole_file_fill *fill, void *context);

/* Whether `path` could be written, to be asked before costly work. Fails with errno set. */
bool whole_file_is_possible(const char *path);

/* Whether both lead to one file that exists. Accepts NULL. */
bool whole_file_is_same(const char *first, const char *second);

#endif
