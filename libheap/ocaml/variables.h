/* The runtime's C variables, including those whose symbols `strip` removes. */
#ifndef OCAML_VARIABLES_H
#define OCAML_VARIABLES_H

#include "runtime.h"

/* The address of a symbol in the runtime's module, or 0. */
heap_addr ocaml_symbol(const struct ocaml_runtime *runtime, const char *name);

/* The first word of a variable that every runtime of the series exports. */
uint64_t ocaml_variable(struct ocaml_runtime *runtime, const char *name);

/* Whether `candidate` holds what the variable should. It must record no flaws. */
typedef bool ocaml_variable_test(const struct ocaml_runtime *runtime, heap_addr candidate);

/*
 * A file-static variable: by its symbol, or else the first address that the exported `function`
 * refers to and that passes `test`. 0 if there is none.
 */
heap_addr ocaml_static_variable(const struct ocaml_runtime *runtime, const char *name,
                                const char *function, ocaml_variable_test *test);

/* Whether the code of `function` refers to `variable`. */
bool ocaml_function_uses(const struct ocaml_runtime *runtime, const char *function,
                         heap_addr variable);

/* Whether the first static int that `function` sets to 1 holds that now. */
bool ocaml_has_set_flag(const struct ocaml_runtime *runtime, const char *function);

/* The word at base + offset as an address, or 0 if it cannot be read. For guesses only. */
heap_addr ocaml_probe(const struct ocaml_runtime *runtime, heap_addr base, uint64_t offset);

#endif
