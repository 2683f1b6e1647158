/* The pane that most views have: what the selected row leads to. */
#include "views.h"

#include "inspect/inspect.h"
#include "memory/rows.h"
#include "page/value.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    PREVIEWED_FIELDS = 40
};

static const struct column field_columns[] = {
    {"name", NULL, FORMAT_TEXT},
    {"preview", NULL, FORMAT_TEXT},
    {0},
};

/* Only once the analysis is done, so that it never starts it. */
bool page_add_holding(struct page *page, const struct session *session, heap_id object,
                      struct heap_error *error) {
    if (!session_knows(session, STAGE_SUSPECTS)) {
        return true;
    }
    struct heap_retention retention;
    uint64_t total;
    if (!heap_retention(session->heap, object, &retention, error) ||
        !heap_retained_total(session->heap, &total, error)) {
        return false;
    }
    if (!retention.is_reachable) {
        page_add_line(page, TONE_WARNING, NO_LINK, "Garbage: no root leads to it.");
        return true;
    }
    json_auto_t *values = value_or_fail(json_object(), error);
    if (!values ||
        (!session->omits_paths && !rows_add_path(values, session->heap, object, error))) {
        return false;
    }
    struct cell path;
    format_path(json_object_get(values, "path"), &path);
    const char *variable = json_string_value(json_object_get(values, "variable"));
    page_add_line(page, TONE_PLAIN, NO_LINK, "Retains %s (%.1f%%)%s%s%s%s",
                  format_bytes(retention.bytes).text,
                  100 * (double)retention.bytes / (double)MAX(total, 1U),
                  path.width > 0 ? "; held by " : "", path.text, variable ? ", in " : "",
                  variable ? variable : "");
    return true;
}

static bool add_fields(struct page *page, struct heap *heap, heap_id object, uint64_t count,
                       struct heap_error *error) {
    page_add_table(page, (struct table){.columns = field_columns});
    for (uint64_t index = 0; index < MIN(count, PREVIEWED_FIELDS); index++) {
        struct heap_field field;
        heap_field(heap, object, index, &field);
        struct row row = {.values = value_field(heap, &field, error), .tone = field_tone(&field)};
        json_t *name =
            field.name[0] ? value_text(field.name) : json_sprintf("[%" PRIu64 "]", index);
        page->out_of_memory |= json_object_set_new(row.values, "name", name) != 0;
        page_add_row(page, row);
    }
    if (count > PREVIEWED_FIELDS) {
        page_add_line(page, TONE_DIM, NO_LINK, "and %s more",
                      format_count(count - PREVIEWED_FIELDS).text);
    }
    return !page->out_of_memory || heap_fail_memory(error);
}

bool pane_add_object(struct page *page, const struct session *session, heap_id id,
                     struct heap_error *error) {
    struct heap_object object;
    if (!heap_describe(session->heap, id, &object, error)) {
        return false;
    }
    char identity[3 * HEAP_NAME_SIZE];
    snprintf(identity, sizeof identity, "%s at 0x%" PRIx64 ", %s%s%s", object.type,
             object.address.raw, format_bytes(object.extent.size).text,
             object.site ? ", from " : "", object.site ? object.site : "");
    if (page->title[0] || page->table_count > 0) {
        page_add_line(page, TONE_STRONG, NO_LINK, "%s", identity);
    } else {
        page_set_title(page, "%s", identity);
    }
    if (!page_add_holding(page, session, id, error)) {
        return false;
    }
    if (object.contents.size > 0 || object.is_text) {
        page_add_line(page, TONE_PLAIN, NO_LINK, "%s", object.preview);
        return true;
    }
    return add_fields(page, session->heap, id, object.field_count, error);
}

static void add_cells(struct page *page, struct view *view, const struct row *row) {
    const struct section *section = listing_section(&view->listing, view->listing.cursor);
    for (const struct column *column = section->table->columns; column->key; column++) {
        struct cell cell;
        format_cell(column, row->values, &cell);
        if (column->heading && column->heading[0] && cell.width > 0) {
            page_add_line(page, TONE_PLAIN, NO_LINK, "%s: %s", column->heading, cell.text);
        }
    }
}

bool pane_of_link(struct page *page, struct view *view, const struct row *row,
                  const struct session *session, struct heap_error *error) {
    if (row->link.kind == LINK_FIELD || row->link.kind == LINK_HEADER) {
        return pane_of_word(page, row->link, session, error);
    }
    if (row->link.kind == LINK_BLOCK) {
        return pane_of_block(page, row->link.index, session->heap, error);
    }
    heap_id object = link_object(row->link, session->heap);
    if (object == HEAP_NO_OBJECT) {
        add_cells(page, view, row);
        return true;
    }
    return pane_add_object(page, session, object, error);
}
