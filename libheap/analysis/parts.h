/* What a suspect is made of. */
#ifndef ANALYSIS_PARTS_H
#define ANALYSIS_PARTS_H

#include "dominators.h"
#include "pace.h"

#include <heap/leaks.h>

struct parts {
    struct heap *heap;
    const struct dominators *tree;
    struct pace pace;
    VECTOR(struct heap_part) kinds;
    struct map by_name; /* to 1 + the index of a kind */
    uint64_t external_bytes;
};

struct parts parts_start(struct heap *heap, const struct dominators *tree);
void parts_deinit(struct parts *parts);

/* Adds the objects from one place in the arranged order up to another. */
bool parts_add(struct parts *parts, uint32_t first, uint32_t end, struct heap_error *error);

/* Fills in the suspect's accumulated amount, external bytes and parts. */
void parts_finish(struct parts *parts, struct heap_suspect *suspect);

#endif
