/* Capturing a running process again and again. */
#include "browser.h"

#include "views/views.h"

#include <support/clock.h>

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum {
    /* Automatic refresh slows down rather than stop the target for more than this share. */
    PAUSES_PER_INTERVAL = 20
};

struct heap *browser_open_heap(struct browser *browser, struct target target,
                               struct heap_error *error) {
    sigset_t deferred;
    sigset_t before;
    sigemptyset(&deferred);
    if (!target.path) {
        sigaddset(&deferred, SIGTSTP);
    }
    pthread_sigmask(SIG_BLOCK, &deferred, &before);
    struct heap *heap = target_open(target, &browser->options, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return heap;
}

/* Its number may pass to another process, which must not be stopped in its place. */
void browser_watch_process(struct browser *browser) {
    struct target target = browser->session.target;
    browser->live.process = target.path ? -1 : (int)syscall(SYS_pidfd_open, target.pid, 0);
}

void browser_notice_exit(struct browser *browser) {
    struct target target = browser->session.target;
    struct pollfd process = {.fd = browser->live.process, .events = POLLIN};
    if (!target.path &&
        (poll(&process, 1, 0) > 0 || (kill(target.pid, 0) != 0 && errno == ESRCH))) {
        browser->live.has_exited = true;
        browser->live.is_automatic = false;
    }
}

static bool need_process(struct browser *browser, struct heap_error *error) {
    struct live *live = &browser->live;
    struct target target = browser->session.target;
    if (target.path) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "this is a file; open a process with --pid to capture it again");
    }
    browser_notice_exit(browser);
    return !live->has_exited ||
           heap_fail(error, HEAP_ERROR_MISSING,
                     "process %d has exited; its last capture stays open", (int)target.pid);
}

/* A view whose subject has gone is left out. */
static bool reopen_views(struct browser *browser, const struct session *later,
                         struct view_stack *views, struct heap_error *error) {
    if (!vector_reserve(&views->list, browser->views.list.count)) {
        return heap_fail_memory(error);
    }
    for (size_t depth = 0; depth < browser->views.list.count; depth++) {
        struct view *view = browser->views.list.items[depth];
        struct place place;
        if (!place_carry(&view->place, browser->session.heap, later->heap, &place, error)) {
            return false;
        }
        struct view *reopened =
            place.type ? browser_reopen(browser, view, &place, later, error) : NULL;
        if (reopened) {
            views->list.items[views->list.count++] = reopened;
        } else if (place.type && (depth == 0 || error->code == HEAP_ERROR_CANCELLED)) {
            return false;
        }
    }
    return true;
}

/* The reader sees the new capture only when it has all that the screen showed of the old. */
static bool catch_up(const struct browser *browser, struct session *later,
                     struct heap_error *error) {
    enum stage needed = MAX(browser->session.analysis.next, STAGE_SUMMARY + 1);
    while (later->analysis.next < needed) {
        if (!session_advance(later, error)) {
            return false;
        }
    }
    return true;
}

static void adopt(struct browser *browser, struct session *later, struct view_stack *views) {
    if (views->list.count < browser->views.list.count) {
        browser_say(browser, INK_WARNING, "What you were reading is not in the new capture.");
    }
    struct view_stack spent_views = browser->views;
    struct session spent = {.heap = browser->session.previous};
    browser->views = *views;
    browser->session = *later;
    *views = spent_views;
    *later = spent;
}

static void schedule_capture(struct browser *browser) {
    int64_t pause = (int64_t)heap_info(browser->session.heap).pause_nanoseconds / 1000000;
    browser->live.next_capture =
        clock_milliseconds() + MAX(browser->live.interval, PAUSES_PER_INTERVAL * pause);
}

bool browser_capture(struct browser *browser, struct heap_error *error) {
    if (!need_process(browser, error) ||
        (browser->session.analysis.next == STAGE_SUMMARY && !browser_analyse(browser, error))) {
        return false;
    }
    struct session later = browser->session;
    struct view_stack views = {0};
    later.analysis = (struct analysis){0};
    session_compare_with(&later, browser->session.heap, "the previous capture");
    later.previous_is_analysed = session_knows(&browser->session, STAGE_SUSPECTS);
    browser->work.loan = LOAN_WHOLE;
    later.heap = browser_open_heap(browser, later.target, error);
    bool captured = later.heap && catch_up(browser, &later, error);
    /* The views must hold still while they are carried over, so keys wait their turn. */
    browser->work.loan = LOAN_NONE;
    browser->work.in_background = false;
    later.omits_paths = false;
    captured = captured && reopen_views(browser, &later, &views, error);
    if (captured) {
        adopt(browser, &later, &views);
    } else if (!later.heap) {
        need_process(browser, error);
    }
    view_stack_truncate(&views, 0);
    free(views.list.items);
    heap_close(later.heap);
    schedule_capture(browser);
    return captured;
}

bool browser_toggle_automatic(struct browser *browser, struct heap_error *error) {
    if (!need_process(browser, error)) {
        return false;
    }
    browser->live.is_automatic = !browser->live.is_automatic;
    browser->live.next_capture = clock_milliseconds();
    if (browser->live.is_automatic) {
        browser_say(browser, INK_DIM, "Automatic refresh is on; Space turns it off.");
    } else {
        browser_say(browser, INK_DIM, "Automatic refresh is off.");
    }
    return true;
}
