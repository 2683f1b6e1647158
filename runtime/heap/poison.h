/* Making the use of freed memory visible, and telling sanitizers and Valgrind about the heap. */
#ifndef HRT_INTERNAL_POISON_H
#define HRT_INTERNAL_POISON_H

#include <stddef.h>

/* Fills the range with DECODE_FREED_BYTE, and forbids access to it. */
void hrt_poison(void *start, size_t bytes);

/* Allows access again. Does nothing without the `poison` option. */
void hrt_unpoison(void *start, size_t bytes);

/* Has LeakSanitizer look in the range for pointers to malloc memory, or stop doing so. */
void hrt_leak_checker_add(const void *start, size_t bytes);
void hrt_leak_checker_remove(const void *start, size_t bytes);

#endif
