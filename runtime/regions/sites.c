/* The text of sites, kept once each in written memory. It outlives heaps, as callers cache it. */
#include "regions.h"

#include <hrt/regions.h>

#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
    CHUNK_BYTES = 64 * 1024,
    BUCKET_COUNT = 1024,
    MAX_NAME_BYTES = 110, /* so that two names and a line fit DECODE_MAX_SITE_BYTES */
};

struct site {
    const struct site *next; /* in its bucket */
    char text[];
};

struct chunk {
    const struct chunk *next;
    size_t used;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct site *buckets[BUCKET_COUNT];
static struct chunk *newest_chunk;

static struct site *new_site(size_t length) {
    size_t size = (sizeof(struct site) + length + DECODE_GRANULE) & ~(size_t)(DECODE_GRANULE - 1);
    if (!newest_chunk || size > CHUNK_BYTES - newest_chunk->used) {
        struct chunk *chunk =
            mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (chunk == MAP_FAILED) {
            return NULL;
        }
        *chunk = (struct chunk){newest_chunk, sizeof *chunk};
        __atomic_store_n(&newest_chunk, chunk, __ATOMIC_RELEASE);
    }
    newest_chunk->used += size;
    return (struct site *)((char *)newest_chunk + newest_chunk->used - size);
}

static const char *intern(const struct site **bucket, const char *text) {
    for (const struct site *site = *bucket; site; site = site->next) {
        if (strcmp(site->text, text) == 0) {
            return site->text;
        }
    }
    size_t length = strlen(text);
    struct site *site = new_site(length);
    if (!site) {
        return NULL;
    }
    site->next = *bucket;
    *bucket = site;
    return memcpy(site->text, text, length + 1);
}

hrt_site hrt_site_at(const char *function, const char *file, int line) {
    const char *last_slash = strrchr(file, '/');
    char text[DECODE_MAX_SITE_BYTES];
    snprintf(text, sizeof text, "%.*s (%.*s:%d)", MAX_NAME_BYTES, function, MAX_NAME_BYTES,
             last_slash ? last_slash + 1 : file, line);
    pthread_mutex_lock(&lock);
    hrt_site site = {intern(&buckets[(unsigned)line % BUCKET_COUNT], text)};
    pthread_mutex_unlock(&lock);
    return site;
}

void hrt_sites_each_range(hrt_range_visitor *visit, void *context) {
    for (const struct chunk *chunk = __atomic_load_n(&newest_chunk, __ATOMIC_ACQUIRE); chunk;
         chunk = chunk->next) {
        visit(context, chunk, CHUNK_BYTES);
    }
}
