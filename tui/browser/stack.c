/* The views that are open, of which the last is shown. */
#include "browser.h"

#include "views/views.h"

struct view *browser_view(const struct browser *browser) {
    return browser->views.list.count > 0 ? browser->views.list.items[browser->views.list.count - 1]
                                         : NULL;
}

void view_stack_truncate(struct view_stack *views, size_t depth) {
    while (views->list.count > depth) {
        view_close(views->list.items[--views->list.count]);
    }
}

static struct view *open_view(struct browser *browser, const struct place *place,
                              struct heap_error *error) {
    if (browser->work.is_suspended && !place->type->is_light) {
        browser->work.was_in_the_way = true;
        (void)heap_fail(error, HEAP_ERROR_CANCELLED, "cancelled");
        return NULL;
    }
    browser->session.omits_paths = false;
    struct view *view = view_open(place, &browser->session, error);
    browser->session.omits_paths = true;
    return view;
}

bool browser_open(struct browser *browser, const struct place *place, struct heap_error *error) {
    if (!vector_reserve(&browser->views.list, 1)) {
        return heap_fail_memory(error);
    }
    struct view *view = open_view(browser, place, error);
    if (view && browser_view(browser)) {
        view_forget(browser_view(browser));
    }
    return view && vector_push(&browser->views.list, view);
}

bool browser_replace(struct browser *browser, const struct place *place, struct heap_error *error) {
    struct view *view = open_view(browser, place, error);
    if (view) {
        view_close(browser_view(browser));
        browser->views.list.items[browser->views.list.count - 1] = view;
    }
    return view != NULL;
}

struct view *browser_reopen(struct browser *browser, struct view *view, const struct place *place,
                            const struct session *session, struct heap_error *error) {
    struct view *later = view_open(place, session, error);
    if (!later) {
        return NULL;
    }
    /* Until the reader moves, these go on selecting whatever matters most. */
    bool selects_for_itself =
        !view->was_moved && (place->type == &view_overview || place->type == &view_diff);
    const struct arrangement *arrangement = &view->listing.arrangement;
    if (!listing_arrange(&later->listing, arrangement, browser_reporter(browser), error) ||
        (!selects_for_itself &&
         !view_carry_cursor(view, browser->session.heap, later, session->heap, error))) {
        view_close(later);
        return NULL;
    }
    return later;
}
