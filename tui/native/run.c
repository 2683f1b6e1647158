/* `heapscope run`: starts a program, checks its heap at the end, and keeps it if that fails. */
#include "check/pages.h"
#include "cli/invocation.h"
#include "page/format.h"
#include "page/print.h"
#include "page/value.h"
#include "pages.h"

#include <heap/native.h>

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

struct session {
    const char *program;
    bool every_collection;
    struct heap_run *run;
    struct heap *heap;   /* the last that was checked */
    struct heap *before; /* the one before it, if only a collection came between them */
    enum heap_moment moment;
    enum heap_verdict verdict;
    uint64_t checks;
    uint64_t inconclusive_checks;
    bool has_ended;
    struct heap_error unopened; /* why there is no heap */
    char output[PATH_MAX];
    bool was_saved_unopened;
};

static volatile sig_atomic_t program_pid;

/* The terminal signals the program itself, along with us. */
static void pass_on(int signal, siginfo_t *info, void *context) {
    (void)context;
    if (info->si_code != SI_KERNEL && info->si_pid != program_pid) {
        kill(program_pid, signal);
    }
}

/* A CI job that times out signals us alone, and should still get its report. 0 ends that. */
static void pass_signals_to(pid_t pid) {
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    struct sigaction action = {.sa_handler = SIG_DFL};
    if (pid != 0) {
        program_pid = pid;
        action = (struct sigaction){.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    }
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        sigaction(signals[i], &action, NULL);
    }
}

/* With --json the program's output goes to standard error, so that ours is one document. */
static bool start(struct session *session, const struct invocation *invocation,
                  struct heap_error *error) {
    const char *path = invocation_value(invocation, "output");
    if (path && strcmp(path, "/dev/null") != 0 &&
        !capture_check_output(path, invocation->operands.items, error)) {
        return false;
    }
    AUTO_CLOSE int output =
        invocation_value(invocation, "json") ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
    if (output >= 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
    }
    session->run = heap_run_start(invocation->operands.items, session->every_collection, error);
    if (output >= 0) {
        dup2(output, STDOUT_FILENO);
    }
    if (!session->run) {
        return false;
    }
    if (path) {
        (void)snprintf(session->output, sizeof session->output, "%s", path);
    } else {
        (void)snprintf(session->output, sizeof session->output, "heapscope-%d.core",
                       heap_run_pid(session->run));
    }
    return true;
}

/* A crash, or a heap too damaged to open, is still worth a capture that gdb can read. */
static void save_unopened(struct session *session) {
    struct heap_error ignored;
    session->was_saved_unopened = (WIFSIGNALED(heap_run_status(session->run)) ||
                                   session->unopened.code == HEAP_ERROR_FORMAT) &&
                                  heap_run_save(session->run, session->output, &ignored);
}

static bool check_now(struct session *session, enum heap_moment moment, struct heap_error *error) {
    struct heap *heap = heap_run_open(session->run, NULL, &session->unopened);
    if (!heap) {
        *error = session->unopened;
        bool was_shut_down = session->heap && session->moment == HEAP_AT_SHUTDOWN;
        if (moment == HEAP_AT_EXIT && !session->heap) {
            save_unopened(session);
        }
        return moment == HEAP_AT_EXIT && (was_shut_down || !session->heap);
    }
    heap_close(session->before);
    session->before = session->heap;
    session->heap = heap;
    if (moment != HEAP_AFTER_COLLECTION) {
        heap_close(TAKE(session->before));
    }
    const struct heap_check *check = heap_check(heap, error);
    if (!check) {
        return false;
    }
    session->moment = moment;
    session->verdict = check->verdict;
    session->checks++;
    session->inconclusive_checks += check->verdict == HEAP_INCONCLUSIVE;
    return true;
}

/* To the program's end, or to the first collection around which its heap is corrupt. */
static bool follow(struct session *session, struct heap_error *error) {
    enum heap_moment moment;
    while (heap_run_advance(session->run, &moment, error)) {
        if (moment == HEAP_ENDED) {
            session->has_ended = true;
            return true;
        }
        if (session->verdict != HEAP_CORRUPT && !check_now(session, moment, error)) {
            return false;
        }
        if (session->verdict == HEAP_CORRUPT && moment < HEAP_AT_SHUTDOWN) {
            return true;
        }
    }
    return false;
}

static const char *const moment_names[] = {
    [HEAP_BEFORE_COLLECTION] = "before a collection",
    [HEAP_AFTER_COLLECTION] = "after a collection",
    [HEAP_AT_SHUTDOWN] = "at shutdown",
    [HEAP_AT_EXIT] = "at exit",
};

static void add_ending(struct page *page, const struct session *session) {
    int status = heap_run_status(session->run);
    bool exited = session->has_ended && WIFEXITED(status);
    bool was_killed = session->has_ended && WIFSIGNALED(status);
    if (exited) {
        page_add_line(page, status == 0 ? TONE_PLAIN : TONE_BAD, NO_LINK,
                      "%s exited with status %d.", session->program, WEXITSTATUS(status));
    } else if (was_killed) {
        page_add_line(page, TONE_BAD, NO_LINK, "%s was killed by signal %d (%s).", session->program,
                      WTERMSIG(status), strsignal(WTERMSIG(status)));
    } else {
        page_add_line(page, TONE_BAD, NO_LINK,
                      "%s was stopped at its first bad heap; collections begun: %s.",
                      session->program, format_count(heap_info(session->heap).collections).text);
    }
    if (!exited || status != 0) {
        page->status = STATUS_CORRUPT;
    }
    /* clang-format off */
    page_add_facts(page, json_pack("{sososososo}",
        "program", value_text(session->program),
        "exit_status", exited ? json_integer(WEXITSTATUS(status)) : json_null(),
        "signal", was_killed ? json_integer(WTERMSIG(status)) : json_null(),
        "when", value_text(session->heap ? moment_names[session->moment] : NULL),
        "checks", value_count(session->checks)));
    /* clang-format on */
}

