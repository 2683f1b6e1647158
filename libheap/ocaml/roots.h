/* Everything from which the collector would mark. */
#ifndef OCAML_ROOTS_H
#define OCAML_ROOTS_H

#include "runtime.h"

/* A root's detail[0]. The comment says what its detail[1] is. */
enum ocaml_origin {
    OCAML_ROOT_GLOBAL,   /* the unit << 32 | the field */
    OCAML_ROOT_FRAME,    /* the address of its code */
    OCAML_ROOT_HANDLER,  /* nothing, as for all that do not say */
    OCAML_ROOT_REGISTER, /* its number << 56 | the address of the code */
    OCAML_ROOT_C_LOCAL,
    OCAML_ROOT_C_GLOBAL,
    OCAML_ROOT_C_OLD, /* generational, and not looked at by a minor collection */
    OCAML_ROOT_THREAD,
    OCAML_ROOT_LAST_EXCEPTION,
    OCAML_ROOT_FINALISER,
    OCAML_ROOT_FINALISED,
};

struct ocaml_root_source {
    enum ocaml_origin origin;
    uint64_t detail;
    pid_t thread;
};

/* Adds the word at `slot` as a root. False, with a flaw, if it cannot be read. */
bool ocaml_add_root(struct heap *heap, heap_addr slot, struct ocaml_root_source source);

/* Likewise for a word that has been read. A guess is dropped unless it is safe to follow. */
void ocaml_add_root_value(struct heap *heap, heap_addr slot, uint64_t value, bool is_guess,
                          struct ocaml_root_source source);

/* Stacks, registers and local roots of every thread, and the stacks of continuations. */
void ocaml_find_thread_roots(struct heap *heap);

void ocaml_find_finalisers(struct heap *heap);
void ocaml_find_ephemerons(struct heap *heap);

bool ocaml_find_roots(struct heap *heap, struct heap_error *error);

#endif
