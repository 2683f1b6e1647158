#include "inspect/inspect.h"
#include "page/format.h"
#include "page/value.h"
#include "rows.h"

#include <sys/param.h>

enum {
    USUAL_ROWS = 20
};

static const char nothing_reachable[] = "No object is reachable.";

static heap_id object_in_row(const struct table *table, size_t index) {
    const struct heap_objects *objects = table->context;
    return objects->items[index];
}

static void release_objects(void *objects) {
    heap_objects_deinit(objects);
    free(objects);
}

/* Adds a table with a row for each of `objects`, which it takes over. */
static bool add_objects(struct page *page, struct table table, struct heap_objects *objects,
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

static bool instance_row(const struct table *table, size_t index, struct row *row,
                         struct heap_error *error) {
    heap_id object = object_in_row(table, index);
    struct heap_retention own;
    struct heap_retention largest;
    uint64_t total;
    if (!heap_retention(table->heap, object, &own, error) ||
        !heap_retention(table->heap, object_in_row(table, 0), &largest, error) ||
        !heap_retained_total(table->heap, &total, error)) {
        return false;
    }
    row->link = link_to_object(object);
    row->values = rows_brief_object(table->heap, object, error);
    return row->values &&
           value_extend(row->values,
                        json_pack("{so so so}", "retained_bytes", value_count(own.bytes), "share",
                                  value_share(own.bytes, total), "share_of_largest",
                                  value_share(own.bytes, largest.bytes)),
                        error);
}

static bool retainer_row(const struct table *table, size_t index, struct row *row,
                         struct heap_error *error) {
    uint64_t cells;
    if (!heap_chain_length(table->heap, object_in_row(table, index), &cells, error) ||
        !instance_row(table, index, row, error)) {
        return false;
    }
    if (cells == 1) {
        return true;
    }
    return value_extend(row->values,
                        json_pack("{so so}", "cells", value_count(cells), "preview",
                                  json_sprintf("list, %s cells", format_count(cells).text)),
                        error);
}

static bool top_row(const struct table *table, size_t index, struct row *row,
                    struct heap_error *error) {
    return retainer_row(table, index, row, error) &&
           rows_add_path(row->values, table->heap, object_in_row(table, index), error);
}

/* Its name in the level above, as a file has in its directory; or its path, if that is no name. */
static bool dominated_row(const struct table *table, size_t index, struct row *row,
                          struct heap_error *error) {
    heap_id object = object_in_row(table, index);
    CLEANUP(heap_path_deinit) struct heap_path path = {0};
    struct heap_retention retention;
    if (!retainer_row(table, index, row, error) ||
        !heap_path_to(table->heap, object, &path, error) ||
        !heap_retention(table->heap, object, &retention, error)) {
        return false;
    }
    size_t first = path.count > 0 ? path.count - 1 : 0;
    while (first > 0 && path.steps[first - 1].object != retention.dominator) {
        first--;
    }
    json_auto_t *steps = value_path(&(struct heap_path){path.steps + first, path.count - first});
    struct cell text;
    format_path(steps, &text);
    return (steps || heap_fail_memory(error)) &&
           value_extend(row->values, json_pack("{so}", "held_as", value_text(text.text)), error);
}

static const struct column retainer_columns[] = {
    {"retained_bytes", "retained", FORMAT_BYTES},
    {"share", "share", FORMAT_SHARE},
    {"share_of_largest", "", FORMAT_BAR},
    {"held_as", "held as", FORMAT_TEXT},
    {"type", "type", FORMAT_TEXT},
    {"preview", "value", FORMAT_TEXT},
    {"address", "address", FORMAT_TEXT},
    {0},
};

/* The objects that retain most, each with its path. */
static bool page_top(struct page *page, struct heap *heap, size_t limit, struct heap_error *error) {
    static const struct column columns[] = {
        {"retained_bytes", "retained", FORMAT_BYTES},
        {"share", "share", FORMAT_SHARE},
        {"bytes", "own", FORMAT_BYTES},
        {"address", "address", FORMAT_TEXT},
        {"type", "type", FORMAT_TEXT},
        {"variable", "variable", FORMAT_TEXT},
        {"path", "path", FORMAT_PATH},
        {"preview", "value", FORMAT_TEXT},
        {0},
    };
    struct table table = {
        .key = "rows",
        .columns = columns,
        .if_empty = nothing_reachable,
        .source = top_row,
        .heap = heap,
    };
    struct heap_objects largest;
    page_set_title(page, "largest");
    return heap_largest(heap, limit, &largest, error) && add_objects(page, table, &largest, error);
}

bool page_dominated(struct page *page, struct heap *heap, heap_id object,
                    struct heap_error *error) {
    struct table table = {
        .key = "rows",
        .columns = retainer_columns,
        .if_empty = object == HEAP_NO_OBJECT ? nothing_reachable : "It retains no other object.",
        .source = dominated_row,
        .heap = heap,
    };
    struct heap_object holder = {.type = "dominators"};
    struct heap_objects children;
    if ((object != HEAP_NO_OBJECT && !heap_describe(heap, object, &holder, error)) ||
        !heap_dominated(heap, object, &children, error)) {
        return false;
    }
    page_set_title(page, "%s", holder.type);
    return add_objects(page, table, &children, error);
}

bool page_instances(struct page *page, struct heap *heap, const char *type,
                    struct heap_error *error) {
    struct table table = {
        .key = "rows",
        .columns = retainer_columns,
        .if_empty = "No reachable object has this type.",
        .source = instance_row,
        .heap = heap,
    };
    struct heap_objects instances;
    page_set_title(page, "%s", type);
    return heap_group_members(heap, HEAP_GROUP_TYPE, type, &instances, error) &&
           add_objects(page, table, &instances, error);
}

/* clang-format off */
#define GROUP_COLUMNS(key, heading) {                                                              \
        {"retained_bytes", "retained", FORMAT_BYTES},                                              \
        {"share", "share", FORMAT_SHARE},                                                          \
        {"share", "", FORMAT_BAR},                                                                 \
        {"bytes", "size", FORMAT_BYTES},                                                           \
        {"objects", "objects", FORMAT_COUNT},                                                      \
        {key, heading, FORMAT_TEXT},                                                               \
    }
