/* Growable arrays. A zeroed one is empty; release it with free(vector.items). */
#ifndef SUPPORT_VECTOR_H
#define SUPPORT_VECTOR_H

#include <support/cleanup.h>

#include <stdbool.h>
#include <stddef.h>

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* `items` comes first, so freeing a vector is freeing that pointer. */
#define AUTO_VECTOR(type) AUTO_FREE VECTOR(type)

/* Makes room for `extra` more items. False when out of memory, with the vector unchanged. */
#define vector_reserve(vector, extra)                                                              \
    ((vector)->capacity - (vector)->count >= (extra) ||                                            \
     vector_grow(&(vector)->items, &(vector)->capacity, (vector)->count + (extra),                 \
                 sizeof *(vector)->items))

/* Appends an item. False when out of memory, with the vector unchanged. */
#define vector_push(vector, ...)                                                                   \
    (vector_reserve(vector, 1) && ((vector)->items[(vector)->count++] = (__VA_ARGS__), true))

#define vector_sort(vector, compare)                                                               \
    ((vector)->count > 1                                                                           \
         ? qsort((vector)->items, (vector)->count, sizeof *(vector)->items, compare)               \
         : (void)0)

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

bool vector_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

#endif
