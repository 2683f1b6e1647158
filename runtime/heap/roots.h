/* The collector's side of roots and pins. */
#ifndef HRT_INTERNAL_ROOTS_H
#define HRT_INTERNAL_ROOTS_H

#include "heap/heap.h"

/* Gives the marker the named roots, shadow stacks, locals, and in a minor collection the
 * remembered. */
void hrt_roots_mark(bool major);
void hrt_roots_free(void);

void hrt_pins_mark(void);
void hrt_pins_free(void);

#endif
