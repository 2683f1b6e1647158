/* A pool of strings that are all released together. A zeroed one is empty. */
#ifndef SUPPORT_STRING_POOL_H
#define SUPPORT_STRING_POOL_H

#include <support/map.h>
#include <support/vector.h>

struct string_pool {
    VECTOR(char *) texts;
    struct map by_hash;
};

void string_pool_deinit(struct string_pool *pool);

/* Both give the same pointer for the same text, owned by the pool. NULL when out of memory. */
const char *string_pool_intern(struct string_pool *pool, const char *text);
const char *string_pool_format(struct string_pool *pool, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
