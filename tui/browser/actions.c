/* From a key or a click to what it asks for. */
#include "browser.h"

#include "views/views.h"

#include <stdarg.h>
#include <sys/param.h>

void browser_say(struct browser *browser, enum ink ink, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(browser->message, sizeof browser->message, format, arguments);
    va_end(arguments);
    browser->message_ink = ink;
}

void browser_complain(struct browser *browser, const struct heap_error *error) {
    if (error->code == HEAP_ERROR_CANCELLED) {
        browser_say(browser, INK_WARNING, "Cancelled.");
    } else {
        browser_say(browser, INK_WARNING, "%s", error->message);
    }
}

static void move_screen(struct listing *listing, int direction) {
    size_t distance = MAX(listing->items_shown, 1U);
    listing_move(listing, direction * (ptrdiff_t)distance);
    listing->top =
        direction > 0 ? listing->top + distance : listing->top - MIN(listing->top, distance);
}

void browser_move(struct browser *browser, enum action action) {
    struct view *view = browser_view(browser);
    struct listing *listing = &view->listing;
    view->was_moved |= action != ACTION_NONE;
    browser->session.omits_paths = true;
    switch (action) {
    case ACTION_UP:
    case ACTION_DOWN:
        listing_move_line(listing, action == ACTION_UP ? -1 : 1);
        break;
    case ACTION_SCROLL_UP:
    case ACTION_SCROLL_DOWN:
        for (int step = 0; step < 3; step++) {
            listing_move_line(listing, action == ACTION_SCROLL_UP ? -1 : 1);
        }
        break;
    case ACTION_PAGE_UP:
    case ACTION_PAGE_DOWN:
        move_screen(listing, action == ACTION_PAGE_UP ? -1 : 1);
        break;
    case ACTION_FIRST:
    case ACTION_LAST:
        listing_move(listing, (action == ACTION_FIRST ? -1 : 1) * (ptrdiff_t)listing->item_count);
        break;
    case ACTION_LEFT:
    case ACTION_RIGHT:
        listing_move(listing, action == ACTION_LEFT ? -1 : 1);
        break;
    default:
        break;
    }
}

bool browser_lacks_selection(const struct browser *browser) {
    if (browser->views.list.count != 1 || browser->session.analysis.next > STAGE_SUSPECTS) {
        return false;
    }
    const struct row *row = view_selected_row(browser_view(browser));
    return !row || row->link.kind == LINK_NONE;
}

/* A key that is ahead of the overview's analysis means the row that it is going to select. */
static bool await_selection(struct browser *browser, struct heap_error *error) {
    while (browser_lacks_selection(browser)) {
        browser_view(browser)->was_moved = false;
        if (!browser_analyse(browser, error)) {
            return false;
        }
    }
    return true;
}

static bool follow(struct browser *browser, struct heap_error *error) {
    bool was_paused = browser->session.is_paused;
    if (!await_selection(browser, error)) {
        return false;
    }
    struct view *view = browser_view(browser);
    const struct row *row = view_selected_row(view);
    if (!row || was_paused != browser->session.is_paused) {
        return true;
    }
    const struct view_type *type = view->place.type;
    struct place place = place_of_link(row->link, browser->session.heap);
    if (type->follow && !type->follow(view, row, &browser->session, &place, error)) {
        return false;
    }
    if (!place.type) {
        browser_say(browser, INK_DIM, "This row leads nowhere.");
        return true;
    }
    return browser_open(browser, &place, error);
}

static bool go_back(struct browser *browser) {
    view_stack_truncate(&browser->views, MAX(browser->views.list.count - 1, 1U));
    return true;
}

static bool move_sideways(struct browser *browser, enum action action, struct heap_error *error) {
    struct listing *listing = &browser_view(browser)->listing;
    size_t tile;
    if (listing->grid && listing_selected_in(listing, listing->grid->table_key, &tile)) {
        browser_move(browser, action);
        return true;
    }
    return action == ACTION_LEFT ? go_back(browser) : follow(browser, error);
}

