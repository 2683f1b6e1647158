/*
 * Stopping another process for as short a time as possible. PTRACE_INTERRUPT sends no signal, so
 * if we die the kernel lets the threads go and no trace remains.
 */
#include "files.h"
#include "process.h"

#include <support/clock.h>

#include <errno.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

enum {
    TRIES = 48,
    FIRST_WAIT_MICROSECONDS = 200,
    LAST_WAIT_MICROSECONDS = 50 * 1000,
    STOP_TIMEOUT_SECONDS = 10,
};

struct freezer {
    struct dump *dump;
    dump_settled_test *is_settled;
    void *context;
    struct heap_error *error;
    id_list stopped;
    bool was_stopped; /* by a signal, before we came */
    bool succeeded;
};

#if defined(__x86_64__)
/*
 * The kernel restarts most calls after a stop, but fails these with EINTR although no signal came.
 * The result ERESTARTNOHAND makes it restart them too, unless a handler does run.
 */
void dump_keep_waiting(pid_t thread) {
    enum {
        ERESTARTNOHAND = 514,
        LONG_MODE_CODE_SEGMENT = 0x33,
        EPOLL_PWAIT2 = 441
    };
    static const unsigned long long calls[] = {
        SYS_epoll_wait, SYS_epoll_pwait,  EPOLL_PWAIT2,       SYS_rt_sigtimedwait, SYS_semop,
        SYS_semtimedop, SYS_io_getevents, SYS_io_uring_enter, SYS_accept,          SYS_accept4,
        SYS_connect,    SYS_recvfrom,     SYS_recvmsg,        SYS_recvmmsg,        SYS_sendto,
        SYS_sendmsg,    SYS_sendmmsg,     SYS_read,           SYS_readv,           SYS_write,
        SYS_writev,
    };
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, thread, 0, &registers) != 0 || (long long)registers.rax != -EINTR ||
        registers.cs != LONG_MODE_CODE_SEGMENT) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (registers.orig_rax == calls[i]) {
            ptrace(PTRACE_POKEUSER, thread, offsetof(struct user_regs_struct, rax),
                   (long)-ERESTARTNOHAND);
        }
    }
}
#else
/* Elsewhere the result has overwritten the call's first argument, so it cannot be made again. */
void dump_keep_waiting(pid_t thread) {
    (void)thread;
}
#endif

enum stop_outcome {
    THREAD_STOPPED,
    THREAD_ENDED,
    THREAD_STUCK,
};

/*
 * WNOWAIT leaves a signal with the kernel, to be delivered even if we die now, and an exit status
 * with the real parent.
 */
