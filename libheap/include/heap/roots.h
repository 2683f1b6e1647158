/* Roots, and what they reach. */
#ifndef HEAP_ROOTS_H
#define HEAP_ROOTS_H

#include <heap/object.h>

HEAP_API_BEGIN

enum heap_root_kind {
    HEAP_ROOT_GLOBAL,
    HEAP_ROOT_STACK,
    HEAP_ROOT_REGISTER,
    HEAP_ROOT_C,      /* registered by C code with the OCaml runtime */
    HEAP_ROOT_REGION, /* held by an open region */
    HEAP_ROOT_FINALIZER,
    HEAP_ROOT_RUNTIME, /* the runtime's own */
    HEAP_ROOT_STATIC,  /* static data, which is never garbage */
};

struct heap_root {
    const char *name;
    enum heap_root_kind kind;
    pid_t thread;         /* 0 if it belongs to none */
    bool is_conservative; /* a word that only may be a reference, and so is never blamed */
    struct heap_field value;
};

/* Roots are numbered in the order in which paths prefer them. */
size_t heap_root_count(const struct heap *heap);

/* Fails only for want of memory. */
bool heap_root(struct heap *heap, size_t index, struct heap_root *out, struct heap_error *error);
const char *heap_root_kind_name(enum heap_root_kind kind);

/* Traces the heap from its roots, once. heap_is_reachable needs it to have succeeded. */
bool heap_trace(struct heap *heap, struct heap_error *error);
bool heap_is_reachable(const struct heap *heap, heap_id object);

struct heap_amount {
    uint64_t objects;
    uint64_t bytes;
};

/* The object and everything that it leads to. */
bool heap_reachable_from(struct heap *heap, heap_id object, struct heap_amount *out,
                         struct heap_error *error);

HEAP_API_END

#endif
