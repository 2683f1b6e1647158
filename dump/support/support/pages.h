/* Large zeroed arrays, straight from the kernel and on huge pages where it offers them. */
#ifndef SUPPORT_PAGES_H
#define SUPPORT_PAGES_H

#include <stddef.h>

/* Pages take memory only once touched. NULL when out of memory. */
void *pages_allocate(size_t count, size_t item_size);

/* Keeps the contents and zeroes what is added. NULL when out of memory, with `array` unchanged. */
void *pages_grow(void *array, size_t count, size_t item_size);

/* Accepts NULL. */
void pages_free(void *array);

#define AUTO_PAGES __attribute__((cleanup(cleanup_pages)))

static inline void cleanup_pages(void *variable) {
    pages_free(*(void **)variable);
}

#endif
