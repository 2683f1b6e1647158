#include "cli/parse.h"
#include "ignore.h"
#include "inspect/inspect.h"
#include "page/value.h"
#include "rows.h"

#include <sys/param.h>

enum {
    USUAL_PATHS = 3,
    USUAL_REFERRERS = 20,
};

static bool add_steps(struct page *page, struct heap *heap, const struct heap_path *path,
                      struct heap_error *error) {
    for (size_t i = 0; i < path->count; i++) {
        const struct heap_path_step *step = &path->steps[i];
        json_auto_t *values = rows_brief_object(heap, step->object, error);
        AUTO_FREE char *label = NULL;
        if (!values) {
            return false;
        }
        if (asprintf(&label, "%s%s", i == 0 ? "" : "  ", step->label) < 0) {
            label = NULL;
            return heap_fail_memory(error);
        }
        if (!value_extend(values, json_pack("{so}", "step", value_text(label)), error)) {
            return false;
        }
        json_t *variable = i == 0 ? rows_variable(heap, path, error) : json_null();
        if (!variable || !value_extend(values, json_pack("{so}", "variable", variable), error)) {
            return false;
        }
        page_add_row(page, (struct row){.values = TAKE(values),
                                        .tone = i == 0 ? TONE_STRONG : TONE_PLAIN,
                                        .link = link_to_object(step->object)});
    }
    return true;
}

static bool add_paths(struct page *page, struct heap *heap, const struct heap_path_query *query,
                      struct heap_error *error) {
    static const struct column columns[] = {
        {"step", "path", FORMAT_TEXT},
        {"variable", "variable", FORMAT_TEXT},
        {"address", "address", FORMAT_TEXT},
        {"type", "type", FORMAT_TEXT},
        {"bytes", "size", FORMAT_BYTES},
        {"preview", "value", FORMAT_TEXT},
        {0},
    };
    CLEANUP(heap_paths_deinit) struct heap_paths paths = {0};
    if (!heap_paths_to(heap, query, &paths, error)) {
        return false;
    }
    page_add_facts(page, json_pack("{sb so}", "reachable", paths.count > 0, "path",
                                   paths.count > 0 ? value_path(&paths.items[0]) : json_array()));
    page_add_table(page, (struct table){.key = "paths"});
    for (size_t i = 0; i < paths.count; i++) {
        const struct heap_path *path = &paths.items[i];
        page_add_row(page, (struct row){.values = json_pack("{so so}", "root",
                                                            value_text(path->steps[0].label),
                                                            "path", value_path(path))});
    }
    page_add_table(
        page,
        (struct table){
            .columns = columns,
            .if_empty = query->ignored_count > 0
                            ? "Nothing else holds it: without what was ignored, it is unreachable."
                            : "It is unreachable: garbage that the collector has yet to free.",
        });
    for (size_t i = 0; i < paths.count; i++) {
        if (!add_steps(page, heap, &paths.items[i], error)) {
            return false;
        }
    }
    return true;
}

bool page_paths(struct page *page, struct heap *heap, heap_id object, struct heap_error *error) {
    page_set_title(page, "paths");
    return add_paths(page, heap, &(struct heap_path_query){.object = object, .limit = USUAL_PATHS},
                     error);
}

struct referrer_table {
    heap_id object;
    struct heap_referrers referrers;
};

static void release_referrers(void *context) {
    struct referrer_table *table = context;
    heap_referrers_deinit(&table->referrers);
    free(table);
}

static bool root_row(struct heap *heap, size_t index, struct row *row, struct heap_error *error) {
    struct heap_root root;
    if (!heap_root(heap, index, &root, error)) {
        return false;
    }
    row->link = (struct link){.kind = LINK_ROOT, .index = index};
    row->tone = TONE_STRONG;
    row->values = json_pack("{so so so so}", "address", value_address(root.value.address), "type",
                            json_sprintf("%s root", heap_root_kind_name(root.kind)), "field",
                            value_text(root.name), "root", value_text(root.name));
    return row->values || heap_fail_memory(error);
}

