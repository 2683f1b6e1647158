#include "files.h"
#include "process.h"

#include <dump/child.h>
#include <support/clock.h>

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* A thread in the middle of exec or vfork cannot stop, and may be waiting for one that we hold. */
#define STOP_TIMEOUT_NANOSECONDS UINT64_C(2000000000)

enum thread_status {
    THREAD_RUNNING,
    THREAD_REPORTED, /* stopped or dead, and not yet dealt with */
    THREAD_EXITING,  /* let go from its last stop */
};

struct traced_thread {
    pid_t id;
    enum thread_status status;
    int report; /* from waitpid */
};

struct dump_child {
    pid_t pid;
    char *program;
    struct dump_traps traps;
    int channel; /* tells the child to go on, and brings back errno if exec fails */
    bool has_started;
    bool is_ending;
    bool has_ended;
    int status;
    VECTOR(struct traced_thread) threads;
    pid_t foremost; /* took the last signal or trap, or began the exit */
    siginfo_t signal;
    pid_t signalled;
};

static _Noreturn void become(const char *const *argv, char *const *environment, int channel) {
    char permission;
    if (read(channel, &permission, 1) == 1) {
        execvpe(argv[0], (char *const *)(uintptr_t)argv, environment);
        send(channel, &errno, sizeof errno, MSG_NOSIGNAL);
    }
    _exit(127);
}

static bool spawn(struct dump_child *child, const char *const *argv, char *const *environment,
                  struct heap_error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return dump_fail_system(error, "cannot run %s", argv[0]);
    }
    AUTO_CLOSE int theirs = ends[1];
    child->channel = ends[0];
    child->pid = fork();
    if (child->pid == 0) {
        close(child->channel);
        become(argv, environment, theirs);
    }
    if (child->pid < 0) {
        return dump_fail_system(error, "cannot run %s", argv[0]);
    }
    long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT;
    if (ptrace(PTRACE_SEIZE, child->pid, 0, options) != 0) {
        return dump_fail_attach(child->pid, error);
    }
    return send(child->channel, "", 1, MSG_NOSIGNAL) == 1 ||
           dump_fail_system(error, "cannot run %s", argv[0]);
}

struct dump_child *dump_child_start(const char *const *argv, char *const *environment,
                                    struct dump_traps traps, struct heap_error *error) {
    struct dump_child *child = malloc(sizeof *child);
    if (!child) {
        heap_fail_memory(error);
        return NULL;
    }
    *child = (struct dump_child){.program = strdup(argv[0]), .traps = traps, .channel = -1};
    if (!(child->program ? spawn(child, argv, environment, error) : heap_fail_memory(error))) {
        dump_child_close(child);
        return NULL;
    }
    return child;
}

pid_t dump_child_pid(const struct dump_child *child) {
    return child->pid;
}

static int event_of(int report) {
    return WIFSTOPPED(report) ? report >> 16 : -1;
}

static struct traced_thread *thread_with_id(struct dump_child *child, pid_t id) {
    for (size_t i = 0; i < child->threads.count; i++) {
        if (child->threads.items[i].id == id) {
            return &child->threads.items[i];
        }
    }
    return vector_push(&child->threads, (struct traced_thread){.id = id})
               ? &child->threads.items[child->threads.count - 1]
               : NULL;
}

static pid_t wait_for_any(int *report) {
    return (pid_t)TEMP_FAILURE_RETRY(waitpid(-1, report, __WALL | __WNOTHREAD));
}

static struct traced_thread *next_report(struct dump_child *child, struct heap_error *error) {
    for (size_t i = 0; i < child->threads.count; i++) {
        if (child->threads.items[i].status == THREAD_REPORTED) {
            return &child->threads.items[i];
        }
    }
    int report;
    pid_t id = wait_for_any(&report);
    struct traced_thread *thread = id > 0 ? thread_with_id(child, id) : NULL;
    if (!thread) {
        dump_fail_system(error, "cannot follow %s", child->program);
        return NULL;
    }
    *thread = (struct traced_thread){id, THREAD_REPORTED, report};
    return thread;
}

