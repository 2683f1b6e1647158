#include <support/vector.h>

#include <string.h>

bool vector_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size) {
    size_t doubled = *capacity < 8 ? 16 : *capacity * 2;
    size_t grown = needed > doubled ? needed : doubled;
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    items = reallocarray(items, grown, item_size);
    if (!items) {
        return false;
    }
    memcpy(items_pointer, &items, sizeof items);
    *capacity = grown;
    return true;
}
