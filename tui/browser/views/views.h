/* Every kind of view. None of them knows of keys or of the terminal. */
#ifndef BROWSER_VIEWS_H
#define BROWSER_VIEWS_H

#include "browser/model/view.h"

#define HINTS(...) ((const enum action[]){__VA_ARGS__, ACTION_NONE})

enum {
    WORD_PANE_WIDTH = 70 /* for 64 bits side by side */
};

/* Of the whole heap. */
extern const struct view_type view_overview;
extern const struct view_type view_types;
extern const struct view_type view_roots;
extern const struct view_type view_regions;
extern const struct view_type view_map;
extern const struct view_type view_stacks;
extern const struct view_type view_findings;
extern const struct view_type view_leaks;
extern const struct view_type view_diff;
extern const struct view_type view_help;

/* Of what the place's link names. */
extern const struct view_type view_tree; /* NO_LINK for its top */
extern const struct view_type view_object;
extern const struct view_type view_text;
extern const struct view_type view_hex;
extern const struct view_type view_paths;
extern const struct view_type view_referrers;
extern const struct view_type view_region;
extern const struct view_type view_block;

/* Of what the place's text names. */
extern const struct view_type view_instances;
extern const struct view_type view_command;
extern const struct view_type view_memory;
extern const struct view_type view_decoding; /* with the link of the word's row */

struct place place_in_memory(heap_addr address);

bool command_makes_a_view(const struct command *command);

/* The default pane: what the row leads to, and who holds that. */
bool pane_of_link(struct page *page, struct view *view, const struct row *row,
                  const struct session *session, struct heap_error *error);

/* The bit fields of a header word or a field. */
bool pane_of_word(struct page *page, struct link link, const struct session *session,
                  struct heap_error *error);

/* A block's totals and lines. */
bool pane_of_block(struct page *page, size_t index, struct heap *heap, struct heap_error *error);

/* What an object is, who holds it, and its first fields. */
bool pane_add_object(struct page *page, const struct session *session, heap_id id,
                     struct heap_error *error);

/* What it retains and who holds it, in a sentence. Nothing until the analysis has found that. */
bool page_add_holding(struct page *page, const struct session *session, heap_id object,
                      struct heap_error *error);

/* Puts a column of retained sizes first in each table, once the analysis has found them. */
bool page_add_retained(struct page *page, const struct session *session, struct heap_error *error);

/* For views with a table "findings", whose rows are the check's, in its order. */
bool follow_finding(struct view *view, const struct row *row, const struct session *session,
                    struct place *to, struct heap_error *error);
bool pane_of_finding(struct page *page, struct view *view, const struct row *row,
                     const struct session *session, struct heap_error *error);
void paint_verdict(struct painting *line, const struct heap_check *check);

/* The finding about the word at `slot`. NULL if there is none, or the check has not run yet. */
const struct heap_finding *finding_at(const struct session *session, heap_addr slot);
void pane_add_finding_at(struct page *page, const struct session *session, heap_addr slot);

#endif
