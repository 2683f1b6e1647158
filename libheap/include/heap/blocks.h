/* The memory that objects are kept in: Immix blocks, large objects, OCaml's pools and chunks. */
#ifndef HEAP_BLOCKS_H
#define HEAP_BLOCKS_H

#include <heap/roots.h>

HEAP_API_BEGIN

enum {
    HEAP_MAX_LINES = 256
};

/* What is known of a line. Only Immix has real lines; other blocks are cut into equal parts. */
enum heap_line_flag {
    HEAP_LINE_MARKED = 1 << 0,    /* as the collector recorded it */
    HEAP_LINE_REACHABLE = 1 << 1, /* as recomputed: part of a reachable object lies on it */
    HEAP_LINE_OCCUPIED = 1 << 2,  /* part of any object does */
    HEAP_LINE_YOUNG = 1 << 3,     /* handed to an allocator since the last collection */
    HEAP_LINE_PINNED = 1 << 4,    /* a pinned object starts on it */
    HEAP_LINE_MISSING = 1 << 5,   /* not in the dump */
    HEAP_LINE_FORWARDED = 1 << 6, /* an object that has moved away started on it */
};

struct heap_block {
    struct heap_range range;
    const char *kind; /* "block", "large", "pool", "chunk" and so on */
    const char *space;
    const char *state;   /* in the runtime's own terms, or NULL */
    uint64_t slot_bytes; /* the size class of a pool, or 0 */

    heap_id first_object; /* its objects are the `all.objects` ids from this one */
    struct heap_amount all;
    struct heap_amount reachable;
    uint64_t free_bytes;
    uint64_t pins;

    /* A hole is a run of free memory: of whole lines under Immix, and otherwise of any size. */
    uint64_t holes;
    uint64_t hole_bytes;
    uint64_t largest_hole_bytes;
    double fragmentation; /* the share of hole_bytes that lies outside the largest hole */

    bool has_line_marks; /* the runtime records them, and they were saved */
    uint64_t line_bytes;
    size_t line_count;
    uint8_t lines[HEAP_MAX_LINES]; /* enum heap_line_flag */
};

/* Blocks are numbered in order of address. */
size_t heap_block_count(const struct heap *heap);

/* The block that contains `address`, or heap_block_count if none does. */
size_t heap_block_at(const struct heap *heap, heap_addr address);

/* Traces the heap first, and fails only if that does. */
bool heap_block(struct heap *heap, size_t index, struct heap_block *out, struct heap_error *error);

HEAP_API_END

#endif
