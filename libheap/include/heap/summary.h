/* Where the memory is. */
#ifndef HEAP_SUMMARY_H
#define HEAP_SUMMARY_H

#include <heap/roots.h>

HEAP_API_BEGIN

enum {
    HEAP_MAX_SPACES = 8
};

struct heap_space {
    const char *name;
    struct heap_amount all;
    struct heap_amount reachable;
};

/* Reachable, unreachable, free and external bytes add up to held_bytes. */
struct heap_summary {
    struct heap_space spaces[HEAP_MAX_SPACES];
    size_t space_count;
    struct heap_amount reachable;
    struct heap_amount unreachable;
    uint64_t free_bytes; /* held by the runtime for objects, with none in them */
    uint64_t
        external_bytes; /* outside the heap and owned by objects; a shared buffer counts once */
    uint64_t held_bytes;
};

bool heap_summarize(struct heap *heap, struct heap_summary *out, struct heap_error *error);

/* The same without what is reachable in each space, and immediate after retained sizes or a diff.
 */
bool heap_summarize_totals(struct heap *heap, struct heap_summary *out, struct heap_error *error);

HEAP_API_END

#endif
