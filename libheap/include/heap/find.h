/* Searching a heap. */
#ifndef HEAP_FIND_H
#define HEAP_FIND_H

#include <heap/retained.h>

HEAP_API_BEGIN

/* An object must meet every condition that is set. */
struct heap_query {
    const char *string; /* occurs in its text or raw data */
    const char *type;   /* its type's name, in any case; failing any such type, a part of it */
    uint64_t min_bytes;
    bool has_word;
    uint64_t word; /* is in one of its words, as it stands or as a reference under any tag */
};

/* The reachable ones and then garbage, by address. Release them with heap_objects_deinit. */
bool heap_find(struct heap *heap, const struct heap_query *query, struct heap_objects *out,
               struct heap_error *error);

/* The first word of `object` that a query for `word` matches. False if there is none. */
bool heap_find_slot(struct heap *heap, heap_id object, uint64_t word, heap_addr *slot);

/* A word outside every object. */
struct heap_sighting {
    const char *place; /* "root", "stack" or "register" */
    const char *name;  /* of the root or register; NULL on a stack */
    pid_t thread;      /* 0 if it belongs to none */
    heap_addr address; /* 0 for a register */
    uint64_t raw;
};

struct heap_sightings {
    struct heap_sighting *items;
    size_t count;
};

/* Seeks a word in roots, registers and native stacks. Release with heap_sightings_deinit. */
bool heap_find_outside(struct heap *heap, uint64_t word, struct heap_sightings *out,
                       struct heap_error *error);
void heap_sightings_deinit(struct heap_sightings *sightings);

HEAP_API_END

#endif
