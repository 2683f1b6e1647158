#include <support/map.h>

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

void map_deinit(struct map *map) {
    free(map->entries);
    *map = (struct map){0};
}

/* The entry that holds `key`, or the free one where it belongs. */
static struct map_entry *probe(struct map_entry *entries, size_t capacity, uint64_t key) {
    size_t position = XXH3_64bits(&key, sizeof key) & (capacity - 1);
    while (entries[position].key != 0 && entries[position].key != key) {
        position = (position + 1) & (capacity - 1);
    }
    return &entries[position];
}

static bool grow(struct map *map) {
    size_t capacity = map->capacity ? map->capacity * 2 : 16;
    struct map_entry *entries = calloc(capacity, sizeof *entries);
    if (!entries) {
        return false;
    }
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->entries[i].key != 0) {
            *probe(entries, capacity, map->entries[i].key) = map->entries[i];
        }
    }
    free(map->entries);
    map->entries = entries;
    map->capacity = capacity;
    return true;
}

const uint64_t *map_find(const struct map *map, uint64_t key) {
    if (key == 0) {
        return map->has_zero_key ? &map->zero_key_value : NULL;
    }
    if (map->capacity == 0) {
        return NULL;
    }
    const struct map_entry *entry = probe(map->entries, map->capacity, key);
    return entry->key == key ? &entry->value : NULL;
}

uint64_t *map_insert(struct map *map, uint64_t key) {
    if (key == 0) {
        map->count += !map->has_zero_key;
        map->has_zero_key = true;
        return &map->zero_key_value;
    }
    if (map->count * 3 >= map->capacity * 2 && !grow(map)) {
        return NULL;
    }
    struct map_entry *entry = probe(map->entries, map->capacity, key);
    map->count += entry->key == 0;
    entry->key = key;
    return &entry->value;
}
