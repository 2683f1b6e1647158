/*
 * Snapshots: ELF cores of this process, which heapscope and gdb both open. Threads stop only for a
 * fork, and the child writes. The file has mode 0600, and appears whole or not at all. It
 * replaces a regular file, but never a link, a device or a pipe.
 */
#ifndef HRT_SNAPSHOT_H
#define HRT_SNAPSHOT_H

#include <decode/error.h>

HEAP_API_BEGIN

/* Writes a snapshot and waits for it, while other threads go on. A safepoint. */
bool hrt_snapshot(const char *path, struct heap_error *error);

struct hrt_snapshot_writer {
    int process;
};

/* The same in two halves, so that this thread can go on too. Finish each one that was started. */
bool hrt_snapshot_start(const char *path, struct hrt_snapshot_writer *writer,
                        struct heap_error *error);
bool hrt_snapshot_finish(struct hrt_snapshot_writer writer, struct heap_error *error);

HEAP_API_END

#endif
