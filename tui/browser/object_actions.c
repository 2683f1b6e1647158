/* The actions that concern the selected object or word. */
#include "browser.h"

#include "views/views.h"

#include <inttypes.h>

static const char *selected_text(struct view *view, const char *key) {
    const struct row *row = view_selected_row(view);
    return row ? json_string_value(json_object_get(row->values, key)) : NULL;
}

static bool decode(struct browser *browser, struct heap_error *error) {
    const char *word = selected_text(browser_view(browser), "raw");
    if (!word) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "select a field, header or root to decode, or type :decode WORD");
    }
    struct place place = {.type = &view_decoding};
    snprintf(place.text, sizeof place.text, "%s", word);
    place.link = view_selected_row(browser_view(browser))->link;
    return browser_open(browser, &place, error);
}

static bool show_watchpoint(struct browser *browser, struct heap_error *error) {
    struct view *view = browser_view(browser);
    heap_addr slot = selected_text(view, "raw") ? row_address(view_selected_row(view), "address")
                                                : heap_addr_of(0);
    if (slot.raw == 0) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "select a field, header or root that lies in memory to watch it");
    }
    browser_say(browser, INK_STRONG, "watch -l *(unsigned long *) 0x%" PRIx64, slot.raw);
    return true;
}

static bool shows_an_object(const struct view *view) {
    const struct view_type *type = view->place.type;
    return type == &view_object || type == &view_text || type == &view_hex;
}

static bool change_form(struct browser *browser, struct heap_error *error) {
    struct view *view = browser_view(browser);
    struct place place = view->place;
    place.type = place.type->other_form;
    struct heap_object object;
    if (!place.type) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "this view has only one form");
    }
    if (place.type == &view_text) {
        if (!heap_describe(browser->session.heap, place.link.object, &object, error)) {
            return false;
        }
        place.type = object.contents.size > 0 ? &view_text : &view_hex;
    }
    return browser_replace(browser, &place, error);
}

static bool go_to_neighbour(struct browser *browser, heap_id object, bool follows,
                            struct heap_error *error) {
    heap_id neighbour = follows ? object + 1 : object - 1;
    if (neighbour >= heap_object_count(browser->session.heap)) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "this is the %s object in memory",
                         follows ? "last" : "first");
    }
    struct place place = {.type = &view_object, .link = link_to_object(neighbour)};
    struct view *view = browser_view(browser);
    if (view->place.type == &view_hex) {
        place.type = &view_hex;
    }
    return (shows_an_object(view) ? browser_replace : browser_open)(browser, &place, error);
}

bool browser_act_on_object(struct browser *browser, enum action action, struct heap_error *error) {
    if (action == ACTION_DECODE) {
        return decode(browser, error);
    }
    if (action == ACTION_WATCH) {
        return show_watchpoint(browser, error);
    }
    if (action == ACTION_OTHER_FORM) {
        return change_form(browser, error);
    }
    struct view *view = browser_view(browser);
    heap_id object = view_subject(view, browser->session.heap);
    if (object == HEAP_NO_OBJECT) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "this row is not about an object");
    }
    if (action == ACTION_PREVIOUS_OBJECT || action == ACTION_NEXT_OBJECT) {
        return go_to_neighbour(browser, object, action == ACTION_NEXT_OBJECT, error);
    }
    struct place place = {.link = link_to_object(object)};
    place.type = action == ACTION_PATH        ? &view_paths
                 : action == ACTION_REFERRERS ? &view_referrers
                                              : &view_object;
    bool is_here = place.type == view->place.type && view->place.link.object == object;
    return is_here || browser_open(browser, &place, error);
}
