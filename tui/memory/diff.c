#include "cli/parse.h"
#include "page/print.h"
#include "page/value.h"
#include "rows.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
    USUAL_ROWS = 20
};

struct comparison {
    struct heap_diff *diff;
    struct heap_comparison result;
    bool has_links; /* to the last heap, which is still open */
};

static void release_comparison(void *context) {
    struct comparison *comparison = context;
    heap_diff_destroy(comparison->diff);
    free(comparison);
}

static json_t *value_steps(const struct heap_change *change) {
    json_t *steps = json_array();
    for (size_t i = 0; i < change->path_length; i++) {
        steps = value_append(steps, value_text(change->path[i]));
    }
    return steps;
}

static bool change_row(const struct table *table, size_t index, struct row *row,
                       struct heap_error *error) {
    const struct comparison *comparison = table->context;
    const struct heap_change *change = &comparison->result.changes[index];
    row->link = link_to_object(comparison->has_links ? change->example : HEAP_NO_OBJECT);
    row->tone = change->is_steady ? TONE_STRONG : change->bytes_delta > 0 ? TONE_PLAIN : TONE_DIM;
    /* clang-format off */
    row->values = json_pack("{so so so so sI sI sI ss?}",
                            "path", value_steps(change),
                            "variable", value_text(change->variable),
                            "type", value_text(change->type),
                            "site", value_text(change->site),
                            "objects_delta", (json_int_t)change->objects_delta,
                            "bytes_delta", (json_int_t)change->bytes_delta,
                            "own_bytes_delta", (json_int_t)change->own_bytes_delta,
                            "trend", change->is_steady ? "steady" : NULL);
    /* clang-format on */
    return row->values || heap_fail_memory(error);
}

/* Takes over `diff`. Copies the totals to `result`, whose changes belong to the page. */
static bool add_changes(struct page *page, struct heap_diff *diff, size_t limit, bool has_links,
                        struct heap_comparison *result, struct heap_error *error) {
    static const struct column columns[] = {
        {"bytes_delta", "growth", FORMAT_BYTES_DELTA},
        {"objects_delta", "objects", FORMAT_COUNT_DELTA},
        {"trend", "trend", FORMAT_TEXT},
        {"type", "type", FORMAT_TEXT},
        {"variable", "variable", FORMAT_TEXT},
        {"path", "path", FORMAT_PATH},
        {"site", "allocated in", FORMAT_TEXT},
        {0},
    };
    struct comparison *comparison = malloc(sizeof *comparison);
    if (!(comparison || heap_fail_memory(error)) || !heap_diff_compare(diff, result, error)) {
        heap_diff_destroy(diff);
        free(comparison);
        return false;
    }
    *comparison = (struct comparison){.diff = diff, .result = *result, .has_links = has_links};
    page_add_table(page, (struct table){
                             .key = "rows",
                             .columns = columns,
                             .if_empty = "Nothing that is reachable has changed in number or size.",
                             .row_count = MIN(result->change_count, limit),
                             .source = change_row,
                             .context = comparison,
                             .release = release_comparison,
                         });
    int64_t growth = (int64_t)(result->last.bytes - result->first.bytes);
    page_add_facts(page, json_pack("{sI sI}", "bytes_delta", (json_int_t)growth, "objects_delta",
                                   (json_int_t)(result->last.objects - result->first.objects)));
    if (result->change_count > limit) {
        page_add_line(page, TONE_DIM, NO_LINK, "%s more changed; -n 0 lists all.",
                      format_count(result->change_count - limit).text);
    }
    page_add_line(page, TONE_PLAIN, NO_LINK, "The live heap went from %s to %s (%c%s).",
                  format_bytes(result->first.bytes).text, format_bytes(result->last.bytes).text,
                  growth < 0 ? '-' : '+', format_bytes((uint64_t)llabs(growth)).text);
    return true;
}

bool page_diff(struct page *page, struct heap *before, struct heap *after,
               struct heap_error *error) {
    struct heap_diff *diff = heap_diff_create(error);
    if (!diff || !heap_diff_add(diff, before, error) || !heap_diff_add(diff, after, error)) {
        heap_diff_destroy(diff);
        return false;
    }
    struct heap_comparison result;
    page_set_title(page, "changes");
    return add_changes(page, diff, SIZE_MAX, true, &result, error);
}

struct budget {
    const char *text; /* NULL if there is none */
    uint64_t bytes;
    double percent; /* of the first heap; negative if the budget is in bytes */
};

static bool parse_budget(const char *text, struct budget *budget, struct heap_error *error) {
    *budget = (struct budget){.text = text, .percent = -1};
    if (!text) {
        return true;
    }
    struct text_slice slice = parse_trim(text);
    if (slice.length == 0 || slice.start[slice.length - 1] != '%') {
        return parse_size(text, &budget->bytes, error) ||
               heap_fail(
                   error, HEAP_ERROR_ARGUMENT,
                   "--max-growth takes a size or a percentage, such as 10M or 5%%, not \"%s\"",
                   text);
    }
    char *end;
    budget->percent = strtod(slice.start, &end);
    bool is_decimal = end > slice.start && end == slice.start + strspn(slice.start, "+0123456789.");
    return (is_decimal && end + strspn(end, " ") == slice.start + slice.length - 1) ||
           heap_fail(error, HEAP_ERROR_ARGUMENT,
                     "\"%s\" is not a percentage: write it as 5%% or 0.5%%", text);
}

