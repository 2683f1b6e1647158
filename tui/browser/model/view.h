/* A view: a page about some place in the heap, and a pane about its selected row. */
#ifndef BROWSER_VIEW_H
#define BROWSER_VIEW_H

#include "keys.h"
#include "listing.h"
#include "session.h"

struct view;

/* All that is needed to open a view. */
struct place {
    const struct view_type *type;
    struct link link;      /* what it is about */
    char text[QUERY_SIZE]; /* a command line, the name of a type, or a title */
};

/* Whatever is NULL has a default that suits a list of objects. */
struct view_type {
    const char *title; /* in place of the page's own */

    /* One of these two fills in the page. */
    bool (*page_of_heap)(struct page *page, struct heap *heap, struct heap_error *error);
    bool (*build)(struct page *page, const struct place *place, const struct session *session,
                  struct heap_error *error);

    /* Places the cursor in a view that was just opened. */
    void (*select)(struct view *view, const struct session *session);

    /* Where a row leads. It leaves `to->type` NULL for nowhere. */
    bool (*follow)(struct view *view, const struct row *row, const struct session *session,
                   struct place *to, struct heap_error *error);

    bool (*pane)(struct page *page, struct view *view, const struct row *row,
                 const struct session *session, struct heap_error *error);
    int pane_height;    /* the least that it needs below the list; 0 to take only what is spare */
    const char *filler; /* the key of a last table, and all that the pane may push out of sight */
    int pane_width;     /* that it needs beside the list; 0 if the list would make use of it */
    bool is_plain;      /* it has no pane */

    /* It reads only objects and roots, which libheap allows in the middle of an analysis. */
    bool is_light;

    const struct view_type *if_nothing_to_follow; /* opened in its place */
    const struct grid *grid;
    const struct view_type *other_form;
    const enum action *hints; /* for the key bar, ending with ACTION_NONE */
};

struct view {
    struct place place;
    struct listing listing;
    struct listing pane;
    bool has_pane_for_cursor;
    size_t pane_item;
    bool was_moved; /* by the reader */
};

/* NULL on failure. Release it with view_close, which accepts NULL, before its heap. */
struct view *view_open(const struct place *place, const struct session *session,
                       struct heap_error *error);
void view_close(struct view *view);

/* Releases what can be computed again. */
void view_forget(struct view *view);

const char *view_title(const struct view *view);

/* NULL if the view is empty. */
const struct row *view_selected_row(struct view *view);

/* Rebuilds the pane if the cursor has moved. A failure is shown in the pane. */
void view_update_pane(struct view *view, const struct session *session);

/* Builds the pane and discards it, so that the heap has made any long search beforehand. */
bool view_rehearse_pane(struct view *view, const struct session *session, struct heap_error *error);

/* The address under `key`, or 0. */
heap_addr row_address(const struct row *row, const char *key);

/* The object that a link is about, or HEAP_NO_OBJECT. */
heap_id link_object(struct link link, struct heap *heap);

/* The object that the selected row, or failing that the view, is about. */
heap_id view_subject(struct view *view, struct heap *heap);

/* Where a link leads by default. Its type is NULL for nowhere. */
struct place place_of_link(struct link link, struct heap *heap);

/* The same place in a later capture. Its type is NULL if it is no longer there. */
bool place_carry(const struct place *place, struct heap *earlier, struct heap *later,
                 struct place *out, struct heap_error *error);

/* Moves the cursor of `later` to what corresponds to the selected row of `earlier`. */
bool view_carry_cursor(struct view *earlier, struct heap *earlier_heap, struct view *later,
                       struct heap *later_heap, struct heap_error *error);

#endif
