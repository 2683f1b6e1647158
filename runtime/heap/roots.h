/* The collector's side of roots and pins. */
#ifndef HRT_INTERNAL_ROOTS_H
#define HRT_INTERNAL_ROOTS_H

#include "heap/heap.h"

struct hrt_root_visitor {
    void (*slot)(hrt_word *slot, struct decode_scheme scheme);
    void (*local)(void *object);
};

/* The named roots, shadow stacks and locals, and if asked the remembered slots. */
void hrt_roots_visit(struct hrt_root_visitor *visitor, bool remembered);
void hrt_roots_free(void);

void hrt_pins_visit(void (*visit)(void *object));
void hrt_pins_mark(bool major);
void hrt_pins_free(void);

#endif
