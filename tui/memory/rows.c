#include "rows.h"

#include "page/value.h"

bool rows_retainer(struct heap *heap, heap_id object, struct row *row, struct heap_error *error) {
    struct heap_retention retention;
    uint64_t total;
    if (!heap_retention(heap, object, &retention, error) ||
        !heap_retained_total(heap, &total, error)) {
        return false;
    }
    row->link = link_to_object(object);
    row->values = value_object(heap, object, error);
    return row->values &&
           value_extend(row->values,
                        json_pack("{so so}", "retained_bytes", value_count(retention.bytes),
                                  "share", value_share(retention.bytes, total)),
                        error);
}

static void release_objects(void *objects) {
    heap_objects_deinit(objects);
    free(objects);
}

bool rows_add_objects(struct page *page, struct table table, struct heap_objects *objects,
                      struct heap_error *error) {
    struct heap_objects *kept = malloc(sizeof *kept);
    if (!kept) {
        heap_objects_deinit(objects);
        return heap_fail_memory(error);
    }
    *kept = *objects;
    table.row_count = kept->count;
    table.context = kept;
    table.release = release_objects;
    page_add_table(page, table);
    return true;
}

heap_id rows_object(const struct table *table, size_t index) {
    const struct heap_objects *objects = table->context;
    return objects->items[index];
}

bool rows_limit(const struct invocation *invocation, size_t usual, size_t *limit,
                struct heap_error *error) {
    uint64_t count = usual;
    if (!invocation_count(invocation, "limit", &count, error)) {
        return false;
    }
    *limit = count == 0 || count > SIZE_MAX ? SIZE_MAX : (size_t)count;
    return true;
}
