#include "heap/threads.h"
#include "snapshot/draft.h"
#include "snapshot/writer.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Not fork(), whose handlers take locks. With no exit signal, the program's wait() misses it. */
static pid_t fork_quietly(void) {
    long child = syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child < 0 && errno == EINVAL) {
        child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0); /* the only form that emulators have */
    }
    return (pid_t)child;
}

pid_t hrt_snapshot_fork(const struct hrt_snapshot_request *request) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t child = fork_quietly();
    if (child == 0) {
#ifdef SYS_close_range
        /* Connections that the program closes meanwhile must not be held open. */
        syscall(SYS_close_range, 0, ~0U, 0);
#endif
        syscall(SYS_exit_group, hrt_snapshot_write(request));
    }
    int cause = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return child;
}

int hrt_snapshot_wait(pid_t writer) {
    int status;
    while (waitpid(writer, &status, __WALL) < 0) {
        if (errno != EINTR) {
            return errno;
        }
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : ECANCELED;
}

bool hrt_snapshot_start(const char *path, struct hrt_snapshot_writer *writer,
                        struct heap_error *error) {
    ucontext_t context;
    memset(&context, 0, sizeof context);
    getcontext(&context);
    struct hrt_snapshot_request request = {path, getpid(), gettid(), &context, NULL};
    hrt_lock();
    hrt_world_stop(true);
    writer->process = hrt_snapshot_fork(&request);
    int cause = errno;
    hrt_world_resume();
    hrt_unlock();
    return writer->process >= 0 ||
           heap_fail(error, HEAP_ERROR_SYSTEM, "cannot fork to write a snapshot: %s",
                     strerror(cause));
}

static bool await_writer(struct hrt_snapshot_writer writer, const char *what,
                         struct heap_error *error) {
    struct hrt_mutator *running = hrt_running_mutator();
    if (running) {
        hrt_step_aside(running);
    }
    int cause = hrt_snapshot_wait(writer.process);
    if (running) {
        hrt_step_back(running);
    }
    return cause == 0 || heap_fail(error, HEAP_ERROR_SYSTEM, "cannot write %s: %s", what,
                                   hrt_draft_strerror(cause));
}

bool hrt_snapshot_finish(struct hrt_snapshot_writer writer, struct heap_error *error) {
    return await_writer(writer, "the snapshot", error);
}

bool hrt_snapshot(const char *path, struct heap_error *error) {
    struct hrt_snapshot_writer writer;
    return hrt_snapshot_start(path, &writer, error) && await_writer(writer, path, error);
}
