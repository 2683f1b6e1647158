/* The validator's rules, as they apply to OCaml. */
#ifndef OCAML_RULES_H
#define OCAML_RULES_H

#include "runtime.h"

#include "check/checker.h"

bool ocaml_check(struct heap *heap, struct checker *checker, struct heap_error *error);

/* missed-barrier and remembered-set. False when out of memory. */
bool ocaml_check_generations(struct heap *heap, struct checker *checker);

#endif
