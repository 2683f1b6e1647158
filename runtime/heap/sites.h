/* Allocation sites: which call made each object. */
#ifndef HRT_INTERNAL_SITES_H
#define HRT_INTERNAL_SITES_H

#include "heap/heap.h"

enum {
    HRT_SITE_CACHE_SIZE = 256
};

/* Spares a thread the lock for the sites that it has seen. */
struct hrt_site_cache {
    const void *sites[HRT_SITE_CACHE_SIZE];
    uint16_t indexes[HRT_SITE_CACHE_SIZE];
};

static inline uint16_t *hrt_site_of(const void *object) {
    return (uint16_t *)hrt_descriptor.spaces.site_indexes.word +
           hrt_offset_of(object) / DECODE_GRANULE;
}

/* The index of a return address; 0, the unknown site, if there is no room for it. */
uint16_t hrt_site_index(struct hrt_site_cache *cache, const void *site);

void hrt_sites_free(void);

#endif
