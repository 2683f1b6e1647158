/* The values in OCaml stacks. */
#ifndef OCAML_STACKS_H
#define OCAML_STACKS_H

#include "runtime.h"

/* What a domain or a waiting thread has recorded of its stack. */
struct ocaml_stack {
    heap_addr start;          /* OCaml 4: the stack pointer. OCaml 5: the innermost fiber. */
    heap_addr return_address; /* OCaml 4 only */
    heap_addr registers;      /* as saved for the collector */
};

/* Each appends to `slots`, innermost frame first. */
void ocaml_walk_stack(struct ocaml_runtime *runtime, struct ocaml_stack stack, ocaml_slots *slots);

/* For a domain with a runner, whose innermost frame is not at a point that the tables describe. */
void ocaml_walk_running_stack(struct ocaml_runtime *runtime, const struct ocaml_domain *domain,
                              ocaml_slots *slots);

#endif
