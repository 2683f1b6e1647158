#include "view.h"

#include "browser/views/views.h"

#include <heap/blocks.h>
#include <heap/regions.h>

#include <stdio.h>
#include <sys/param.h>

struct view *view_open(const struct place *place, const struct session *session,
                       struct heap_error *error) {
    struct view *view = calloc(1, sizeof *view);
    if (!view) {
        heap_fail_memory(error);
        return NULL;
    }
    const struct view_type *type = place->type;
    struct page *page = &view->listing.page;
    view->place = *place;
    view->listing.grid = type->grid;
    bool built = type->build ? type->build(page, &view->place, session, error)
                             : type->page_of_heap(page, session->heap, error);
    if (!built || (page->out_of_memory && !heap_fail_memory(error))) {
        view_close(view);
        return NULL;
    }
    listing_index(&view->listing);
    listing_select_default(&view->listing);
    if (type->select) {
        type->select(view, session);
    }
    view->listing.has_jumped = true;
    const struct row *row = type->if_nothing_to_follow ? view_selected_row(view) : NULL;
    if (type->if_nothing_to_follow && place->link.kind != LINK_NONE &&
        (!row || row->link.kind == LINK_NONE)) {
        view_close(view);
        return view_open(&(struct place){.type = type->if_nothing_to_follow, .link = place->link},
                         session, error);
    }
    return view;
}

void view_close(struct view *view) {
    if (view) {
        listing_deinit(&view->listing);
        listing_deinit(&view->pane);
        free(view);
    }
}

void view_forget(struct view *view) {
    listing_forget_rows(&view->listing);
    listing_deinit(&view->pane);
    view->has_pane_for_cursor = false;
}

const char *view_title(const struct view *view) {
    return view->place.type->title ? view->place.type->title : view->listing.page.title;
}

const struct row *view_selected_row(struct view *view) {
    return listing_row(&view->listing, view->listing.cursor);
}

static bool has_pane_for(const struct view *view, const struct row *row) {
    return row && (row->link.kind != LINK_NONE || view->place.type->pane);
}

static bool build_pane(struct page *page, struct view *view, const struct row *row,
                       const struct session *session, struct heap_error *error) {
    const struct view_type *type = view->place.type;
    return (type->pane ? type->pane : pane_of_link)(page, view, row, session, error);
}

void view_update_pane(struct view *view, const struct session *session) {
    if (view->has_pane_for_cursor && view->pane_item == view->listing.cursor) {
        return;
    }
    listing_deinit(&view->pane);
    const struct row *row = view_selected_row(view);
    view->has_pane_for_cursor = !view->listing.is_frozen;
    view->pane_item = view->listing.cursor;
    if (view->listing.is_frozen) {
        view->listing.missed_a_row |= has_pane_for(view, row);
    } else if (has_pane_for(view, row)) {
        struct heap_error error;
        if (!build_pane(&view->pane.page, view, row, session, &error)) {
            page_add_line(&view->pane.page, TONE_BAD, NO_LINK, "%s", error.message);
        }
        struct link link = row->link;
        listing_index(&view->pane);
        view->pane.has_jumped = link.kind == LINK_REGION && listing_select_link(&view->pane, link);
    }
}

bool view_rehearse_pane(struct view *view, const struct session *session,
                        struct heap_error *error) {
    AUTO_PAGE struct page page = {0};
    const struct row *row = view_selected_row(view);
    return !has_pane_for(view, row) || build_pane(&page, view, row, session, error);
}

heap_addr row_address(const struct row *row, const char *key) {
    const char *text = json_string_value(json_object_get(row->values, key));
    return heap_addr_of(text ? strtoull(text, NULL, 16) : 0);
}

static bool names_an_object(struct link link) {
    return link.kind == LINK_OBJECT || link.kind == LINK_FIELD || link.kind == LINK_HEADER;
}

heap_id link_object(struct link link, struct heap *heap) {
    struct heap_root root;
    struct heap_error ignored;
    if (link.kind == LINK_ROOT && heap_root(heap, link.index, &root, &ignored)) {
        return root.value.kind == HEAP_FIELD_REF ? root.value.object : HEAP_NO_OBJECT;
    }
    return names_an_object(link) ? link.object : HEAP_NO_OBJECT;
}

heap_id view_subject(struct view *view, struct heap *heap) {
    const struct row *row = view_selected_row(view);
    bool rows_are_words = view->place.type == &view_object;
    heap_id object = row && !rows_are_words ? link_object(row->link, heap) : HEAP_NO_OBJECT;
    return object != HEAP_NO_OBJECT ? object : link_object(view->place.link, heap);
}

