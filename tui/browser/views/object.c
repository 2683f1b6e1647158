/* One object, word by word. */
#include "views.h"

#include "inspect/inspect.h"

static bool build_object(struct page *page, const struct place *place,
                         const struct session *session, struct heap_error *error) {
    AUTO_PAGE struct page holding = {0};
    if (!page_object(page, session->heap, place->link.object, error) ||
        !page_add_holding(&holding, session, place->link.object, error)) {
        return false;
    }
    /* It joins the sentences that the page opens with. */
    struct table *opening = page->tables;
    if (holding.tables->row_count > 0 &&
        vector_push(&opening->stored, *holding.tables->stored.items)) {
        json_incref(holding.tables->stored.items->values);
        opening->row_count++;
    }
    return true;
}

static void select_word(struct view *view, const struct session *session) {
    (void)session;
    struct link link = view->place.link;
    listing_select_row(&view->listing, link.kind == LINK_HEADER ? "header" : "fields",
                       link.kind == LINK_OBJECT ? 0 : link.index);
}

/* A reference leads to its target, and a word of a string to the string's contents. */
static bool follow_word(struct view *view, const struct row *row, const struct session *session,
                        struct place *to, struct heap_error *error) {
    heap_id id = view->place.link.object;
    struct heap_object object;
    struct heap_field field = {.kind = HEAP_FIELD_RAW};
    if (!heap_describe(session->heap, id, &object, error)) {
        return false;
    }
    if (row->link.kind == LINK_FIELD) {
        heap_field(session->heap, id, row->link.index, &field);
    }
    *to = (struct place){.link = link_to_object(id)};
    if (field.kind == HEAP_FIELD_REF) {
        *to = field.object != HEAP_NO_OBJECT
                  ? place_of_link(link_to_object(field.object), session->heap)
                  : place_in_memory(field.target);
    } else if (object.contents.size > 0) {
        to->type = object.is_text ? &view_text : &view_hex;
    }
    return true;
}

const struct view_type view_object = {
    .build = build_object,
    .select = select_word,
    .follow = follow_word,
    .pane_height = 9,
    .pane_width = WORD_PANE_WIDTH,
    .is_light = true,
    .other_form = &view_text,
    .hints = HINTS(ACTION_FOLLOW, ACTION_BACK, ACTION_PATH, ACTION_REFERRERS, ACTION_DECODE,
                   ACTION_OTHER_FORM, ACTION_WATCH, ACTION_PREVIOUS_OBJECT, ACTION_NEXT_OBJECT),
};
