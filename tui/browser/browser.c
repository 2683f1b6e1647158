#include "browser.h"

#include "views/views.h"

#include <support/clock.h>

#include <string.h>
#include <sys/param.h>

enum {
    /* How long the reader must pause before work that gave way starts again. */
    QUIET_MILLISECONDS = 250,
    PATH_MILLISECONDS = 50,
    FOR_EVER = -1,
};

static bool wants_analysis(const struct browser *browser) {
    return browser->session.analysis.next < STAGE_COUNT && !browser->session.is_paused;
}

/* Paths come with the suspects, so until then there are none to add. */
static bool wants_paths(const struct browser *browser) {
    return browser->session.omits_paths && session_knows(&browser->session, STAGE_SUSPECTS);
}

/* When work should next be done unasked; FOR_EVER if there is none. */
static int64_t work_is_due(const struct browser *browser, int64_t last_key) {
    if (wants_paths(browser)) {
        return last_key + PATH_MILLISECONDS;
    }
    if (wants_analysis(browser)) {
        bool can_share = session_can_lend_heap(&browser->session) &&
                         browser_view(browser)->place.type->is_light &&
                         browser->prompt.action != ACTION_FILTER;
        return last_key + (can_share ? 0 : QUIET_MILLISECONDS);
    }
    if (browser->live.is_automatic && browser->prompt.action == ACTION_NONE) {
        return MAX(browser->live.next_capture, last_key + QUIET_MILLISECONDS);
    }
    return FOR_EVER;
}

static void add_paths_to_pane(struct browser *browser) {
    struct view *view = browser_view(browser);
    struct session with_paths = browser->session;
    struct heap_error error;
    with_paths.omits_paths = false;
    browser_begin_work(browser, true);
    bool is_ready = browser->hides_pane || view_rehearse_pane(view, &with_paths, &error);
    browser->session.omits_paths = browser->work.interruption == INTERRUPTION_GAVE_WAY;
    view->has_pane_for_cursor &= !is_ready;
}

static void work_in_background(struct browser *browser) {
    if (wants_paths(browser)) {
        add_paths_to_pane(browser);
        return;
    }
    struct heap_error error;
    bool analyses = wants_analysis(browser);
    browser_begin_work(browser, true);
    if ((analyses ? browser_analyse : browser_capture)(browser, &error) ||
        browser->work.interruption == INTERRUPTION_GAVE_WAY) {
        return;
    }
    browser->live.is_automatic = false;
    browser_complain(browser, &error);
}

static void read_keys(struct browser *browser) {
    int64_t last_key = 0;
    while (!browser->is_done) {
        browser_begin_work(browser, false);
        browser_notice_exit(browser);
        browser_draw(browser);
        int64_t due = work_is_due(browser, last_key);
        int wait = due == FOR_EVER ? FOR_EVER : (int)MAX(due - clock_milliseconds(), 0);
        struct input input = browser_next_input(browser, wait);
        if (input.key != INPUT_NONE) {
            browser_begin_work(browser, false);
            browser_handle(browser, input);
            last_key = clock_milliseconds();
        } else if (due != FOR_EVER && clock_milliseconds() >= due) {
            work_in_background(browser);
        }
    }
}

static bool open_targets(struct browser *browser, const struct target *earlier,
                         struct heap_error *error) {
    struct session *session = &browser->session;
    browser_begin_work(browser, false);
    browser_draw(browser);
    browser_watch_process(browser);
    if (earlier) {
        char name[32];
        session_compare_with(session, browser_open_heap(browser, *earlier, error),
                             basename(target_name(*earlier, name)));
    }
    if ((earlier && !session->previous) ||
        !(session->heap = browser_open_heap(browser, session->target, error))) {
        return false;
    }
    if (!browser_open(browser, &(struct place){.type = &view_overview}, error)) {
        return false;
    }
    if (earlier && !browser_act(browser, ACTION_COMPARE, error)) {
        browser_complain(browser, error);
    }
    return true;
}

bool browser_run(struct target target, const struct target *earlier, struct heap_options options,
                 int64_t interval, struct heap_error *error) {
    AUTO_FREE struct browser *browser = calloc(1, sizeof *browser);
    if (!browser) {
        return heap_fail_memory(error);
    }
    browser->options = options;
    browser->options.progress = browser_progress;
    browser->options.progress_context = browser;
    browser->session.target = target;
    browser->live.interval = interval;

    bool opened = open_targets(browser, earlier, error);
    if (opened) {
        read_keys(browser);
    }
    view_stack_truncate(&browser->views, 0);
    free(browser->views.list.items);
    free(browser->hits.list.items);
    heap_close(browser->session.heap);
    heap_close(browser->session.previous);
    cleanup_close(&browser->live.process);
    return opened || error->code == HEAP_ERROR_CANCELLED;
}
