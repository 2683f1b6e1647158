/* The actions that work on a view's rows, most of which ask for a line of text. */
#include "browser.h"

#include <string.h>

enum {
    /* A list this short is filtered again at every key. */
    INSTANT_FILTER_ROWS = 2000
};

static bool ask(struct browser *browser, enum action action, const char *label, const char *hint,
                const char *text) {
    browser->prompt = (struct prompt){.action = action, .label = label, .hint = hint};
    snprintf(browser->prompt.text, sizeof browser->prompt.text, "%s", text);
    return true;
}

static bool search(struct browser *browser, int direction, struct heap_error *error) {
    if (!browser->last_search[0]) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "nothing to look for yet: / starts a search");
    }
    struct view *view = browser_view(browser);
    view->was_moved = true;
    return listing_search(&view->listing, browser->last_search, direction,
                          browser_reporter(browser), error);
}

static bool arrange(struct browser *browser, const struct arrangement *arrangement,
                    struct heap_error *error) {
    struct view *view = browser_view(browser);
    struct listing *listing = &view->listing;
    const struct section *section =
        listing->item_count > 0 ? listing_section(listing, listing->cursor) : NULL;
    if (!listing_arrange(listing, arrangement, browser_reporter(browser), error)) {
        return false;
    }
    if (section && section->row_count > 0 && section_is_tabular(section)) {
        listing->cursor = section->first_item;
    } else {
        listing_select_default(listing);
    }
    view->has_pane_for_cursor = false;
    return true;
}

static bool filter(struct browser *browser, const char *text, struct heap_error *error) {
    struct listing *listing = &browser_view(browser)->listing;
    struct arrangement arrangement = listing->arrangement;
    listing->sought[0] = '\0';
    if (strcmp(arrangement.filter, text) == 0) {
        return true;
    }
    snprintf(arrangement.filter, sizeof arrangement.filter, "%s", text);
    return arrange(browser, &arrangement, error);
}

static bool sort(struct browser *browser, bool inverts, struct heap_error *error) {
    struct listing *listing = &browser_view(browser)->listing;
    struct arrangement arrangement = listing->arrangement;
    arrangement.reversed = inverts && !arrangement.reversed;
    if (!inverts || !arrangement.sort) {
        arrangement.sort = listing_next_sort(listing);
    }
    if (!arrangement.sort && !listing->arrangement.sort) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "select a row of a table to sort it");
    }
    return arrange(browser, &arrangement, error);
}

bool browser_act_on_rows(struct browser *browser, enum action action, struct heap_error *error) {
    switch (action) {
    case ACTION_SEARCH:
        return ask(browser, action, "/", "text to search for in this view", "");
    case ACTION_FILTER:
        return ask(browser, action, "Filter: ", "text that a row must contain",
                   browser_view(browser)->listing.arrangement.filter);
    case ACTION_GO_TO:
        return ask(browser, action, ":", "an address, a root, or a command: find --string TEXT",
                   "");
    case ACTION_WRITE:
        return ask(browser, action, "Write to: ", "a new file, or just Enter for heapscope.txt",
                   "");
    case ACTION_NEXT_MATCH:
    case ACTION_PREVIOUS_MATCH:
        return search(browser, action == ACTION_NEXT_MATCH ? 1 : -1, error);
    case ACTION_SORT:
    case ACTION_REVERSE:
        return sort(browser, action == ACTION_REVERSE, error);
    default:
        return filter(browser, "", error);
    }
}

static bool accept_answer(struct browser *browser, const struct prompt *answer,
                          struct heap_error *error) {
    const char *text = answer->text;
    switch (answer->action) {
    case ACTION_SEARCH:
        if (text[0]) {
            memcpy(browser->last_search, text, QUERY_SIZE);
        }
        return search(browser, 1, error);
    case ACTION_FILTER:
        return filter(browser, text, error);
    case ACTION_WRITE:
        return browser_write_view(browser, text, error);
    default:
        memcpy(browser->last_command, text, QUERY_SIZE);
        return browser_go(browser, text, error);
    }
}

static bool is_short(const struct page *page) {
    size_t rows = 0;
    for (size_t index = 0; index < page->table_count; index++) {
        rows += page->tables[index].row_count;
    }
    return rows <= INSTANT_FILTER_ROWS;
}

bool browser_type(struct browser *browser, int key, struct heap_error *error) {
    struct prompt *prompt = &browser->prompt;
    bool filters = prompt->action == ACTION_FILTER;
    if (key == INPUT_ENTER) {
        struct prompt answer = *prompt;
        prompt->action = ACTION_NONE;
        return accept_answer(browser, &answer, error);
    }
    if (key == INPUT_ESCAPE) {
        prompt->action = ACTION_NONE;
        return !filters || filter(browser, "", error);
    }
    if (key == INPUT_UP && prompt->action == ACTION_SEARCH) {
        memcpy(prompt->text, browser->last_search, QUERY_SIZE);
    } else if (key == INPUT_UP && prompt->action == ACTION_GO_TO) {
        memcpy(prompt->text, browser->last_command, QUERY_SIZE);
    } else if (prompt_edit(prompt, key) && filters &&
               is_short(&browser_view(browser)->listing.page)) {
        return filter(browser, prompt->text, error);
    }
    return true;
}
