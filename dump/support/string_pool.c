#include <support/string_pool.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

void string_pool_deinit(struct string_pool *pool) {
    for (size_t i = 0; i < pool->texts.count; i++) {
        free(pool->texts.items[i]);
    }
    free(pool->texts.items);
    map_deinit(&pool->by_hash);
    *pool = (struct string_pool){0};
}

const char *string_pool_intern(struct string_pool *pool, const char *text) {
    /* A text whose hash is taken by another moves on to the next key. */
    for (uint64_t key = XXH3_64bits(text, strlen(text));; key++) {
        uint64_t *number = map_insert(&pool->by_hash, key);
        if (!number) {
            return NULL;
        }
        if (*number == 0) {
            char *copy = strdup(text);
            if (!copy || !vector_push(&pool->texts, copy)) {
                free(copy);
                return NULL;
            }
            *number = pool->texts.count;
            return copy;
        }
        if (strcmp(pool->texts.items[*number - 1], text) == 0) {
            return pool->texts.items[*number - 1];
        }
    }
}

const char *string_pool_format(struct string_pool *pool, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        return NULL;
    }
    const char *kept = string_pool_intern(pool, text);
    free(text);
    return kept;
}