static void add_checks(struct page *page, const struct session *session) {
    page_add_line(page, TONE_PLAIN, NO_LINK, "This is its heap %s.", moment_names[session->moment]);
    if (session->every_collection && strcmp(heap_info(session->heap).runtime, "hrt") != 0) {
        page_add_line(page, TONE_WARNING, NO_LINK,
                      "No collection was checked: --every-gc works only with libhrt.");
    } else if (session->checks > 1) {
        page_add_line(page, TONE_PLAIN, NO_LINK, "It was checked %s times, %s inconclusively.",
                      format_count(session->checks).text,
                      format_count(session->inconclusive_checks).text);
    }
    if (session->inconclusive_checks > 0 && page->status == STATUS_OK) {
        page->status = STATUS_INCONCLUSIVE;
    }
}

struct shell_word {
    char text[2 * PATH_MAX + sizeof "./"];
};

/* So that a command that we suggest can be pasted. */
static struct shell_word quote_for_shell(const char *path) {
    struct shell_word word;
    char *end = stpcpy(word.text, path[0] == '-' ? "./" : "");
    for (; *path; path++) {
        if (strchr(" !\"#$&'()*;<>?[\\]^`{|}~", *path)) {
            *end++ = '\\';
        }
        *end++ = *path;
    }
    *end = '\0';
    return word;
}

/* A capture that cannot be written must not hide the report. */
static void keep(struct page *page, struct heap *heap, const char *key, const char *path,
                 const char *description) {
    struct heap_error error;
    if (heap_save(heap, path, &error)) {
        page_add_line(page, TONE_STRONG, NO_LINK, "To open %s: heapscope %s", description,
                      quote_for_shell(path).text);
        page_add_facts(page, json_pack("{so}", key, value_text(path)));
    } else {
        page_add_line(page, TONE_WARNING, NO_LINK, "No capture was kept: %s.", error.message);
    }
}

static void keep_captures(struct page *page, const struct session *session) {
    const char *path = session->output;
    keep(page, session->heap, "capture", path, "the capture");
    char before_path[PATH_MAX];
    if (session->before &&
        snprintf(before_path, sizeof before_path, "%s.before", path) < PATH_MAX) {
        keep(page, session->before, "capture_before", before_path, "it before the collection");
    }
}

static bool report_unopened(struct page *page, const struct session *session,
                            struct heap_error *error) {
    if (heap_run_status(session->run) == 0 && !session->was_saved_unopened) {
        return heap_fail(error, session->unopened.code,
                         "%s succeeded, but nothing was checked (child processes never are): %s",
                         session->program, session->unopened.message);
    }
    add_ending(page, session);
    page->status = STATUS_CORRUPT;
    page_add_line(page, TONE_WARNING, NO_LINK, "Nothing was checked: %s.",
                  session->unopened.message);
    if (session->was_saved_unopened) {
        page_add_line(page, TONE_STRONG, NO_LINK, "A capture for gdb is in %s", session->output);
        page_add_facts(page, json_pack("{so}", "capture", value_text(session->output)));
    }
    return true;
}

static bool build_report(struct page *page, const struct session *session,
                         struct heap_error *error) {
    if (!session->heap) {
        return report_unopened(page, session, error);
    }
    if (!page_check(page, session->heap, error)) {
        return false;
    }
    bool has_crashed = heap_info(session->heap).signal != 0;
    if ((has_crashed || !session->has_ended) && !page_thread(page, session->heap, 0, error)) {
        return false;
    }
    add_ending(page, session);
    add_checks(page, session);
    if (page->status != STATUS_OK) {
        keep_captures(page, session);
    }
    return true;
}

static enum status run_program(const struct invocation *invocation) {
    struct session session = {
        .program = invocation->operands.items[0],
        .every_collection = invocation_value(invocation, "every-gc") != NULL,
        .unopened = {HEAP_ERROR_MISSING, "its memory was gone before it could be read"},
    };
    struct heap_error error;
    if (!start(&session, invocation, &error)) {
        return print_failure(&error);
    }
    pass_signals_to(heap_run_pid(session.run));
    bool is_followed = follow(&session, &error);
    pass_signals_to(0);

    struct page page = {0};
    enum status status = is_followed && build_report(&page, &session, &error)
                             ? invocation_print(invocation, &page)
                             : print_failure(&error);
    page_deinit(&page);
    heap_close(session.heap);
    heap_close(session.before);
    heap_run_close(session.run);
    return status;
}

static const struct command_option options[] = {
    {"every-gc", 0, NULL, "also check before and after each collection (libhrt only)"},
    {"output", 'o', "FILE", "where to keep the capture (default heapscope-PID.core)"},
    {0},
};

const struct command command_run = {
    .name = "run",
    .operands = "-- PROGRAM [ARGUMENT...]",
    .summary = "Run a program, and check its heap when it crashes or exits",
    .details = "It needs no core files and no permission to attach. If the program fails or its "
               "heap is corrupt, the status is 1 and a capture is kept. With --json, the "
               "program's output goes to standard error.",
    .options = options,
    .targets = TARGET_NONE,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .runs_program = true,
    .run = run_program,
};
