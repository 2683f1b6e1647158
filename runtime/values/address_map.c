#include "address_map.h"

#include "digest.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 16
};

/* The key's entry, or the empty one where it would go. */
static struct address_entry *probe(const struct address_map *map, uintptr_t key) {
    size_t index = (size_t)digest_step(0, key) & (map->capacity - 1);
    while (map->entries[index].key != key && map->entries[index].key != 0) {
        index = (index + 1) & (map->capacity - 1);
    }
    return &map->entries[index];
}

uintptr_t *hrt_address_map_find(const struct address_map *map, uintptr_t key) {
    if (map->count == 0) {
        return NULL;
    }
    struct address_entry *entry = probe(map, key);
    return entry->key == key ? &entry->value : NULL;
}

static bool grow(struct address_map *map) {
    struct address_map larger = *map;
    larger.capacity = map->capacity == 0 ? FIRST_CAPACITY : 2 * map->capacity;
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries) {
        return false;
    }
    for (size_t index = 0; index < map->capacity; index++) {
        if (map->entries[index].key != 0) {
            *probe(&larger, map->entries[index].key) = map->entries[index];
        }
    }
    free(map->entries);
    *map = larger;
    return true;
}

bool hrt_address_map_add(struct address_map *map, uintptr_t key, uintptr_t value) {
    if (map->count >= map->capacity / 2 && !grow(map)) {
        return false;
    }
    *probe(map, key) = (struct address_entry){key, value};
    map->count++;
    return true;
}
