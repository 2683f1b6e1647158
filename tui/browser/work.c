/* Staying responsive during long work. */
#include "browser.h"

#include <support/clock.h>

#include <string.h>

enum {
    /* Work that is over sooner is not worth a progress bar. */
    BAR_MILLISECONDS = 60,
    LOOK_MILLISECONDS = 15,
};

void browser_begin_work(struct browser *browser, bool in_background) {
    browser->work = (struct work){
        .in_background = in_background,
        .start = clock_milliseconds(),
        .next_look = clock_milliseconds() + LOOK_MILLISECONDS,
    };
}

struct progress browser_reporter(struct browser *browser) {
    return (struct progress){browser_progress, browser};
}

struct input browser_next_input(struct browser *browser, int milliseconds) {
    if (browser->typeahead_count == 0) {
        return terminal_read(milliseconds);
    }
    struct input first = browser->typeahead[0];
    browser->typeahead_count--;
    memmove(browser->typeahead, browser->typeahead + 1, browser->typeahead_count * sizeof first);
    return first;
}

/* The heap is in use, so a view that needs more than it can lend draws only the rows it knows. */
static bool draw_meanwhile(struct browser *browser) {
    struct view *view = browser_view(browser);
    view->listing.is_frozen =
        browser->work.loan < (view->place.type->is_light ? LOAN_LIGHT : LOAN_WHOLE);
    view->listing.missed_a_row = false;
    browser_draw(browser);
    view->listing.is_frozen = false;
    view->pane.is_frozen = false;
    return !view->listing.missed_a_row;
}

/* Giving way to these would only mean starting the same work again. */
static bool waits_for_analysis(const struct browser *browser, enum action action) {
    if (action == ACTION_FOLLOW || action == ACTION_RIGHT ||
        (action >= ACTION_PATH && action <= ACTION_WATCH)) {
        return browser_lacks_selection(browser);
    }
    return browser->work.loan == LOAN_LIGHT &&
           (action == ACTION_TREE || action == ACTION_TYPES || action == ACTION_LEAKS);
}

/* Whether the key at most opens a view, which is refused unless that is light. */
static bool is_harmless(const struct browser *browser, struct input input, enum action action) {
    if (browser->prompt.action != ACTION_NONE) {
        return browser->prompt.action != ACTION_FILTER && input.key != INPUT_ENTER;
    }
    switch (action) {
    case ACTION_RIGHT:
    case ACTION_FOLLOW:
    case ACTION_PATH ... ACTION_WATCH:
        return browser_view(browser)->place.type->is_light && !browser_lacks_selection(browser);
    case ACTION_LEFT:
    case ACTION_BACK ... ACTION_LEAKS:
    case ACTION_SEARCH:
    case ACTION_GO_TO:
    case ACTION_PANE:
    case ACTION_REDRAW:
    case ACTION_HELP:
        return true;
    default:
        return input.key != INPUT_CLICK && action == ACTION_NONE;
    }
}

/* Does what the key asks without stopping the work. False if that cannot be done. */
static bool serve(struct browser *browser, struct input input, enum action action) {
    struct work *work = &browser->work;
    if (!work->in_background || browser->typeahead_count > 0) {
        return false;
    }
    if (action_only_moves(action) || input.key == INPUT_RESIZE) {
        browser_move(browser, action);
        return true;
    }
    if (work->loan == LOAN_NONE || !is_harmless(browser, input, action)) {
        return false;
    }
    work->was_in_the_way = false;
    browser_handle(browser, input);
    if (work->was_in_the_way) {
        browser->message[0] = '\0';
    }
    return !work->was_in_the_way;
}

static void take_input(struct browser *browser, struct input input) {
    struct work *work = &browser->work;
    /* A key that follows others may turn out to be text. */
    bool is_command = browser->typeahead_count == 0 && browser->prompt.action == ACTION_NONE;
    enum action action = is_command ? action_for_key(input.key) : ACTION_NONE;
    bool stops_it = action == ACTION_CANCEL || (action == ACTION_CLOSE && !work->in_background) ||
                    (input.key == INPUT_ESCAPE && !work->in_background);
    if (input.key == INPUT_HANGUP || action == ACTION_QUIT || stops_it) {
        browser->is_done = !stops_it;
        browser->typeahead_count = 0;
        work->interruption = INTERRUPTION_CANCELLED;
    } else if (serve(browser, input, action)) {
        work->interruption = browser->is_done          ? INTERRUPTION_CANCELLED
                             : draw_meanwhile(browser) ? INTERRUPTION_NONE
                                                       : INTERRUPTION_GAVE_WAY;
    } else if (input.key == INPUT_RESIZE && !browser_view(browser)) {
        browser_draw(browser);
    } else {
        browser->typeahead[browser->typeahead_count++] = input;
        work->in_background &= !waits_for_analysis(browser, action);
        work->interruption = work->in_background ? INTERRUPTION_GAVE_WAY : INTERRUPTION_NONE;
    }
}

bool browser_progress(void *context, const char *activity, uint64_t done, uint64_t total) {
    struct browser *browser = context;
    struct work *work = &browser->work;
    if (work->interruption == INTERRUPTION_NONE && !work->is_suspended &&
        clock_milliseconds() >= work->next_look) {
        work->is_suspended = true;
        work->activity = clock_milliseconds() >= work->start + BAR_MILLISECONDS ? activity : NULL;
        work->fraction = total > 0 ? (double)done / (double)total : -1;
        browser_draw_status(browser);
        struct input input;
        while (work->interruption == INTERRUPTION_NONE &&
               browser->typeahead_count < TYPEAHEAD_SIZE &&
               (input = terminal_read(0)).key != INPUT_NONE) {
            take_input(browser, input);
        }
        work->is_suspended = false;
        work->activity = NULL;
        work->next_look = clock_milliseconds() + LOOK_MILLISECONDS;
    }
    return work->interruption == INTERRUPTION_NONE;
}

bool browser_analyse(struct browser *browser, struct heap_error *error) {
    struct session *session = &browser->session;
    browser->work.loan = session_can_lend_heap(session) ? LOAN_LIGHT : LOAN_NONE;
    bool advanced = session_advance(session, error);
    if (!advanced && browser->work.interruption == INTERRUPTION_GAVE_WAY) {
        return false;
    }
    session->is_paused = !advanced;

    /* The result is in hand, so showing it should not give way. */
    browser_begin_work(browser, false);
    struct view **overview = &browser->views.list.items[0];
    struct view *updated = browser_reopen(browser, *overview, &(*overview)->place, session, error);
    if (updated) {
        view_close(*overview);
        *overview = updated;
    }
    browser_view(browser)->has_pane_for_cursor = false;
    return advanced && updated;
}
