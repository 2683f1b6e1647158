/* The text of sites, kept once each in written memory. It outlives heaps, as callers cache it. */
#include <hrt/regions.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BUCKET_COUNT = 1024,
    MAX_NAME_BYTES = 70, /* so that two names and a line fit DECODE_MAX_SITE_BYTES */
};

struct site {
    const struct site *next; /* in its bucket */
    char text[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct site *buckets[BUCKET_COUNT];

static const char *intern(const struct site **bucket, const char *text) {
    for (const struct site *site = *bucket; site; site = site->next) {
        if (strcmp(site->text, text) == 0) {
            return site->text;
        }
    }
    size_t length = strlen(text);
    struct site *site = malloc(sizeof *site + length + 1);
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
