/* A map from non-zero words to words. A zeroed one is empty; release it with free(map.entries). */
#ifndef VALUES_ADDRESS_MAP_H
#define VALUES_ADDRESS_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct address_entry {
    uintptr_t key;
    uintptr_t value;
};

struct address_map {
    struct address_entry *entries;
    size_t capacity; /* a power of two */
    size_t count;
};

/* NULL if the key is absent. The pointer lasts until the next addition. */
uintptr_t *hrt_address_map_find(const struct address_map *map, uintptr_t key);

/* The key must be absent. False when out of memory. */
bool hrt_address_map_add(struct address_map *map, uintptr_t key, uintptr_t value);

#endif