static bool referrer_row(const struct table *table, size_t index, struct row *row,
                         struct heap_error *error) {
    const struct referrer_table *context = table->context;
    struct heap_referrer referrer = context->referrers.items[index];
    if (referrer.holder == HEAP_NO_OBJECT) {
        return root_row(table->heap, referrer.root, row, error);
    }
    struct heap_path_step step;
    if (!heap_step_between(table->heap, referrer.holder, context->object, &step, error)) {
        return false;
    }
    row->link = link_to_object(referrer.holder);
    row->values = value_object(table->heap, referrer.holder, error);
    return row->values &&
           value_extend(row->values, json_pack("{so}", "field", value_text(step.label)), error) &&
           (referrer.count == 1 ||
            value_extend(row->values, json_pack("{so}", "references", value_count(referrer.count)),
                         error));
}

static bool add_referrers(struct page *page, struct heap *heap, heap_id object, size_t limit,
                          struct heap_error *error) {
    static const struct column columns[] = {
        {"address", "referrer", FORMAT_TEXT}, {"type", "type", FORMAT_TEXT},
        {"field", "through", FORMAT_TEXT},    {"references", "references", FORMAT_COUNT},
        {"preview", "value", FORMAT_TEXT},    {0},
    };
    AUTO_FREE struct referrer_table *context = malloc(sizeof *context);
    if (!context) {
        return heap_fail_memory(error);
    }
    context->object = object;
    if (!heap_referrers(heap, object, &context->referrers, error)) {
        return false;
    }
    size_t count = context->referrers.count;
    page_add_facts(page, json_pack("{so}", "referrer_count", value_count(count)));
    page_add_table(page, (struct table){
                             .key = "referrers",
                             .columns = columns,
                             .if_empty = "Nothing refers to it.",
                             .row_count = MIN(count, limit),
                             .source = referrer_row,
                             .heap = heap,
                             .context = TAKE(context),
                             .release = release_referrers,
                         });
    if (count > limit) {
        page_add_line(page, TONE_DIM, NO_LINK, "%s more refer to it; --referrers 0 lists all.",
                      format_count(count - limit).text);
    }
    return true;
}

bool page_referrers(struct page *page, struct heap *heap, heap_id object,
                    struct heap_error *error) {
    page_set_title(page, "referrers");
    return add_referrers(page, heap, object, SIZE_MAX, error);
}

static bool build_path(struct page *page, struct heap *heap, const struct invocation *invocation,
                       struct heap_error *error) {
    CLEANUP(ignore_options_deinit) struct ignore_options ignored = {0};
    struct heap_path_query query = {.limit = USUAL_PATHS};
    size_t referrer_limit = USUAL_REFERRERS;
    if (!rows_limit(invocation, "limit", &query.limit, error) ||
        !rows_limit(invocation, "referrers", &referrer_limit, error) ||
        !parse_object(heap, invocation->operands.items[0], &query.object, error) ||
        !ignore_options_parse(&ignored, heap, invocation, error) || !heap_trace(heap, error)) {
        return false;
    }
    query.ignored = ignored.rules.items;
    query.ignored_count = ignored.rules.count;
    json_t *object = value_object(heap, query.object, error);
    if (!object) {
        return false;
    }
    page_set_title(page, "paths");
    page_add_facts(page, object);
    page_notes(page, heap);
    return add_paths(page, heap, &query, error) &&
           add_referrers(page, heap, query.object, referrer_limit, error);
}

static const struct command_option path_options[] = {
    {"ignore", 0, "REFERENCE", "pretend that a root or a field is not there; may be repeated"},
    {"limit", 'n', "N", "how many roots to give a path from (3 unless given; 0 for all)"},
    {"referrers", 0, "N", "how many referrers to list (20 unless given; 0 for all)"},
    {0},
};

const struct command command_path = {
    .name = "path",
    .operands = "TARGET OBJECT",
    .summary = "Why an object is alive: its paths from roots, and its referrers",
    .details = "OBJECT is an address or the name of a root. A REFERENCE is a root's name, an "
               "address (for all its fields), OBJECT.FIELD, OBJECT[INDEX], TYPE.FIELD or .FIELD.",
    .options = path_options,
    .targets = TARGET_ONE,
    .min_operands = 1,
    .max_operands = 1,
    .build = build_path,
};