/* Any stop will do, since each is dealt with afterwards. */
static void hold(struct traced_thread *thread) {
    if (thread->status != THREAD_RUNNING) {
        return;
    }
    ptrace(PTRACE_INTERRUPT, thread->id, 0, 0);
    uint64_t deadline = clock_nanoseconds() + STOP_TIMEOUT_NANOSECONDS;
    pid_t reported;
    while ((reported = waitpid(thread->id, &thread->report, __WALL | WNOHANG)) == 0 &&
           clock_nanoseconds() < deadline) {
        usleep(10);
    }
    thread->status = reported > 0 ? THREAD_REPORTED : THREAD_RUNNING;
}

/* One thread's exit looks just like the process's, except that then no other can stop as usual. */
static bool hold_all_at_exit(struct dump_child *child) {
    for (size_t i = 0; i < child->threads.count; i++) {
        struct traced_thread *thread = &child->threads.items[i];
        hold(thread);
        if (thread->status == THREAD_RUNNING ||
            (thread->status == THREAD_REPORTED && WIFSTOPPED(thread->report) &&
             event_of(thread->report) != PTRACE_EVENT_EXIT)) {
            return false;
        }
    }
    /* A thread that was just created may not have reported yet. */
    AUTO_FREE id_list ids = {0};
    size_t known = child->threads.count;
    dump_proc_threads(child->pid, &ids);
    for (size_t i = 0; i < ids.count; i++) {
        thread_with_id(child, ids.items[i]);
    }
    return known == child->threads.count || hold_all_at_exit(child);
}

/* The usual case, which is told without disturbing the other threads. */
static bool leaves_others_running(const struct dump_child *child, pid_t id) {
    AUTO_FREE text_buffer call = {0};
    if (!dump_proc_read(id, "syscall", &call) || strtol(call.items, NULL, 10) != SYS_exit) {
        return false;
    }
    for (size_t i = 0; i < child->threads.count; i++) {
        if (child->threads.items[i].status == THREAD_RUNNING) {
            return true;
        }
    }
    return false;
}

static bool on_exit_stop(struct dump_child *child, pid_t id, struct dump_child_event *event) {
    unsigned long status;
    if (child->has_started && !child->is_ending && !leaves_others_running(child, id) &&
        ptrace(PTRACE_GETEVENTMSG, id, 0, &status) == 0 && hold_all_at_exit(child)) {
        child->is_ending = true;
        child->status = (int)status;
        bool is_fatal = WIFSIGNALED(status) && (int)WTERMSIG(status) == child->signal.si_signo;
        child->foremost = is_fatal ? child->signalled : id;
        *event = (struct dump_child_event){.state = DUMP_CHILD_ENDING, .status = child->status};
        return true;
    }
    thread_with_id(child, id)->status = THREAD_EXITING;
    ptrace(PTRACE_CONT, id, 0, 0);
    return false;
}

static bool on_signal(struct dump_child *child, struct traced_thread *thread,
                      struct dump_child_event *event) {
    siginfo_t signal = {0};
    ptrace(PTRACE_GETSIGINFO, thread->id, 0, &signal);
    if (signal.si_signo == child->traps.signal && signal.si_code == SI_QUEUE &&
        signal.si_int >= child->traps.first_value && signal.si_int <= child->traps.last_value) {
        /* From here on it passes for a stop of our own making, so the signal is dropped. */
        thread->report = W_STOPCODE(SIGTRAP) | PTRACE_EVENT_STOP << 16;
        child->foremost = thread->id;
        for (size_t i = 0; i < child->threads.count; i++) {
            hold(&child->threads.items[i]);
        }
        *event = (struct dump_child_event){.state = DUMP_CHILD_TRAPPED, .trap = signal.si_int};
        return true;
    }
    /* A crash handler often ends by raising the signal again; the first says more. */
    bool is_repeat = signal.si_signo == child->signal.si_signo && signal.si_code == SI_TKILL &&
                     child->signalled == thread->id;
    if (!is_repeat) {
        child->signal = signal;
        child->signalled = thread->id;
    }
    dump_keep_waiting(thread->id);
    thread->status = THREAD_RUNNING;
    ptrace(PTRACE_CONT, thread->id, 0, (long)WSTOPSIG(thread->report));
    return false;
}

