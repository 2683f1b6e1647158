/*
 * What grew. Addresses mean nothing once a collector has moved objects, so objects are matched by
 * their path from a root, their type and their allocation site.
 */
#ifndef HEAP_DIFF_H
#define HEAP_DIFF_H

#include <heap/roots.h>

HEAP_API_BEGIN

struct heap_diff;

/* Objects of one kind whose number or size changed, from the first heap to the last. */
struct heap_change {
    const char *const *path; /* "[*]" is any element, and ".next*" any number of links */
    size_t path_length;
    const char *variable; /* behind the path's root, if that adds to its name; or NULL */
    const char *type;
    const char *site; /* NULL if unknown */
    int64_t objects_delta;
    int64_t own_bytes_delta;
    int64_t bytes_delta; /* with what came or went along with them, external buffers included */
    bool is_steady;      /* there are three heaps or more, and it grew from each to the next */
    heap_id example;     /* in the last heap, or HEAP_NO_OBJECT */
};

/* It belongs to the diff, and lasts until the next call on that. */
struct heap_comparison {
    struct heap_amount first; /* reachable, with external buffers */
    struct heap_amount last;
    const struct heap_change *changes; /* steady ones first, then by bytes_delta */
    size_t change_count;
};

/* NULL when out of memory. Release it with heap_diff_destroy, which accepts NULL. */
struct heap_diff *heap_diff_create(struct heap_error *error);
void heap_diff_destroy(struct heap_diff *diff);

/* Add heaps oldest first. The diff keeps nothing of `heap`, and a failure leaves it as it was. */
bool heap_diff_add(struct heap_diff *diff, struct heap *heap, struct heap_error *error);

/* Needs two heaps or more. */
bool heap_diff_compare(struct heap_diff *diff, struct heap_comparison *out,
                       struct heap_error *error);

HEAP_API_END

#endif
