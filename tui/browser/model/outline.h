/* The top of the dominator tree on one screen: the largest holders, each under its own. */
#ifndef BROWSER_OUTLINE_H
#define BROWSER_OUTLINE_H

#include <heap/retained.h>

enum {
    OUTLINE_SIZE = 24
};

/* An object that retains little but one other, as a `ref` does, shares a branch with it. */
struct branch {
    heap_id outermost;
    uint64_t outermost_bytes;
    heap_id object;
    uint64_t retained_bytes;
    uint64_t cells; /* more than 1 if it heads a chain */

    size_t holder; /* the branch above, or NO_BRANCH */
    unsigned depth;
    bool is_last; /* under its holder */
};

#define NO_BRANCH SIZE_MAX

/* In the order in which it is drawn. */
struct outline {
    struct branch branches[OUTLINE_SIZE];
    size_t count;
};

bool outline_of(struct heap *heap, struct outline *out, struct heap_error *error);

#endif
