/* Tables that grow while an inspector may be looking. */
#ifndef HRT_INTERNAL_TABLE_H
#define HRT_INTERNAL_TABLE_H

#include "heap/heap.h"

struct hrt_table {
    struct decode_table *shared;
    size_t record_size;
    size_t capacity;
};

static inline void *hrt_table_records(const struct hrt_table *table) {
    return hrt_cell_pointer(table->shared->address);
}

static inline size_t hrt_table_count(const struct hrt_table *table) {
    return table->shared->count.word;
}

/* Makes room for `count` records in all. Each of these is false if memory has run out. */
bool hrt_table_reserve(struct hrt_table *table, size_t count);
bool hrt_table_append(struct hrt_table *table, const void *record);

void hrt_table_free(struct hrt_table *table);

/* For hash tables of objects; `capacity` is a power of two. */
static inline size_t hrt_hash_address(uintptr_t address, size_t capacity) {
    return (size_t)((address * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & (capacity - 1);
}

#endif