static void forget(struct dump_child *child, struct traced_thread *thread) {
    *thread = child->threads.items[--child->threads.count];
}

/* These return true if there is an event to tell of, and otherwise let the thread go on. */
static bool on_report(struct dump_child *child, struct traced_thread *thread,
                      struct dump_child_event *event) {
    struct traced_thread reported = *thread;
    switch (event_of(reported.report)) {
    case -1:
        forget(child, thread);
        child->has_ended = reported.id == child->pid;
        *event = (struct dump_child_event){.state = DUMP_CHILD_ENDED, .status = reported.report};
        return child->has_ended;
    case 0:
        return on_signal(child, thread, event);
    case PTRACE_EVENT_EXIT:
        return on_exit_stop(child, reported.id, event);
    case PTRACE_EVENT_EXEC:
        child->has_started = true;
        child->threads.count = 1;
        thread = child->threads.items;
        break;
    default:
        break;
    }
    *thread = (struct traced_thread){.id = reported.id};
    if (WSTOPSIG(reported.report) != SIGTRAP) {
        ptrace(PTRACE_LISTEN, reported.id, 0, 0); /* job control: it stays stopped */
    } else if (tgkill(child->pid, reported.id, 0) != 0 && errno == ESRCH) {
        ptrace(PTRACE_DETACH, reported.id, 0, 0); /* clone made a process, not a thread */
        forget(child, thread);
    } else {
        dump_keep_waiting(reported.id);
        ptrace(PTRACE_CONT, reported.id, 0, 0);
    }
    return false;
}

bool dump_child_run(struct dump_child *child, struct dump_child_event *event,
                    struct heap_error *error) {
    if (child->has_ended) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "%s has already ended", child->program);
    }
    struct traced_thread *thread;
    do {
        thread = next_report(child, error);
    } while (thread && !on_report(child, thread, event));
    int cause;
    if (thread && !child->has_started && read(child->channel, &cause, sizeof cause) > 0) {
        errno = cause;
        return dump_fail_system(error, "cannot run %s", child->program);
    }
    return thread != NULL;
}

static bool copy_stopped(struct dump *dump, const struct dump_child *child,
                         struct heap_error *error) {
    AUTO_FREE id_list ids = {0};
    if (!vector_push(&ids, child->foremost)) {
        return heap_fail_memory(error);
    }
    for (size_t i = 0; i < child->threads.count; i++) {
        pid_t id = child->threads.items[i].id;
        if (id != child->foremost && !vector_push(&ids, id)) {
            return heap_fail_memory(error);
        }
    }
    if (child->is_ending && WIFSIGNALED(child->status)) {
        dump->info.signal = WTERMSIG(child->status);
    }
    if (dump->info.signal != 0 && dump->info.signal == child->signal.si_signo) {
        dump_set_signal_details(dump, child->signal.si_code, (uintptr_t)child->signal.si_addr);
    }
    return dump_process_read_threads(dump, &ids, error) && dump_copy_prepare(dump, error) &&
           dump_copy(dump, error);
}

struct dump *dump_child_copy(const struct dump_child *child, struct heap_error *error) {
    struct dump *dump = dump_open_process(child->pid, NULL, error);
    if (dump && !copy_stopped(dump, child, error)) {
        dump_close(dump);
        return NULL;
    }
    return dump;
}

void dump_child_close(struct dump_child *child) {
    if (!child) {
        return;
    }
    if (child->pid > 0 && !child->has_ended) {
        kill(child->pid, SIGKILL);
        for (size_t i = 0; i < child->threads.count; i++) {
            ptrace(PTRACE_CONT, child->threads.items[i].id, 0, 0);
        }
        int report;
        for (pid_t id;
             (id = wait_for_any(&report)) > 0 && (id != child->pid || WIFSTOPPED(report));) {
            ptrace(PTRACE_CONT, id, 0, 0);
        }
    }
    cleanup_close(&child->channel);
    free(child->threads.items);
    free(child->program);
    free(child);
}
