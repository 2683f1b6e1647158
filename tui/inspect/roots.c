#include "inspect.h"

#include "page/value.h"

#include <string.h>

static const struct column root_columns[] = {
    {"root_kind", "kind", FORMAT_TEXT},
    {"name", "root", FORMAT_TEXT},
    {"variable", "variable", FORMAT_TEXT},
    {"thread", "thread", FORMAT_TEXT},
    {"raw", "word", FORMAT_TEXT},
    {"preview", "value", FORMAT_TEXT},
    {0},
};

static bool root_row(const struct table *table, size_t index, struct row *row,
                     struct heap_error *error) {
    struct heap_root root;
    if (!heap_root(table->heap, index, &root, error)) {
        return false;
    }
    bool has_variable = root.value.name[0] && strcmp(root.value.name, root.name) != 0;
    row->values = json_pack("{sososssosb}", "name", value_text(root.name), "variable",
                            value_text(has_variable ? root.value.name : NULL), "root_kind",
                            heap_root_kind_name(root.kind), "thread",
                            root.thread ? json_integer(root.thread) : json_null(), "conservative",
                            root.is_conservative);
    row->tone = root.is_conservative ? TONE_DIM : field_tone(&root.value);
    row->link = (struct link){.kind = LINK_ROOT, .index = index};
    json_t *word = value_field(table->heap, &root.value, error);
    return word && value_extend(row->values, word, error);
}

bool page_roots(struct page *page, struct heap *heap, struct heap_error *error) {
    (void)error;
    page_set_title(page, "roots");
    page_add_table(page, (struct table){
                             .key = "roots",
                             .columns = root_columns,
                             .if_empty = "There are no roots.",
                             .row_count = heap_root_count(heap),
                             .source = root_row,
                             .heap = heap,
                         });
    return true;
}

static bool build_roots(struct page *page, struct heap *heap, const struct invocation *invocation,
                        struct heap_error *error) {
    (void)invocation;
    page_notes(page, heap);
    return page_roots(page, heap, error);
}

const struct command command_roots = {
    .name = "roots",
    .operands = "TARGET",
    .summary = "Every root and what it holds",
    .targets = TARGET_ONE,
    .build = build_roots,
};
