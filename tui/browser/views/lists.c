/* The views that show a batch command's page as it is. */
#include "views.h"

#include "inspect/inspect.h"
#include "memory/memory.h"
#include "native/pages.h"
#include "regions/pages.h"

#include <heap/regions.h>

#include <inttypes.h>
#include <stdio.h>

enum {
    PATH_PANE_HEIGHT = 4,
    FRAMES_PANE_HEIGHT = 10,
};

static bool add_lead(struct page *page, const char *lead, const struct place *place,
                     const struct session *session, struct heap_error *error) {
    struct heap_object object;
    if (!heap_describe(session->heap, place->link.object, &object, error)) {
        return false;
    }
    page_add_line(page, TONE_STRONG, NO_LINK, "%s the %s at 0x%" PRIx64, lead, object.type,
                  object.address.raw);
    return true;
}

/* The breadcrumbs name each level as the one above did, and so read as a path. */
static bool build_tree(struct page *page, const struct place *place, const struct session *session,
                       struct heap_error *error) {
    heap_id object = link_object(place->link, session->heap);
    bool built =
        (object == HEAP_NO_OBJECT || add_lead(page, "Kept alive only by", place, session, error)) &&
        page_dominated(page, session->heap, object, error);
    if (place->text[0]) {
        page_set_title(page, "%.*s", HEAP_NAME_SIZE - 1, place->text);
    }
    return built;
}

static bool follow_tree(struct view *view, const struct row *row, const struct session *session,
                        struct place *to, struct heap_error *error) {
    (void)view;
    (void)session;
    (void)error;
    const char *name = json_string_value(json_object_get(row->values, "held_as"));
    if (row->link.kind == LINK_OBJECT) {
        to->type = &view_tree;
        snprintf(to->text, sizeof to->text, "%s", name ? name : "");
    }
    return true;
}

const struct view_type view_tree = {
    .build = build_tree,
    .follow = follow_tree,
    .if_nothing_to_follow = &view_object,
    .pane_height = PATH_PANE_HEIGHT,
    .hints = HINTS(ACTION_FOLLOW, ACTION_BACK, ACTION_INSPECT, ACTION_PATH, ACTION_SORT,
                   ACTION_REFERRERS, ACTION_SEARCH, ACTION_FILTER),
};

static bool page_types(struct page *page, struct heap *heap, struct heap_error *error) {
    return page_groups(page, heap, HEAP_GROUP_TYPE, SIZE_MAX, error);
}

static bool pane_of_type(struct page *page, struct view *view, const struct row *row,
                         const struct session *session, struct heap_error *error) {
    (void)view;
    heap_id largest = heap_object_at(session->heap, row_address(row, "address"));
    page_set_title(page, "its largest instance");
    return largest == HEAP_NO_OBJECT || pane_add_object(page, session, largest, error);
}

const struct view_type view_types = {
    .title = "types",
    .page_of_heap = page_types,
    .pane = pane_of_type,
    .hints = HINTS(ACTION_FOLLOW, ACTION_BACK, ACTION_SEARCH, ACTION_FILTER, ACTION_SORT),
};

static bool build_instances(struct page *page, const struct place *place,
                            const struct session *session, struct heap_error *error) {
    static const struct column columns[] = {
        {"retained_bytes", "retained", FORMAT_BYTES},
        {"share", "share", FORMAT_SHARE},
        {"share_of_largest", "", FORMAT_BAR},
        {"bytes", "size", FORMAT_BYTES},
        {"address", "address", FORMAT_TEXT},
        {"preview", "value", FORMAT_TEXT},
        {0},
    };
    bool built = page_instances(page, session->heap, place->text, error);
    page_set_columns(page, "rows", columns);
    return built;
}

const struct view_type view_instances = {.build = build_instances, .pane_height = PATH_PANE_HEIGHT};

static bool build_paths(struct page *page, const struct place *place, const struct session *session,
                        struct heap_error *error) {
    return add_lead(page, "Who holds", place, session, error) &&
           page_paths(page, session->heap, place->link.object, error) &&
           page_add_retained(page, session, error);
}

static void select_end_of_path(struct view *view, const struct session *session) {
    (void)session;
    listing_select_link(&view->listing, view->place.link);
}

const struct view_type view_paths = {
    .title = "path",
    .build = build_paths,
    .select = select_end_of_path,
    .hints = HINTS(ACTION_FOLLOW, ACTION_BACK, ACTION_REFERRERS, ACTION_SEARCH),
};

static bool build_referrers(struct page *page, const struct place *place,
                            const struct session *session, struct heap_error *error) {
    return add_lead(page, "What refers to", place, session, error) &&
           page_referrers(page, session->heap, place->link.object, error) &&
           page_add_retained(page, session, error);
}

const struct view_type view_referrers = {
    .title = "referrers",
    .build = build_referrers,
    .pane_height = PATH_PANE_HEIGHT,
};

static bool pane_of_region(struct page *page, struct view *view, const struct row *row,
                           const struct session *session, struct heap_error *error) {
    struct heap_regions all;
    if (row->link.kind != LINK_REGION) {
        return pane_of_link(page, view, row, session, error);
    }
    page_set_title(page, "the frames that began them");
    return heap_regions(session->heap, &all, error) &&
           page_thread(page, session->heap, all.regions[row->link.index].thread, error);
}

const struct view_type view_regions = {
    .title = "regions",
    .page_of_heap = page_regions,
    .pane = pane_of_region,
    .pane_height = FRAMES_PANE_HEIGHT,
    .hints = HINTS(ACTION_FOLLOW, ACTION_BACK, ACTION_STACKS, ACTION_SEARCH, ACTION_SORT),
    .pane_width = WORD_PANE_WIDTH,
};

static bool build_region(struct page *page, const struct place *place,
                         const struct session *session, struct heap_error *error) {
    return page_region(page, session->heap, place->link.index, error);
}

const struct view_type view_region = {.build = build_region};

static bool build_diff(struct page *page, const struct place *place, const struct session *session,
                       struct heap_error *error) {
    (void)place;
    if (!session->previous) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "nothing to compare with: open two files, or type :diff EARLIER-FILE");
    }
    page_add_line(page, TONE_STRONG, NO_LINK, "What grew since %s", session->previous_name);
    return page_diff(page, session->previous, session->heap, error);
}

const struct view_type view_diff = {
    .title = "diff",
    .build = build_diff,
    .pane_height = PATH_PANE_HEIGHT,
};

static bool build_roots(struct page *page, const struct place *place, const struct session *session,
                        struct heap_error *error) {
    (void)place;
    return page_roots(page, session->heap, error) && page_add_retained(page, session, error);
}

static void select_root(struct view *view, const struct session *session) {
    (void)session;
    listing_select_row(&view->listing, "roots", view->place.link.index);
}

const struct view_type view_roots = {
    .title = "roots",
    .build = build_roots,
    .select = select_root,
    .is_light = true,
};

const struct view_type view_stacks = {.title = "stacks", .page_of_heap = page_threads};
const struct view_type view_leaks = {.title = "leaks", .page_of_heap = page_leaks};
