/* A heap made to order in this process, with a back end of its own: any graph, in microseconds. */
#ifndef TESTS_MODEL_H
#define TESTS_MODEL_H

#include <heap/heap.h>

/* A cell's first two fields are called next and item; all others have only an index. */
enum model_type {
    MODEL_CELL,
    MODEL_ARRAY,
    MODEL_RECORD,
    MODEL_STRING,
    MODEL_EPHEMERON, /* a key and its data */
};

struct model;

/* Objects get their ids in the order in which they are added. The model lasts until exit. */
struct model *model_create(size_t most_words);
heap_id model_add(struct model *model, enum model_type type, size_t field_count);
heap_id model_add_string(struct model *model, const char *text);
void model_link(struct model *model, heap_id holder, size_t field, heap_id target);

/* Makes static data of all objects so far. */
void model_make_static(struct model *model);

/* Both kinds of root keep `name`. */
void model_add_root(struct model *model, const char *name, heap_id object);
void model_add_stack_root(struct model *model, const char *name, heap_id object);
void model_add_external(struct model *model, heap_id holder, uint64_t buffer, uint64_t bytes);

/* Adds `count` cells, each the `next` of the one before, and returns the first. */
heap_id model_add_list(struct model *model, size_t count);

struct heap *model_open(struct model *model);

/* The labels of a path, joined. Lasts until exit. */
const char *path_text(const struct heap_path *path);

/* Fails the test with the error's message unless the call succeeds. */
#define succeed(function, ...)                                                                     \
    do {                                                                                           \
        struct heap_error failure;                                                                 \
        if (!function(__VA_ARGS__, &failure)) {                                                    \
            fail_with("%s: %s", #function, failure.message);                                       \
        }                                                                                          \
    } while (0)

#endif
