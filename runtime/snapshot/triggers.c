#include "snapshot/triggers.h"

#include "heap/memory.h"
#include "heap/threads.h"
#include "snapshot/draft.h"
#include "snapshot/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SIGNAL_STACK_BYTES = 128 * HRT_KIB
};

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

static struct triggers {
    pid_t owner; /* a child that the program forks takes no snapshot at exit */
    char directory[PATH_MAX - HRT_MAX_SNAPSHOT_PATH]; /* with its slash; empty if none is needed */
    const char *pattern;
    struct sigaction previous[NSIG];
    bool is_handled[NSIG];
    bool reported_out_of_memory;
    unsigned count;
    pid_t background_writer;
} triggers;

/* Fills in the pattern. A result that is too long is cut to a length that the writer refuses. */
static void next_path(char path[PATH_MAX + HRT_MAX_DIGITS + 1], const char *reason) {
    unsigned count = __atomic_add_fetch(&triggers.count, 1, __ATOMIC_RELAXED);
    char *end = stpcpy(path, triggers.directory);
    for (const char *pattern = triggers.pattern; *pattern && end - path < PATH_MAX; pattern++) {
        int directive = pattern[0] == '%' ? (unsigned char)pattern[1] : 0;
        if (directive == 'p' || directive == 'n') {
            end = hrt_append_number(end, directive == 'p' ? (unsigned)getpid() : count);
            pattern++;
        } else if (directive == 'r') {
            end = stpcpy(end, reason);
            pattern++;
        } else {
            *end++ = *pattern;
        }
    }
    *end = '\0';
}

static void await_writer(pid_t writer) {
    int failure = writer > 0 ? hrt_snapshot_wait(writer) : 0;
    if (failure != 0 &&
        failure != ECHILD) { /* a forked child inherits the number, not the writer */
        __atomic_add_fetch(&hrt_heap.failed_snapshots, 1, __ATOMIC_RELAXED);
    }
}

/* Waiting for the last writer before leaving a new one behind keeps their number down. */
static void replace_background_writer(pid_t writer) {
    await_writer(__atomic_exchange_n(&triggers.background_writer, writer, __ATOMIC_RELAXED));
}

