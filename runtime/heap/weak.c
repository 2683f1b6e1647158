/*
 * An ephemeron whose key has not been reached waits in a hash table under that key, which the
 * marker looks up as it goes. So a chain of them takes linear time in any order. If there is no
 * memory for this bookkeeping, the fields are strong for one collection.
 */
#include "heap/weak.h"

#include "heap/mark.h"
#include "heap/table.h"
#include "heap/types.h"

#include <stdlib.h>

/* Links count from 1, so that 0 can end a list. */
struct entry {
    hrt_word *object;
    const void *awaited; /* its key, while it is in a bucket */
    size_t next;
};

size_t hrt_weak_waiter_count;

static struct decode_table entry_records;
static struct hrt_table entries = {&entry_records, sizeof(struct entry), 0};
static size_t *buckets;
static size_t bucket_count;
static size_t woken; /* a list of those whose key has been reached since */

static struct entry *entry_at(size_t link) {
    return (struct entry *)hrt_table_records(&entries) + (link - 1);
}

static hrt_word *field_of(hrt_word *object, size_t index, struct decode_scheme *scheme) {
    const struct decode_field_record *field = &hrt_type_of(object)->fields[index];
    *scheme = hrt_schemes[field->scheme];
    return object + field->offset / sizeof(hrt_word);
}

static void mark_field(hrt_word *object, size_t index) {
    struct decode_scheme scheme;
    hrt_word *slot = field_of(object, index, &scheme);
    hrt_mark_slot(slot, scheme);
}

static size_t weak_field_count(const void *object) {
    return hrt_type_of(object)->kind == HRT_EPHEMERON ? 2 : 1;
}

/* The first field's referent if it has not been reached; otherwise NULL. */
static void *unreached_key(hrt_word *object) {
    struct decode_scheme scheme;
    const hrt_word *slot = field_of(object, 0, &scheme);
    void *key = hrt_target(scheme, *slot);
    return hrt_mark_survivor(key) ? NULL : key;
}

size_t hrt_weak_discover(void *object) {
    struct entry entry = {.object = object};
    return hrt_table_append(&entries, &entry) ? weak_field_count(object) : 0;
}

static void push(size_t *list, size_t link) {
    entry_at(link)->next = *list;
    *list = link;
}

static size_t *bucket_of(const void *key) {
    return &buckets[hrt_hash_address((uintptr_t)key, bucket_count)];
}

void hrt_weak_wake(const void *key) {
    for (size_t *list = bucket_of(key); *list != 0;) {
        size_t link = *list;
        struct entry *entry = entry_at(link);
        if (entry->awaited == key) {
            *list = entry->next;
            entry->awaited = NULL;
            hrt_weak_waiter_count--;
            push(&woken, link);
        } else {
            list = &entry->next;
        }
    }
}

static bool grow_buckets(void) {
    size_t count = hrt_max(4 * bucket_count, 256);
    size_t *grown = calloc(count, sizeof *grown);
    if (!grown) {
        return false;
    }
    free(buckets);
    buckets = grown;
    bucket_count = count;
    for (size_t link = 1; link <= hrt_table_count(&entries); link++) {
        if (entry_at(link)->awaited) {
            push(bucket_of(entry_at(link)->awaited), link);
        }
    }
    return true;
}

static void consider_ephemeron(size_t link) {
    hrt_word *object = entry_at(link)->object;
    const void *key = unreached_key(object);
    if (key && (hrt_weak_waiter_count < bucket_count || grow_buckets())) {
        entry_at(link)->awaited = key;
        push(bucket_of(key), link);
        hrt_weak_waiter_count++;
    } else {
        mark_field(object, 0);
        mark_field(object, 1);
    }
}

/* Marking a field whose referent has been reached only brings it up to date. */
static void settle(hrt_word *object) {
    if (!unreached_key(object)) {
        mark_field(object, 0);
        return;
    }
    for (size_t index = 0; index < weak_field_count(object); index++) {
        struct decode_scheme scheme;
        *field_of(object, index, &scheme) = 0;
    }
}

void hrt_weak_resolve(void) {
    size_t considered = 0;
    hrt_mark_drain();
    while (woken != 0 || considered < hrt_table_count(&entries)) {
        size_t link = woken != 0 ? woken : ++considered;
        woken = woken != 0 ? entry_at(woken)->next : 0;
        if (weak_field_count(entry_at(link)->object) == 2) {
            consider_ephemeron(link);
            hrt_mark_drain();
        }
    }
    hrt_weak_waiter_count = 0;
    for (size_t link = 1; link <= hrt_table_count(&entries); link++) {
        settle(entry_at(link)->object);
    }
    hrt_mark_drain();
    hrt_table_free(&entries);
    free(buckets);
    buckets = NULL;
    bucket_count = 0;
}
