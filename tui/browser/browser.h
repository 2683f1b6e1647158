/*
 * The browser's state, and what its parts ask of each other.
 *
 * There is one thread. Long work reports progress to browser_progress, which keeps the screen and
 * the keyboard alive. From there, in the middle of an analysis, the reader can use the views that
 * only read objects and roots. The analysis gives way to a key that needs more, and begins its
 * stage again when the reader pauses.
 */
#ifndef BROWSER_BROWSER_H
#define BROWSER_BROWSER_H

#include "model/arrange.h"
#include "model/prompt.h"
#include "model/view.h"
#include "screen/hits.h"

struct view_stack {
    VECTOR(struct view *) list;
};

enum interruption {
    INTERRUPTION_NONE,
    INTERRUPTION_GAVE_WAY, /* to a key */
    INTERRUPTION_CANCELLED,
};

/* What the reader may do with the heap on the screen in the middle of some work. */
enum loan {
    LOAN_NONE,
    LOAN_LIGHT, /* use light views */
    LOAN_WHOLE, /* and move in any other: the work is on another heap */
};

struct work {
    bool in_background; /* nobody asked for it, so it gives way */
    enum loan loan;
    bool is_suspended;   /* a key is being served from inside it */
    bool was_in_the_way; /* of that key */
    enum interruption interruption;
    int64_t start;
    int64_t next_look; /* at the screen and keyboard */

    const char *activity; /* NULL unless progress is being shown */
    double fraction;      /* negative if unknown */
};

enum {
    TYPEAHEAD_SIZE = 1024
};

struct live {
    int process; /* a descriptor that becomes readable when it exits, or -1 */
    bool has_exited;
    bool is_automatic;
    int64_t interval;
    int64_t next_capture;
};

/* Times are in milliseconds. */
struct browser {
    struct heap_options options;
    struct session session; /* whose heaps the browser owns */
    struct view_stack views;
    struct live live;
    struct work work;

    struct input typeahead[TYPEAHEAD_SIZE];
    size_t typeahead_count;
    struct prompt prompt;
    char last_search[QUERY_SIZE];
    char last_command[QUERY_SIZE];

    char message[sizeof((struct heap_error *)0)->message];
    enum ink message_ink;
    struct hits hits;
    bool hides_pane;
    bool is_done;
};

/* browser.c */

/* Runs until the reader quits, on an open terminal. `earlier` may be NULL. */
bool browser_run(struct target target, const struct target *earlier, struct heap_options options,
                 int64_t interval, struct heap_error *error);

/* stack.c */

/* NULL until the heap is open. */
struct view *browser_view(const struct browser *browser);
bool browser_open(struct browser *browser, const struct place *place, struct heap_error *error);
/* Opens it in place of the current view. */
bool browser_replace(struct browser *browser, const struct place *place, struct heap_error *error);
void view_stack_truncate(struct view_stack *views, size_t depth);

/* Opens `view` again for a later session, with its filter, sort and cursor. NULL on failure. */
struct view *browser_reopen(struct browser *browser, struct view *view, const struct place *place,
                            const struct session *session, struct heap_error *error);

/* work.c */

heap_progress browser_progress;
struct progress browser_reporter(struct browser *browser);
void browser_begin_work(struct browser *browser, bool in_background);

/* A key typed ahead, or else one from the terminal. */
struct input browser_next_input(struct browser *browser, int milliseconds);

/* Runs one stage of the analysis, and shows it in the overview. */
bool browser_analyse(struct browser *browser, struct heap_error *error);

/* actions.c */

void browser_handle(struct browser *browser, struct input input);
bool browser_act(struct browser *browser, enum action action, struct heap_error *error);
void browser_move(struct browser *browser, enum action action);

/* Whether the overview is shown, and has yet to learn which row to select. */
bool browser_lacks_selection(const struct browser *browser);

/* Shows a message until the next key. */
void browser_say(struct browser *browser, enum ink ink, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void browser_complain(struct browser *browser, const struct heap_error *error);

/* object_actions.c */

bool browser_act_on_object(struct browser *browser, enum action action, struct heap_error *error);

/* prompts.c */

/* Searching, filtering, sorting, going to and writing. */
bool browser_act_on_rows(struct browser *browser, enum action action, struct heap_error *error);
bool browser_type(struct browser *browser, int key, struct heap_error *error);

/* go.c */

/* Does what was typed after `:`. */
bool browser_go(struct browser *browser, const char *line, struct heap_error *error);

/* files.c: each takes a name as it was typed. */

bool browser_write_view(struct browser *browser, const char *typed, struct heap_error *error);
bool browser_save_capture(struct browser *browser, const char *typed, struct heap_error *error);
bool browser_compare_with(struct browser *browser, const char *typed, struct heap_error *error);

/* live.c */

/* Opens a file, or captures a process without letting Ctrl-Z leave it stopped. */
struct heap *browser_open_heap(struct browser *browser, struct target target,
                               struct heap_error *error);
void browser_watch_process(struct browser *browser);
void browser_notice_exit(struct browser *browser);
bool browser_capture(struct browser *browser, struct heap_error *error);
bool browser_toggle_automatic(struct browser *browser, struct heap_error *error);

/* frame.c */

void browser_draw(struct browser *browser);

/* Only the line that shows progress, which needs nothing of the heap. */
void browser_draw_status(struct browser *browser);

#endif
