/* Why an object is alive. */
#ifndef HEAP_PATH_H
#define HEAP_PATH_H

#include <heap/roots.h>

HEAP_API_BEGIN

/* In place of a root's index and name, for static data that no root leads to. */
#define HEAP_NO_ROOT UINT64_MAX
#define HEAP_STATIC_DATA "(static data)"

struct heap_path_step {
    /*
     * The root's name, then ".field" or "[index]". A folded chain reads ".next{1000}", or
     * "(.left|.right){20}" if it takes several fields.
     */
    const char *label;
    heap_id object;  /* where the step leads; the last of a folded chain */
    uint64_t field;  /* of the object before, or for the first step the root's index */
    uint64_t length; /* how many links it stands for */
};

/* From a root down. An unreachable object has no steps. */
struct heap_path {
    struct heap_path_step *steps;
    size_t count;
};

/* A shortest path, with long chains folded. Release it with heap_path_deinit. */
bool heap_path_to(struct heap *heap, heap_id object, struct heap_path *out,
                  struct heap_error *error);
void heap_path_deinit(struct heap_path *path);

/* References to pretend are not there: the roots called `root`, or else fields of objects. */
struct heap_ignore {
    const char *root;
    heap_id holder;    /* HEAP_NO_OBJECT for any */
    const char *type;  /* of the holder; NULL for any */
    const char *field; /* a name, or an index in decimal; NULL for any */
};

struct heap_path_query {
    heap_id object;
    size_t limit;
    const struct heap_ignore *ignored;
    size_t ignored_count;
};

struct heap_paths {
    struct heap_path *items;
    size_t count;
};

/* The shortest path from each of the nearest roots. Release them with heap_paths_deinit. */
bool heap_paths_to(struct heap *heap, const struct heap_path_query *query, struct heap_paths *out,
                   struct heap_error *error);
void heap_paths_deinit(struct heap_paths *paths);

struct heap_referrer {
    heap_id holder; /* HEAP_NO_OBJECT for a root */
    uint32_t count; /* of its references to the object, or UINT32_MAX if there are more */
    size_t root;    /* its index, for a root */
};

struct heap_referrers {
    struct heap_referrer *items;
    size_t count;
};

/*
 * The roots and then the objects that refer strongly to `object`. Garbage is listed only if the
 * object is garbage too. Release them with heap_referrers_deinit.
 */
bool heap_referrers(struct heap *heap, heap_id object, struct heap_referrers *out,
                    struct heap_error *error);
void heap_referrers_deinit(struct heap_referrers *referrers);

/* The first field of `holder` that refers to `object`, as a step of a path. */
bool heap_step_between(struct heap *heap, heap_id holder, heap_id object,
                       struct heap_path_step *out, struct heap_error *error);

/* The object of the same type at the same path in `later`, or HEAP_NO_OBJECT. */
bool heap_counterpart(struct heap *heap, heap_id object, struct heap *later, heap_id *out,
                      struct heap_error *error);

HEAP_API_END

#endif