static const struct view_type *const view_for_action[ACTION_COUNT] = {
    [ACTION_TREE] = &view_tree,         [ACTION_TYPES] = &view_types,
    [ACTION_ROOTS] = &view_roots,       [ACTION_REGIONS] = &view_regions,
    [ACTION_BLOCKS] = &view_map,        [ACTION_STACKS] = &view_stacks,
    [ACTION_FINDINGS] = &view_findings, [ACTION_LEAKS] = &view_leaks,
    [ACTION_COMPARE] = &view_diff,      [ACTION_HELP] = &view_help,
};

static bool open_view(struct browser *browser, const struct view_type *type,
                      struct heap_error *error) {
    const struct place *current = &browser_view(browser)->place;
    if (current->type == type && current->link.kind == LINK_NONE) {
        return type != &view_help || go_back(browser);
    }
    if (type == &view_diff && !browser->session.previous && !browser->session.target.path &&
        !browser_capture(browser, error)) {
        return false;
    }
    return browser_open(browser, &(struct place){.type = type}, error);
}

bool browser_act(struct browser *browser, enum action action, struct heap_error *error) {
    if (view_for_action[action]) {
        return open_view(browser, view_for_action[action], error);
    }
    switch (action) {
    case ACTION_LEFT:
    case ACTION_RIGHT:
        return move_sideways(browser, action, error);
    case ACTION_FOLLOW:
        return follow(browser, error);
    case ACTION_BACK:
        return go_back(browser);
    case ACTION_CLOSE:
    case ACTION_QUIT:
        browser->is_done = action == ACTION_QUIT || browser->views.list.count == 1;
        return go_back(browser);
    case ACTION_OVERVIEW:
        view_stack_truncate(&browser->views, 1);
        return true;
    case ACTION_PATH ... ACTION_WATCH:
        return await_selection(browser, error) && browser_act_on_object(browser, action, error);
    case ACTION_SEARCH ... ACTION_GO_TO:
    case ACTION_WRITE:
    case ACTION_CANCEL:
        return browser_act_on_rows(browser, action, error);
    case ACTION_CAPTURE:
        return browser_capture(browser, error);
    case ACTION_AUTO_CAPTURE:
        return browser_toggle_automatic(browser, error);
    case ACTION_PANE:
        browser->hides_pane = !browser->hides_pane;
        return true;
    case ACTION_REDRAW:
        terminal_distrust();
        return true;
    default:
        browser_move(browser, action);
        return true;
    }
}

static bool click(struct browser *browser, struct input input, struct heap_error *error) {
    const struct hit *hit = hits_find(&browser->hits, input.x, input.y);
    struct view *view = browser_view(browser);
    if (!hit) {
        return true;
    }
    if (hit->kind == HIT_ACTION) {
        return browser_act(browser, (enum action)hit->value, error);
    }
    if (hit->kind == HIT_CRUMB) {
        view_stack_truncate(&browser->views, hit->value + 1);
        return true;
    }
    if (view->listing.cursor == hit->value) {
        return follow(browser, error);
    }
    view->listing.cursor = hit->value;
    browser->session.omits_paths = true;
    view->was_moved = true;
    return true;
}

void browser_handle(struct browser *browser, struct input input) {
    if (input.key == INPUT_RESIZE || input.key == INPUT_HANGUP) {
        browser->is_done = input.key == INPUT_HANGUP;
        return;
    }
    struct heap_error error;
    bool succeeded = true;
    browser->message[0] = '\0';
    if (browser->prompt.action != ACTION_NONE) {
        succeeded = browser_type(browser, input.key, &error);
    } else if (input.key == INPUT_CLICK) {
        succeeded = click(browser, input, &error);
    } else if (action_for_key(input.key) != ACTION_NONE) {
        succeeded = browser_act(browser, action_for_key(input.key), &error);
        if (input.key == '0') {
            /* It begins an address, which may be pasted at any time. */
            prompt_edit(&browser->prompt, input.key);
        }
    } else {
        browser_say(browser, INK_DIM, "That key does nothing; ? lists those that do.");
    }
    if (!succeeded) {
        browser_complain(browser, &error);
    }
}
