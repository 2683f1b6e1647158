/*
 * Verification step by step. Writing a snapshot at every step would cost more than the check, so
 * each clean step only forks a child that waits, and writes one if the next step asks.
 */
#include "verify.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Never returns. It keeps no other descriptor, so that those the program closes are closed. */
static void stand_by(const struct heap_verifier *verifier, int socket) {
    dup2(socket, 0);
    if (syscall(SYS_close_range, 1, ~0U, 0) != 0) {
        for (int descriptor = 1; descriptor < FD_SETSIZE; descriptor++) {
            close(descriptor);
        }
    }
    char path[PATH_MAX];
    struct heap_error error;
    bool is_written = read(0, path, sizeof path) > 0 && verifier->snapshot(path, &error);
    syscall(SYS_exit_group, is_written ? 0 : 1);
}

/* With no exit signal, the program's own wait() and SIGCHLD handler never see the child. */
static void start_standby(struct heap_verifier *verifier) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0) {
        return;
    }
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t child = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0) {
        stand_by(verifier, sockets[1]);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(sockets[1]);
    if (child < 0) {
        close(sockets[0]);
        return;
    }
    verifier->standby = child;
    verifier->standby_socket = sockets[0];
}

/* Has the standby write a snapshot to `path`, or just end if that is NULL. True if it wrote one. */
static bool finish_standby(struct heap_verifier *verifier, const char *path) {
    if (verifier->standby == 0) {
        return false;
    }
    if (path) {
        send(verifier->standby_socket, path, strlen(path) + 1, MSG_NOSIGNAL);
    }
    shutdown(verifier->standby_socket, SHUT_RDWR);
    close(verifier->standby_socket);
    int status = -1;
    while (waitpid(verifier->standby, &status, __WALL) < 0 && errno == EINTR) {
    }
    verifier->standby = 0;
    return status == 0;
}

void heap_verifier_deinit(struct heap_verifier *verifier) {
    finish_standby(verifier, NULL);
}

static void leave_snapshots(struct heap_verifier *verifier, char *report) {
    char before[PATH_MAX];
    char after[PATH_MAX];
    snprintf(before, sizeof before, "%s/heap-%d-before.core", verifier->directory, getpid());
    snprintf(after, sizeof after, "%s/heap-%d-after.core", verifier->directory, getpid());
    if (finish_standby(verifier, before)) {
        verify_append(report, "\nThe heap when it was last sound: heapscope '%s'", before);
    }
    struct heap_error error;
    if (verifier->snapshot(after, &error)) {
        verify_append(report, "\nThe heap now: heapscope '%s'", after);
    } else {
        verify_append(report, "\nThere is no snapshot: %s", error.message);
    }
}

bool heap_verifier_step(struct heap_verifier *verifier, struct heap_verification *out,
                        struct heap_error *error) {
    bool has_new_types =
        verifier->type_count == 0 || verifier->type_count != verifier->checked_type_count;
    if (!verify_omitting(has_new_types ? 0 : UINT64_C(1) << RULE_STRUCT_LAYOUT, out, error)) {
        return false;
    }
    verifier->checked_type_count = out->verdict == HEAP_CLEAN ? verifier->type_count : 0;
    if (!verifier->directory) {
        return true;
    }
    if (out->verdict == HEAP_CLEAN) {
        finish_standby(verifier, NULL);
        start_standby(verifier);
    } else {
        leave_snapshots(verifier, out->report);
    }
    return true;
}
