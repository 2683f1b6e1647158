/* What most likely leaks, judged from one heap. */
#ifndef HEAP_LEAKS_H
#define HEAP_LEAKS_H

#include <heap/retained.h>

HEAP_API_BEGIN

enum {
    HEAP_MAX_SUSPECTS = 8,
    HEAP_MAX_PARTS = 4,
    HEAP_MAX_HOLDERS = 3,
    HEAP_MAX_DUPLICATES = 10,
};

/* The objects of one type within a suspect. */
struct heap_part {
    const char *type; /* a closure's names its function and line */
    struct heap_amount amount;
};

enum heap_suspect_kind {
    HEAP_SUSPECT_OBJECT, /* one object, in which or directly under which the memory lies */
    HEAP_SUSPECT_CHAIN,  /* `count` like cells, of which `object` is the first */
    HEAP_SUSPECT_TREE,   /* `count` like nodes, of which `object` is the top */
    HEAP_SUSPECT_CROWD,  /* `count` objects of a type with no one holder; `object` is a typical one
                          */
};

struct heap_suspect {
    enum heap_suspect_kind kind;
    heap_id object;
    uint64_t count;
    uint64_t retained_bytes;
    heap_id holders[HEAP_MAX_HOLDERS]; /* in a crowd, some that refer to `object`; perhaps none */
    size_t holder_count;

    /* The rest leaves out the large objects that lie under this one. */
    struct heap_amount accumulated;
    uint64_t external_bytes;                /* among the accumulated */
    struct heap_part parts[HEAP_MAX_PARTS]; /* the largest, with any common closure */
    size_t part_count;
};

struct heap_suspects {
    struct heap_suspect items[HEAP_MAX_SUSPECTS];
    size_t count;
};

/* The points at which memory accumulates, by what has accumulated there. */
bool heap_suspects(struct heap *heap, struct heap_suspects *out, struct heap_error *error);

struct heap_duplicate {
    heap_id object; /* one of the copies */
    uint64_t copies;
    uint64_t wasted_bytes; /* by all but one */
};

struct heap_duplicates {
    struct heap_duplicate items[HEAP_MAX_DUPLICATES]; /* the most wasteful */
    size_t count;
    uint64_t wasted_bytes; /* by all, listed or not */
};

/* Reachable strings with the same contents. It needs the dominator tree. */
bool heap_duplicate_strings(struct heap *heap, struct heap_duplicates *out,
                            struct heap_error *error);

HEAP_API_END

#endif
