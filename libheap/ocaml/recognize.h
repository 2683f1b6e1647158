#ifndef OCAML_RECOGNIZE_H
#define OCAML_RECOGNIZE_H

#include "runtime.h"

/* Works out the version, the layout and the units, or refuses by name. Sets heap->state. */
enum recognition ocaml_recognize(struct heap *heap, struct heap_error *error);

/* For a version that we do not test: fails unless the objects and roots found hang together. */
bool ocaml_confirm_layout(struct heap *heap, struct heap_error *error);

#endif
