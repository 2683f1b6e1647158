#include "heap/table.h"

#include <stdlib.h>

bool hrt_table_reserve(struct hrt_table *table, size_t count) {
    if (count <= table->capacity) {
        return true;
    }
    size_t capacity = hrt_max(hrt_max(count, 2 * table->capacity), 16);
    void *grown = calloc(capacity, table->record_size);
    if (!grown) {
        return false;
    }
    /* realloc would free the records while the descriptor still points at them. */
    void *old = hrt_table_records(table);
    if (old) {
        memcpy(grown, old, hrt_table_count(table) * table->record_size);
    }
    hrt_publish(&table->shared->address, (uintptr_t)grown);
    free(old);
    table->capacity = capacity;
    return true;
}

bool hrt_table_append(struct hrt_table *table, const void *record) {
    size_t count = hrt_table_count(table);
    if (!hrt_table_reserve(table, count + 1)) {
        return false;
    }
    memcpy((char *)hrt_table_records(table) + count * table->record_size, record,
           table->record_size);
    hrt_publish(&table->shared->count, count + 1);
    return true;
}

void hrt_table_free(struct hrt_table *table) {
    void *records = hrt_table_records(table);
    hrt_publish(&table->shared->count, 0);
    hrt_publish(&table->shared->address, 0);
    free(records);
    table->capacity = 0;
}
