/* What an OCaml programmer would call things. Types are erased, so many names are guesses. */
#ifndef OCAML_NAMES_H
#define OCAML_NAMES_H

#include "block.h"

enum ocaml_shape {
    OCAML_SHAPE_NONE,
    OCAML_SHAPE_LIST,
    OCAML_SHAPE_ARRAY,
    OCAML_SHAPE_HASHTBL,
    OCAML_SHAPE_BUCKETS,
    OCAML_SHAPE_BINDING,
    OCAML_SHAPE_MAP,
    OCAML_SHAPE_SET,
    OCAML_SHAPE_QUEUE,
    OCAML_SHAPE_QUEUE_CELL,
    OCAML_SHAPE_BUFFER_4,
    OCAML_SHAPE_BUFFER_5,
    OCAML_SHAPE_COUNT,
};

enum {
    OCAML_MAX_RECORD_FIELDS = 32, /* a longer block of tag 0 is taken for an array */
    OCAML_MAX_SHAPE_FIELDS = 5,
};

/* Caches, so that naming a block formats no text. The texts belong to heap->names. */
struct ocaml_names {
    const struct extent *extent; /* where the last reference led */
    uint64_t *members;           /* by position in the index: parts of a Hashtbl or a Queue */
    const char *shapes[OCAML_SHAPE_COUNT];
    const char *tags[256];
    const char *records[OCAML_MAX_RECORD_FIELDS + 1];
    struct map by_key;    /* closures, custom blocks, exceptions, modules and constructors */
    struct map functions; /* by the address of their code */
    struct map frames;    /* by return address */
    struct map wrappers;  /* by code: whether it only passes its arguments on */
    struct map callbacks; /* the names given to Callback.register, by the root's slot */
    struct map globals;   /* the likely names of modules' fields, by slot */
    bool has_callbacks;
};

/* Creates the caches on first use. NULL when out of memory. */
struct ocaml_names *ocaml_names_of(struct heap *heap);
void ocaml_names_free(struct ocaml_names *names);

static inline const char *ocaml_recall(const struct map *cache, uint64_t key) {
    const uint64_t *entry = map_find(cache, key);
    return entry ? (const char *)(uintptr_t)*entry : NULL;
}

/* Returns `text`, or NULL if it is NULL or there is no memory to keep it. */
const char *ocaml_remember(struct map *cache, uint64_t key, const char *text);

/* ocaml_block_from for exact references only, and quicker. The caches must exist. */
static inline bool ocaml_peek(const struct heap *heap, uint64_t value, struct ocaml_block *out) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    const struct extent **extent = &runtime->names->extent;
    if (decode_ocaml_is_int(value)) {
        return false;
    }
    if (index_find(&heap->index, heap_addr_of(value), extent) == INDEX_NOWHERE) {
        return runtime->is_collecting && ocaml_block_from(heap, value, out);
    }
    *out = ocaml_block_of(runtime, index_ref_in(*extent, heap_addr_of(value)));
    return true;
}

/* shapes.c. The caches must exist. */
struct ocaml_shape_names {
    const char *type;
    const char *fields[OCAML_MAX_SHAPE_FIELDS];
};

extern const struct ocaml_shape_names ocaml_shape_names[OCAML_SHAPE_COUNT];

/* For a block of tag 0. */
enum ocaml_shape ocaml_shape_of(struct heap *heap, const struct ocaml_block *block);

/* demangle.c */
void ocaml_unit_name(const struct ocaml_unit *unit, char *name, size_t size);

/* Leaves out the compiler's serial number, which changes from build to build. */
void ocaml_symbol_name(const char *symbol, char *name, size_t size);
void ocaml_numbered_name(const char *symbol, char *name, size_t size);

/* Rewrites a debug record's "Stdlib__List.map" as "Stdlib.List.map". */
void ocaml_tidy_scope(char *scope);

/* functions.c. Those that return text give NULL when out of memory. */

/* "Server.handle (server.ml:12)", for the function that starts at or contains `code`. */
const char *ocaml_function_name(struct heap *heap, heap_addr code);

/* The same, but with the line of the call that returns to `code`, or of the instruction there. */
const char *ocaml_frame_name(struct heap *heap, heap_addr code);

bool ocaml_name_native_frame(struct heap *heap, heap_addr site, struct heap_frame *frame);

struct ocaml_function {
    heap_addr code;
    bool is_partial;
};

/* The function that a closure runs in the end. */
struct ocaml_function ocaml_closure_function(struct heap *heap, const struct ocaml_block *closure);

/* types.c */
bool ocaml_name_types(struct heap *heap, const struct object_ref *objects, size_t count,
                      const char **types);

/* custom.c */
bool ocaml_custom_identifier(const struct ocaml_runtime *runtime, const struct ocaml_block *block,
                             char *identifier, size_t size);
const char *ocaml_custom_type(struct heap *heap, const struct ocaml_block *block);
void ocaml_preview_custom(struct heap *heap, const struct ocaml_block *block,
                          struct heap_object *out);
void ocaml_custom_field(struct heap *heap, const struct ocaml_block *block, uint64_t index,
                        struct heap_field *out);
bool ocaml_find_externals(struct heap *heap, struct heap_error *error);

/* describe.c */
void ocaml_decode_value(uint64_t value, struct heap_field *out);
void ocaml_describe(struct heap *heap, struct object_ref object, struct heap_object *out);
void ocaml_describe_field(struct heap *heap, struct object_ref object, uint64_t index,
                          struct heap_field *out);

/* globals.c. "Server.cache?" for a field of the unit's block, or NULL. The caches must exist. */
const char *ocaml_guess_global(struct heap *heap, struct ocaml_unit *unit, heap_addr slot);

/* root_names.c */
bool ocaml_describe_root(struct heap *heap, const struct root *root, struct heap_root *out);

#endif