static void judge(struct page *page, struct budget budget, const struct heap_comparison *result,
                  bool is_whole) {
    uint64_t first = result->first.bytes;
    uint64_t growth = result->last.bytes > first ? result->last.bytes - first : 0;
    if (budget.percent >= 0) {
        budget.bytes = (uint64_t)fminl((long double)first * budget.percent / 100, INT64_MAX);
    }
    const char *verdict = "inconclusive";
    if (!is_whole) {
        page->status = STATUS_INCONCLUSIVE;
        page_add_line(
            page, TONE_WARNING, NO_LINK,
            "Inconclusive: the first or last heap is seen only in part, so growth is unknown.");
    } else {
        bool is_over = growth > budget.bytes;
        verdict = is_over ? "over" : "within";
        page->status = is_over ? STATUS_CORRUPT : STATUS_OK;
        page_add_line(page, is_over ? TONE_BAD : TONE_GOOD, NO_LINK, "That is %s the budget of %s.",
                      verdict, format_bytes(budget.bytes).text);
    }
    page_add_facts(page, json_pack("{s{so ss}}", "budget", "bytes", value_count(budget.bytes),
                                   "verdict", verdict));
}

/* Adds a row to the page's last table. One heap is open at a time, so there may be any number. */
static bool add_target(struct page *page, struct heap_diff *diff,
                       const struct invocation *invocation, size_t index, bool *is_whole,
                       struct heap_error *error) {
    struct heap_options options = invocation_heap_options(invocation);
    struct heap *heap = target_open(invocation->targets.items[index], &options, error);
    struct heap_summary summary;
    bool is_added =
        heap && heap_diff_add(diff, heap, error) && heap_summarize_totals(heap, &summary, error);
    struct heap_info info = heap ? heap_info(heap) : (struct heap_info){0};
    heap_close(heap);
    if (!is_added) {
        return false;
    }
    *is_whole &= !info.is_partial || (index > 0 && index + 1 < invocation->targets.count);
    char name[32];
    json_auto_t *values = json_pack(
        "{so so ss?}", "target", value_text(target_name(invocation->targets.items[index], name)),
        "missing_bytes", info.missing_bytes > 0 ? value_count(info.missing_bytes) : json_null(),
        "seen", info.is_partial ? "in part" : NULL);
    if (!value_extend(values, rows_balance(&summary), error)) {
        return false;
    }
    page_add_row(page, (struct row){.values = TAKE(values),
                                    .tone = info.is_partial ? TONE_WARNING : TONE_PLAIN});
    return true;
}

static bool build_diff(struct page *page, const struct invocation *invocation,
                       struct heap_error *error) {
    static const struct column columns[] = {
        {"reachable_bytes", "reachable", FORMAT_BYTES},
        {"garbage_bytes", "garbage", FORMAT_BYTES},
        {"free_bytes", "free", FORMAT_BYTES},
        {"external_bytes", "external", FORMAT_BYTES},
        {"missing_bytes", "missing", FORMAT_BYTES},
        {"seen", "seen", FORMAT_TEXT},
        {"target", "heap", FORMAT_TEXT},
        {0},
    };
    size_t limit = invocation_value(invocation, "json") ? SIZE_MAX : USUAL_ROWS;
    struct budget budget;
    if (invocation->targets.count < 2) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "diff needs two dumps or more, oldest first");
    }
    if (!rows_limit(invocation, "limit", &limit, error) ||
        !parse_budget(invocation_value(invocation, "max-growth"), &budget, error)) {
        return false;
    }
    page_add_table(page, (struct table){.key = "targets", .columns = columns});
    bool is_whole = true;
    struct heap_diff *diff = heap_diff_create(error);
    for (size_t i = 0; diff && i < invocation->targets.count; i++) {
        if (!add_target(page, diff, invocation, i, &is_whole, error)) {
            heap_diff_destroy(TAKE(diff));
        }
    }
    struct heap_comparison result;
    if (!diff || !add_changes(page, diff, limit, false, &result, error)) {
        return false;
    }
    if (budget.text) {
        judge(page, budget, &result, is_whole);
    }
    return true;
}

static enum status run_diff(const struct invocation *invocation) {
    AUTO_PAGE struct page page = {0};
    struct heap_error error;
    return build_diff(&page, invocation, &error) ? invocation_print(invocation, &page)
                                                 : print_failure(&error);
}

static const struct command_option diff_options[] = {
    {"max-growth", 0, "LIMIT", "exit 1 if the live heap grew by more than a size or a percentage"},
    {"limit", 'n', "N", "how many rows (20 unless given, or all in JSON; 0 for all)"},
    {0},
};

const struct command command_diff = {
    .name = "diff",
    .operands = "TARGET TARGET...",
    .summary = "What grew from one dump to the next",
    .details =
        "Give the oldest first. Objects are matched by their path from a root, their type and "
        "their allocation site, and garbage is left out. With three dumps or more, what grew "
        "at every step comes first.",
    .options = diff_options,
    .targets = TARGET_MANY,
    .run = run_diff,
};
