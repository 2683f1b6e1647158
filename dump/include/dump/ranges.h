/* Vectors whose items each start with a struct heap_range, and are in order of address. */
#ifndef DUMP_RANGES_H
#define DUMP_RANGES_H

#include <decode/address.h>

#include <stddef.h>

/* For vector_sort. */
int dump_compare_ranges(const void *left, const void *right);

/* The index of the first item that ends after `address`; the count if there is none. */
#define dump_search(vector, address)                                                               \
    dump_search_ranges((vector)->items, (vector)->count, sizeof *(vector)->items, address)

/* The item that contains `address`, or NULL. */
#define dump_find(vector, address)                                                                 \
    ((__typeof__((vector)->items))dump_find_range((vector)->items, (vector)->count,                \
                                                  sizeof *(vector)->items, address))

size_t dump_search_ranges(const void *items, size_t count, size_t item_size, heap_addr address);
void *dump_find_range(void *items, size_t count, size_t item_size, heap_addr address);

#endif