/* clang-format on */

static const struct group_view {
    const char *key;
    const char *title;
    struct column columns[7];
} group_views[] = {
    [HEAP_GROUP_TYPE] = {"type", "types", GROUP_COLUMNS("type", "type")},
    [HEAP_GROUP_ROOT] = {"root", "by root", GROUP_COLUMNS("root", "root")},
    [HEAP_GROUP_SITE] = {"site", "by site", GROUP_COLUMNS("site", "allocation site")},
};

struct group_table {
    enum heap_grouping grouping;
    bool has_members; /* which only JSON shows */
    struct heap_groups groups;
};

static void release_groups(void *context) {
    struct group_table *table = context;
    heap_groups_deinit(&table->groups);
    free(table);
}

/* A group's address, path and, unless it is one, type are those of its largest member. */
static bool group_row(const struct table *table, size_t index, struct row *row,
                      struct heap_error *error) {
    const struct group_table *context = table->context;
    const struct heap_group *group = &context->groups.items[index];
    uint64_t total;
    if (!heap_retained_total(table->heap, &total, error)) {
        return false;
    }
    row->link = context->grouping == HEAP_GROUP_TYPE
                    ? (struct link){.kind = LINK_TYPE, .name = group->name}
                    : link_to_object(group->largest);
    if (!context->has_members || group->largest == HEAP_NO_OBJECT) {
        row->values = json_pack("{sn sn s[]}", "address", "type", "path");
    } else {
        json_t *path = value_path_to(table->heap, group->largest, error);
        row->values = path ? value_object(table->heap, group->largest, error) : NULL;
        if (!value_extend(row->values, json_pack("{so}", "path", path), error)) {
            return false;
        }
        json_object_del(row->values, "preview");
    }
    return value_extend(row->values,
                        json_pack("{so so so so so}", group_views[context->grouping].key,
                                  value_text(group->name), "objects",
                                  value_count(group->amount.objects), "bytes",
                                  value_count(group->amount.bytes), "retained_bytes",
                                  value_count(group->retained_bytes), "share",
                                  value_share(group->retained_bytes, total)),
                        error);
}

static bool add_groups(struct page *page, struct heap *heap, enum heap_grouping grouping,
                       size_t limit, bool has_members, struct heap_error *error) {
    AUTO_FREE struct group_table *context = malloc(sizeof *context);
    if (!context) {
        return heap_fail_memory(error);
    }
    context->grouping = grouping;
    context->has_members = has_members;
    if (!heap_group(heap, grouping, &context->groups, error)) {
        return false;
    }
    struct table table = {
        .key = "rows",
        .columns = group_views[grouping].columns,
        .if_empty = nothing_reachable,
        .row_count = MIN(context->groups.count, limit),
        .source = group_row,
        .heap = heap,
        .release = release_groups,
    };
    table.context = TAKE(context);
    page_set_title(page, "%s", group_views[grouping].title);
    page_add_table(page, table);
    return true;
}

bool page_groups(struct page *page, struct heap *heap, enum heap_grouping grouping, size_t limit,
                 struct heap_error *error) {
    return add_groups(page, heap, grouping, limit, false, error);
}

static bool build_top(struct page *page, struct heap *heap, const struct invocation *invocation,
                      struct heap_error *error) {
    size_t limit = USUAL_ROWS;
    unsigned grouping = 0;
    uint64_t total;
    if (!rows_limit(invocation, "limit", &limit, error) ||
        !invocation_choice(invocation, "group", &grouping, error) ||
        !heap_retained_total(heap, &total, error)) {
        return false;
    }
    page_add_facts(page, json_pack("{so}", "total_bytes", value_count(total)));
    page_notes(page, heap);
    if (invocation_value(invocation, "group")) {
        return add_groups(page, heap, (enum heap_grouping)grouping, limit,
                          invocation_value(invocation, "json") != NULL, error);
    }
    return page_top(page, heap, limit, error);
}

static const struct command_option top_options[] = {
    {"limit", 'n', "N", "how many rows (20 unless given; 0 for all)"},
    {"group", 0, "type|root|site", "add up by type, by root or by allocation site"},
    {0},
};

const struct command command_top = {
    .name = "top",
    .operands = "TARGET",
    .summary = "The objects that retain the most memory",
    .details = "An object retains what would be freed if it were, external buffers included. "
               "A chain of like cells is one row.",
    .options = top_options,
    .targets = TARGET_ONE,
    .build = build_top,
};
