/* A column of retained sizes, for pages whose batch commands do without the dominator tree. */
#include "views.h"

#include "page/value.h"

struct widened {
    struct page original; /* which holds just the one table */
    struct column columns[TABLE_MAX_COLUMNS + 1];
};

static void release_widened(void *context) {
    struct widened *widened = context;
    page_deinit(&widened->original);
    free(widened);
}

static bool widened_row(const struct table *table, size_t index, struct row *row,
                        struct heap_error *error) {
    const struct widened *widened = table->context;
    struct heap_retention retention = {0};
    if (!table_row(widened->original.tables, index, row, error)) {
        return false;
    }
    heap_id object = link_object(row->link, table->heap);
    if (object != HEAP_NO_OBJECT && !heap_retention(table->heap, object, &retention, error)) {
        return false;
    }
    return !retention.is_reachable ||
           value_extend(row->values,
                        json_pack("{so}", "retained_bytes", value_count(retention.bytes)), error);
}

bool page_add_retained(struct page *page, const struct session *session, struct heap_error *error) {
    for (size_t index = 0; session_knows(session, STAGE_SUSPECTS) && index < page->table_count;
         index++) {
        struct table *table = &page->tables[index];
        if (!table->columns || !table->columns[0].heading) {
            continue;
        }
        struct widened *widened = calloc(1, sizeof *widened);
        if (!widened) {
            return heap_fail_memory(error);
        }
        page_add_table(&widened->original, *table);
        widened->columns[0] = (struct column){"retained_bytes", "retained", FORMAT_BYTES};
        for (size_t at = 1; at < TABLE_MAX_COLUMNS && table->columns[at - 1].key; at++) {
            widened->columns[at] = table->columns[at - 1];
        }
        *table = (struct table){
            .key = table->key,
            .columns = widened->columns,
            .title = table->title,
            .if_empty = table->if_empty,
            .row_count = table->row_count,
            .source = widened_row,
            .heap = session->heap,
            .context = widened,
            .release = release_widened,
        };
    }
    return true;
}
