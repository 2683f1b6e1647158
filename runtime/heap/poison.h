/* Making the use of freed memory visible, to the program itself and to ASan and Valgrind. */
#ifndef HRT_INTERNAL_POISON_H
#define HRT_INTERNAL_POISON_H

#include <stddef.h>

/* Fills the range with DECODE_FREED_BYTE, and forbids access to it. */
void hrt_poison(void *start, size_t bytes);

/* Allows access again. Does nothing without the `poison` option. */
void hrt_unpoison(void *start, size_t bytes);

#endif
