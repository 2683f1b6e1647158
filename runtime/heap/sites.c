#include "heap/sites.h"

#include "heap/threads.h"
#include "values/address_map.h"

#include <stdlib.h>

static struct hrt_table sites = {&hrt_descriptor.sites, sizeof(decode_cell), 0};
static struct address_map indexes;

static uint16_t find_or_add(const void *site) {
    const uintptr_t *known = hrt_address_map_find(&indexes, (uintptr_t)site);
    if (known) {
        return (uint16_t)*known;
    }
    size_t count = hrt_table_count(&sites);
    bool added = count <= UINT16_MAX && hrt_table_append(&sites, &(decode_cell){(uintptr_t)site}) &&
                 hrt_address_map_add(&indexes, (uintptr_t)site, count);
    return added ? (uint16_t)count : 0;
}

uint16_t hrt_site_index(struct hrt_site_cache *cache, const void *site) {
    size_t slot = hrt_hash_address((uintptr_t)site, HRT_SITE_CACHE_SIZE);
    if (cache->sites[slot] != site) {
        hrt_lock();
        decode_cell unknown = {0};
        bool has_unknown = hrt_table_count(&sites) > 0 || hrt_table_append(&sites, &unknown);
        cache->sites[slot] = site;
        cache->indexes[slot] = has_unknown ? find_or_add(site) : 0;
        hrt_unlock();
    }
    return cache->indexes[slot];
}

void hrt_sites_free(void) {
    hrt_table_free(&sites);
    free(indexes.entries);
    indexes = (struct address_map){0};
}