void hrt_triggers_reap(void) {
    pid_t writer = __atomic_load_n(&triggers.background_writer, __ATOMIC_RELAXED);
    siginfo_t info = {0};
    if (writer > 0 &&
        waitid(P_PID, (id_t)writer, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
        info.si_pid != 0 &&
        __atomic_compare_exchange_n(&triggers.background_writer, &writer, 0, false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        await_writer(writer);
    }
}

/* Returns the writer, or -1. */
static pid_t start(const char *reason, const ucontext_t *context, const siginfo_t *crash) {
    char path[PATH_MAX + HRT_MAX_DIGITS + 1];
    next_path(path, reason);
    struct hrt_snapshot_request request = {path, getpid(), gettid(), context, crash};
    pid_t writer = hrt_snapshot_fork(&request);
    if (writer < 0 && (!crash || hrt_snapshot_write(&request) != 0)) {
        __atomic_add_fetch(&hrt_heap.failed_snapshots, 1, __ATOMIC_RELAXED);
    }
    return writer;
}

static pid_t start_here(const char *reason) {
    ucontext_t context;
    memset(&context, 0, sizeof context);
    getcontext(&context);
    return start(reason, &context, NULL);
}

/* The heap is readable after any instruction, so no thread need reach a safepoint. */
static void on_request(int number, siginfo_t *info, void *context) {
    (void)number;
    (void)info;
    int saved = errno;
    replace_background_writer(start("signal", context, NULL));
    errno = saved;
}

/* A fault recurs on return, and goes to the previous handler. A signal that was sent does not. */
static void on_crash(int number, siginfo_t *info, void *context) {
    await_writer(start("crash", context, info));
    sigaction(number, &triggers.previous[number], NULL);
    if (info->si_code <= 0) {
        raise(number);
    }
}

static bool handle(int number, void (*handler)(int, siginfo_t *, void *)) {
    struct sigaction action = {.sa_sigaction = handler,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    if (number <= 0 || number >= NSIG || triggers.is_handled[number] ||
        sigaction(number, &action, &triggers.previous[number]) != 0) {
        return false;
    }
    triggers.is_handled[number] = true;
    return true;
}

/* Later on there is nobody to tell, so the first path is tried now. */
static bool check_first_path(struct heap_error *error) {
    char path[PATH_MAX + HRT_MAX_DIGITS + 1];
    next_path(path, "start");
    triggers.count = 0;
    int refusal = hrt_draft_check(path);
    if (refusal == 0) {
        strrchr(path, '/')[1] = '\0';
        refusal = faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) == 0 ? 0 : errno;
    }
    return refusal == 0 || heap_fail(error, HEAP_ERROR_SYSTEM, "cannot write snapshots to %s: %s",
                                     path, hrt_draft_strerror(refusal));
}

/* A relative pattern stays in the present directory, wherever the program goes. */
static bool set_pattern(struct heap_error *error) {
    char *given = hrt_heap.options.snapshot_path;
    given[HRT_MAX_SNAPSHOT_PATH - 1] = '\0';
    triggers.pattern = *given ? given : "hrt-%p-%n-%r.core";
    if (*given != '/') {
        if (!getcwd(triggers.directory, sizeof triggers.directory - 1)) {
            return heap_fail(error, HEAP_ERROR_SYSTEM,
                             "cannot write snapshots to the current directory: %s",
                             strerror(errno));
        }
        stpcpy(strchr(triggers.directory, '\0'), "/");
    }
    return check_first_path(error);
}

bool hrt_triggers_install(struct heap_error *error) {
    const struct hrt_options *options = &hrt_heap.options;
    if (!options->snapshot_signal && !options->snapshot_every && !options->snapshot_at_exit &&
        !options->snapshot_on_oom && !options->snapshot_on_crash) {
        return true;
    }
    static bool runs_at_exit;
    runs_at_exit = runs_at_exit || atexit(hrt_triggers_at_exit) == 0;
    if (!(runs_at_exit || heap_fail_memory(error)) || !set_pattern(error)) {
        return false;
    }
    triggers.owner = getpid();
    size_t crash_count = options->snapshot_on_crash ? sizeof crash_signals / sizeof(int) : 0;
    for (size_t index = 0; index < crash_count; index++) {
        handle(crash_signals[index], on_crash);
    }
    return !options->snapshot_signal || handle(options->snapshot_signal, on_request) ||
           heap_fail(error, HEAP_ERROR_ARGUMENT, "signal %d cannot be used to ask for snapshots",
                     options->snapshot_signal);
}

void hrt_triggers_remove(void) {
    for (int number = 1; number < NSIG; number++) {
        if (triggers.is_handled[number]) {
            sigaction(number, &triggers.previous[number], NULL);
        }
    }
    replace_background_writer(0);
    memset(&triggers, 0, sizeof triggers);
}

void *hrt_triggers_add_signal_stack(void) {
    stack_t stack;
    if (!hrt_heap.options.snapshot_on_crash || sigaltstack(NULL, &stack) != 0 ||
        !(stack.ss_flags & SS_DISABLE)) {
        return NULL;
    }
    stack = (stack_t){.ss_sp = malloc(SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES};
    if (stack.ss_sp) {
        sigaltstack(&stack, NULL);
    }
    return stack.ss_sp;
}

void hrt_triggers_remove_signal_stack(void *stack) {
    if (stack) {
        stack_t none = {.ss_flags = SS_DISABLE};
        sigaltstack(&none, NULL);
        free(stack);
    }
}

void hrt_triggers_after_collection(void) {
    hrt_triggers_reap();
    uint64_t interval = hrt_heap.options.snapshot_every;
    if (interval != 0 && hrt_descriptor.epoch.word % interval == 0) {
        replace_background_writer(start_here("collection"));
    }
}

/* Only the first time: a program that limps on would otherwise fill the disk. */
void hrt_triggers_out_of_memory(void) {
    if (!hrt_heap.options.snapshot_on_oom ||
        __atomic_exchange_n(&triggers.reported_out_of_memory, true, __ATOMIC_RELAXED)) {
        return;
    }
    hrt_lock();
    hrt_world_stop(true);
    pid_t writer = start_here("oom");
    hrt_world_resume();
    hrt_unlock();
    await_writer(writer);
}

void hrt_triggers_at_exit(void) {
    if (triggers.owner != getpid()) {
        return;
    }
    /* Waiting for other threads could hang the exit, so they are taken as they are. */
    if (hrt_heap.options.snapshot_at_exit) {
        struct hrt_mutator *running = hrt_running_mutator();
        if (running) {
            hrt_step_aside(running);
        }
        hrt_lock();
        pid_t writer = start_here("exit");
        hrt_unlock();
        await_writer(writer);
        if (running) {
            hrt_step_back(running);
        }
    }
    replace_background_writer(0);
}
