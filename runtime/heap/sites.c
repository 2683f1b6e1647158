#include "heap/sites.h"

#include "heap/threads.h"

static struct hrt_table sites = {&hrt_descriptor.sites, sizeof(decode_cell), 0};

static uint16_t find_or_add(const void *site) {
    const decode_cell *known = hrt_table_records(&sites);
    size_t count = hrt_table_count(&sites);
    for (size_t index = 0; index < count; index++) {
        if (hrt_cell_pointer(known[index]) == site) {
            return (uint16_t)index;
        }
    }
    decode_cell added = {(uintptr_t)site};
    return count <= UINT16_MAX && hrt_table_append(&sites, &added) ? (uint16_t)count : 0;
}

uint16_t hrt_site_index(struct hrt_site_cache *cache, const void *site) {
    size_t slot = hrt_hash_address((uintptr_t)site, HRT_SITE_CACHE_SIZE);
    if (cache->sites[slot] != site) {
        hrt_lock();
        decode_cell unknown = {0};
        if (hrt_table_count(&sites) > 0 || hrt_table_append(&sites, &unknown)) {
            cache->sites[slot] = site;
            cache->indexes[slot] = find_or_add(site);
        }
        hrt_unlock();
    }
    return cache->indexes[slot];
}

void hrt_sites_free(void) {
    hrt_table_free(&sites);
}