static enum stop_outcome await_stop(struct freezer *freezer, pid_t id) {
    uint64_t deadline = clock_nanoseconds() + STOP_TIMEOUT_SECONDS * UINT64_C(1000000000);
    for (unsigned polls = 1; clock_nanoseconds() < deadline; polls++) {
        siginfo_t event = {0};
        if (waitid(P_PID, (id_t)id, &event, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) {
            return THREAD_ENDED;
        }
        if (event.si_pid == 0) {
            /* A main thread that has exited is not reported while the others live. */
            if (polls % 64 == 0 && dump_proc_has_ended(id)) {
                return THREAD_ENDED;
            }
            usleep(10);
        } else if (event.si_code != CLD_TRAPPED && event.si_code != CLD_STOPPED) {
            return THREAD_ENDED;
        } else if (event.si_status >> 8 != PTRACE_EVENT_STOP) {
            /* A signal came first, which cancelled our request. Ask again and deliver it. */
            ptrace(PTRACE_INTERRUPT, id, 0, 0);
            ptrace(PTRACE_CONT, id, 0, (long)event.si_status);
        } else if ((event.si_status & 0xff) == SIGTRAP) {
            dump_keep_waiting(id);
            return THREAD_STOPPED;
        } else {
            freezer->was_stopped = true;
            return THREAD_STOPPED;
        }
    }
    return THREAD_STUCK;
}

/* Leaves in `ids` those that were newly asked to stop. `seen` holds all that ever were. */
static bool interrupt_new_threads(struct freezer *freezer, struct map *seen, id_list *ids) {
    pid_t pid = freezer->dump->info.pid;
    if (!dump_proc_threads(pid, ids)) {
        ids->count = 0;
        return dump_fail_attach(pid, freezer->error);
    }
    size_t listed = ids->count;
    ids->count = 0;
    if (!vector_reserve(&freezer->stopped, listed)) {
        return heap_fail_memory(freezer->error);
    }
    for (size_t i = 0; i < listed; i++) {
        pid_t id = ids->items[i];
        uint64_t *visits = map_insert(seen, (uint64_t)id);
        if (!visits) {
            return heap_fail_memory(freezer->error);
        }
        if ((*visits)++ > 0) {
            continue;
        }
        if (ptrace(PTRACE_SEIZE, id, 0, 0) == 0) {
            ptrace(PTRACE_INTERRUPT, id, 0, 0);
            ids->items[ids->count++] = id;
            continue;
        }
        int reason = errno;
        if (!dump_proc_has_ended(id)) {
            errno = reason;
            return dump_fail_attach(id, freezer->error);
        }
    }
    return true;
}

static bool stop_all(struct freezer *freezer) {
    CLEANUP(map_deinit) struct map seen = {0};
    AUTO_FREE id_list ids = {0};
    bool is_sound = true;
    /* A thread can start another until it stops, so list them until none is new. */
    for (size_t known = SIZE_MAX; is_sound && known != seen.count;) {
        known = seen.count;
        is_sound = interrupt_new_threads(freezer, &seen, &ids);
        for (size_t i = 0; i < ids.count; i++) {
            enum stop_outcome outcome = await_stop(freezer, ids.items[i]);
            if (outcome == THREAD_STOPPED) {
                freezer->stopped.items[freezer->stopped.count++] = ids.items[i];
            } else if (outcome == THREAD_STUCK) {
                return heap_fail(freezer->error, HEAP_ERROR_SYSTEM,
                                 "thread %d did not stop within %d s: it is blocked in the kernel",
                                 ids.items[i], STOP_TIMEOUT_SECONDS);
            }
        }
    }
    return is_sound;
}

static void release_all(struct freezer *freezer) {
    for (size_t i = 0; i < freezer->stopped.count; i++) {
        ptrace(PTRACE_DETACH, freezer->stopped.items[i], 0, 0);
    }
    freezer->stopped.count = 0;
}

static void *freeze(void *argument) {
    struct freezer *freezer = argument;
    struct dump *dump = freezer->dump;
    useconds_t wait = FIRST_WAIT_MICROSECONDS;
    for (int tries = 1;; tries++) {
        uint64_t start = clock_nanoseconds();
        bool is_stopped =
            stop_all(freezer) && dump_process_read_threads(dump, &freezer->stopped, freezer->error);
        bool is_last = !is_stopped || tries == TRIES || freezer->was_stopped ||
                       !freezer->is_settled || freezer->is_settled(dump, freezer->context);
        freezer->succeeded = is_stopped && is_last && dump_copy(dump, freezer->error);
        release_all(freezer);
        dump->info.pause_nanoseconds += clock_nanoseconds() - start;
        if (is_last) {
            return NULL;
        }
        usleep(wait);
        wait = (useconds_t)dump_min(wait + wait / 2, LAST_WAIT_MICROSECONDS);
    }
}

bool dump_freeze(struct dump *dump, dump_settled_test *is_settled, void *context,
                 struct heap_error *error) {
    if (!dump->process || dump->process->memory < 0) {
        return true;
    }
    if (!dump_copy_prepare(dump, error)) {
        return false;
    }
    /* If the user suspended us now, the process would stay stopped as long as we did. */
    sigset_t suspending;
    sigset_t previous;
    sigemptyset(&suspending);
    sigaddset(&suspending, SIGTSTP);
    sigaddset(&suspending, SIGTTIN);
    sigaddset(&suspending, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &suspending, &previous);

    /* The tracer is a thread of its own: its end frees even threads that cannot be detached. */
    struct freezer freezer = {dump, is_settled, context, .error = error};
    pthread_t tracer;
    if (pthread_create(&tracer, NULL, freeze, &freezer) == 0) {
        pthread_join(tracer, NULL);
    } else {
        freeze(&freezer);
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    free(freezer.stopped.items);
    return freezer.succeeded;
}
