/* A hash table from 64-bit keys to 64-bit values. A zeroed one is empty. */
#ifndef SUPPORT_MAP_H
#define SUPPORT_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key; /* 0 marks a free entry */
    uint64_t value;
};

struct map {
    struct map_entry *entries;
    size_t capacity;
    size_t count;
    bool has_zero_key;
    uint64_t zero_key_value;
};

void map_deinit(struct map *map);

/* The value of `key`, or NULL. The pointer lasts until the next map_insert. */
const uint64_t *map_find(const struct map *map, uint64_t key);

/* The value of `key`, which starts as 0 if the key is new. NULL when out of memory. */
uint64_t *map_insert(struct map *map, uint64_t key);

#endif
