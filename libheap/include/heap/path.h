/* Why an object is alive. */
#ifndef HEAP_PATH_H
#define HEAP_PATH_H

#include <heap/roots.h>

HEAP_API_BEGIN

struct heap_path_step {
    /* The root's name, then ".field" or "[index]". A folded chain reads ".next x 1000". */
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

HEAP_API_END

#endif