struct place place_of_link(struct link link, struct heap *heap) {
    struct place place = {.link = link};
    switch (link.kind) {
    case LINK_NONE:
        break;
    case LINK_ROOT:
        place.link = link_to_object(link_object(link, heap));
        place.type = place.link.kind == LINK_NONE ? NULL : &view_object;
        break;
    case LINK_OBJECT:
    case LINK_FIELD:
    case LINK_HEADER:
        place.type = &view_object;
        break;
    case LINK_TYPE:
        place = (struct place){.type = &view_instances};
        snprintf(place.text, sizeof place.text, "%s", link.name);
        break;
    case LINK_BLOCK:
        place.type = &view_block;
        break;
    case LINK_REGION:
        place.type = &view_region;
        break;
    }
    return place;
}

/* Garbage has no path, but it does not move either. */
static bool carry_object(struct heap *earlier, heap_id object, struct heap *later, heap_id *out,
                         struct heap_error *error) {
    if (!heap_trace(earlier, error)) {
        return false;
    }
    if (heap_is_reachable(earlier, object)) {
        return heap_counterpart(earlier, object, later, out, error);
    }
    heap_addr address = heap_object_address(earlier, object);
    *out = heap_object_at(later, address);
    if (*out != HEAP_NO_OBJECT &&
        (heap_object_address(later, *out).raw != address.raw ||
         heap_object_bytes(later, *out) != heap_object_bytes(earlier, object))) {
        *out = HEAP_NO_OBJECT;
    }
    return true;
}

static bool carry_region(struct link *link, struct heap *earlier, struct heap *later,
                         struct heap_error *error) {
    struct heap_regions before;
    struct heap_regions after;
    if (!heap_regions(earlier, &before, error) || !heap_regions(later, &after, error)) {
        return false;
    }
    const struct heap_region *region = &before.regions[link->index];
    *link = NO_LINK;
    for (size_t index = 0; index < after.region_count; index++) {
        if (after.regions[index].thread == region->thread &&
            after.regions[index].serial == region->serial) {
            *link = (struct link){.kind = LINK_REGION, .index = index};
        }
    }
    return true;
}

/* Sets the kind to LINK_NONE if what it was about has gone. */
static bool carry_link(struct link *link, struct heap *earlier, struct heap *later,
                       struct heap_error *error) {
    bool survives = true;
    if (names_an_object(*link)) {
        if (!carry_object(earlier, link->object, later, &link->object, error)) {
            return false;
        }
        struct heap_object object = {0};
        survives = link->object != HEAP_NO_OBJECT;
        if (survives && !heap_describe(later, link->object, &object, error)) {
            return false;
        }
        if (link->kind == LINK_FIELD && link->index >= object.field_count) {
            *link = link_to_object(link->object);
        }
    } else if (link->kind == LINK_BLOCK) {
        struct heap_block block;
        if (!heap_block(earlier, link->index, &block, error)) {
            return false;
        }
        link->index = heap_block_at(later, block.range.start);
        survives = link->index < heap_block_count(later);
    } else if (link->kind == LINK_ROOT) {
        survives = link->index < heap_root_count(later);
    } else if (link->kind == LINK_REGION) {
        return carry_region(link, earlier, later, error);
    }
    link->kind = survives ? link->kind : LINK_NONE;
    return true;
}

bool place_carry(const struct place *place, struct heap *earlier, struct heap *later,
                 struct place *out, struct heap_error *error) {
    *out = *place;
    if (place->type == &view_decoding) {
        /* Its word belongs to the earlier capture, and the link would lead to another. */
        out->link = NO_LINK;
        return true;
    }
    if (!carry_link(&out->link, earlier, later, error)) {
        return false;
    }
    if (out->link.kind == LINK_NONE && place->link.kind != LINK_NONE) {
        out->type = NULL;
    }
    return true;
}

bool view_carry_cursor(struct view *earlier, struct heap *earlier_heap, struct view *later,
                       struct heap *later_heap, struct heap_error *error) {
    const struct row *row = view_selected_row(earlier);
    struct link link = row ? row->link : NO_LINK;
    bool rows_can_move = link.kind == LINK_OBJECT || link.kind == LINK_TYPE;
    if (rows_can_move && !carry_link(&link, earlier_heap, later_heap, error)) {
        return false;
    }
    struct listing *listing = &later->listing;
    later->was_moved = earlier->was_moved;
    listing->cursor = earlier->listing.cursor;
    listing_move(listing, 0);
    if (rows_can_move && link.kind != LINK_NONE) {
        listing_select_link(listing, link);
    }
    size_t above = earlier->listing.cursor - MIN(earlier->listing.top, earlier->listing.cursor);
    listing->top = listing->cursor - MIN(above, listing->cursor);
    return true;
}
