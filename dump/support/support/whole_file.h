/* Writing a private file so that it appears whole or not at all. */
#ifndef SUPPORT_WHOLE_FILE_H
#define SUPPORT_WHOLE_FILE_H

#include <stdbool.h>

/*
 * Has `fill` write to a new file of mode 0600, which then replaces `path`. Both fail with errno
 * set, and a failure leaves no file. `fill` must not close the descriptor.
 */
bool whole_file_write(const char *path, bool (*fill)(int file, void *context), void *context);

#endif
