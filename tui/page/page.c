#include "page.h"

#include "value.h"

#include <stdarg.h>
#include <stdio.h>

static const struct column prose_columns[] = {{.key = "text"}, {0}};

static void table_deinit(struct table *table) {
    for (size_t i = 0; i < table->stored.count; i++) {
        json_decref(table->stored.items[i].values);
    }
    free(table->stored.items);
    if (table->release) {
        table->release(table->context);
    }
}

void page_deinit(struct page *page) {
    for (size_t i = 0; i < page->table_count; i++) {
        table_deinit(&page->tables[i]);
    }
    json_decref(page->facts);
    *page = (struct page){0};
}

void page_set_title(struct page *page, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(page->title, sizeof page->title, format, arguments);
    va_end(arguments);
}

void page_add_facts(struct page *page, json_t *facts) {
    if (!page->facts) {
        page->facts = json_object();
    }
    if (json_object_update_new(page->facts, facts) != 0) {
        page->out_of_memory = true;
    }
}

void page_add_table(struct page *page, struct table table) {
    if (page->table_count == PAGE_MAX_TABLES) {
        table_deinit(&table);
        page->out_of_memory = true;
        return;
    }
    page->tables[page->table_count++] = table;
}

void page_add_row(struct page *page, struct row row) {
    struct table *table = &page->tables[page->table_count - 1];
    if (row.values && vector_push(&table->stored, row)) {
        table->row_count++;
    } else {
        json_decref(row.values);
        page->out_of_memory = true;
    }
}

bool table_is_prose(const struct table *table) {
    return table->columns == prose_columns;
}

void page_add_line(struct page *page, enum tone tone, struct link link, const char *format, ...) {
    if (page->table_count == 0 || !table_is_prose(&page->tables[page->table_count - 1])) {
        page_add_table(page, (struct table){.columns = prose_columns});
    }
    char *sentence;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&sentence, format, arguments);
    va_end(arguments);
    if (length < 0) {
        page->out_of_memory = true;
        return;
    }
    json_t *values = json_pack("{so}", "text", value_text(sentence));
    page_add_row(page, (struct row){.values = values, .tone = tone, .link = link});
    free(sentence);
}

struct link link_to_object(heap_id object) {
    return object == HEAP_NO_OBJECT ? NO_LINK
                                    : (struct link){.kind = LINK_OBJECT, .object = object};
}

bool table_row(const struct table *table, size_t index, struct row *row, struct heap_error *error) {
    *row = (struct row){0};
    if (!table->source) {
        *row = table->stored.items[index];
        json_incref(row->values);
        return true;
    }
    if (!table->source(table, index, row, error)) {
        json_decref(TAKE(row->values));
        return false;
    }
    return row->values || heap_fail_memory(error);
}
