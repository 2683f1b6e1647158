/* The heap being read, what has been worked out about it, and what came before it. */
#ifndef BROWSER_SESSION_H
#define BROWSER_SESSION_H

#include "cli/invocation.h"
#include "outline.h"

#include <heap/check.h>
#include <heap/leaks.h>

#include <time.h>

/* The analyses behind the overview, in the order in which they run. */
enum stage {
    STAGE_SUMMARY,
    STAGE_CHECK,
    STAGE_SUSPECTS,
    STAGE_OUTLINE,
    STAGE_COUNT,
};

struct analysis {
    enum stage next; /* STAGE_COUNT when all have run */
    bool failed[STAGE_COUNT];
    struct heap_error errors[STAGE_COUNT];

    struct heap_summary summary;
    const struct heap_check *check;
    struct heap_suspects suspects;
    struct outline outline;
};

/* One capture of a live process. */
struct sample {
    uint64_t reachable_bytes;
    uint64_t collections;
    uint64_t pause_nanoseconds;
    time_t time;
};

enum {
    HISTORY_SIZE = 64
};

struct history {
    struct sample samples[HISTORY_SIZE]; /* the latest, oldest first */
    size_t count;
};

/* A plain value, which borrows its heaps. */
struct session {
    struct target target;
    struct heap *heap;     /* NULL while the first is being opened */
    struct heap *previous; /* what a diff compares it with, or NULL */
    bool previous_is_analysed;
    char previous_name[HEAP_NAME_SIZE];
    struct analysis analysis;
    struct history history;
    bool is_paused;   /* the reader cancelled the analysis */
    bool omits_paths; /* from panes until the reader pauses, since they can take a search */
};

/* `name` says what `earlier` is. Returns the heap that it replaces. */
struct heap *session_compare_with(struct session *session, struct heap *earlier, const char *name);

/* Runs the next stage. False only if it was cancelled: any other failure is recorded. */
bool session_advance(struct session *session, struct heap_error *error);
bool session_knows(const struct session *session, enum stage stage);

/* Whether light views can be used in the middle of the next stage. */
bool session_can_lend_heap(const struct session *session);

/* The size of the heap over time, its growth, the collections and the last pause. */
json_t *history_line(const struct history *history, int width);

/* Says how the input is incomplete. False if it is whole. */
bool session_warning(const struct session *session, char *text, size_t size);

#endif
