/*
 * Writing this process as an ELF core. Nothing here allocates, locks or follows a reference in the
 * heap, so it works in a signal handler and on a heap that is corrupt.
 */
#ifndef HRT_INTERNAL_WRITER_H
#define HRT_INTERNAL_WRITER_H

#include <signal.h>
#include <sys/types.h>
#include <ucontext.h>

struct hrt_snapshot_request {
    const char *path;
    pid_t process;
    pid_t thread;              /* that asked for it */
    const ucontext_t *context; /* of that thread */
    const siginfo_t *crash;    /* the signal that is ending the process, or NULL */
};

/* Returns 0, or an errno value and leaves no file. */
int hrt_snapshot_write(const struct hrt_snapshot_request *request);

/* Forks a child that does the same and exits with the result. Returns it, or -1 with errno. */
pid_t hrt_snapshot_fork(const struct hrt_snapshot_request *request);

/* Waits for such a child, and returns its result. */
int hrt_snapshot_wait(pid_t writer);

#endif
