/*
 * Kinds of object that can be recognised from one heap to the next: those with the same type, site
 * and path, where a path forgets indexes and how often it went round a recursive type.
 */
#ifndef ANALYSIS_KINDS_H
#define ANALYSIS_KINDS_H

#include <heap/roots.h>
#include <support/string_pool.h>

#define KIND_NONE UINT32_MAX

enum {
    KIND_MAX_DEPTH = 32,
    KIND_MAX_LOOPS = 4,
};

/* Every name is from the table's pool. */
struct kind {
    uint32_t parent; /* an earlier kind, or KIND_NONE under a root */
    uint32_t depth;
    const char *label;    /* of the field or root that leads to it */
    const char *variable; /* behind the root of its path, or NULL */
    const char *type;
    const char *site;
    const char *loops[KIND_MAX_LOOPS]; /* labels that lead from the kind to itself; then NULL */
};

/* A zeroed one is empty. */
struct kinds {
    VECTOR(struct kind) all;
    struct map by_key; /* to 1 + the index */
    struct string_pool names;
};

void kinds_deinit(struct kinds *kinds);

/* Takes a parent and names from anywhere, and gives their kind. KIND_NONE when out of memory. */
uint32_t kinds_follow(struct kinds *kinds, struct kind wanted);

/* ".next*" or "(.left|.right)*", for a kind that has loops. NULL when out of memory. */
const char *kinds_loop_step(struct kinds *kinds, uint32_t index);

struct kind_amount {
    struct heap_amount amount;
    heap_id example; /* if there is any object */
};

/* By kind, as far as there were kinds when it was taken. */
typedef VECTOR(struct kind_amount) kind_census;

struct heap_amount kinds_total(const kind_census *census);

/* Counts the reachable objects into a zeroed census. Release its items even on failure. */
bool kinds_count(struct kinds *kinds, struct heap *heap, kind_census *census,
                 struct heap_error *error);

#endif
