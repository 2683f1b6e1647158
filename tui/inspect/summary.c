#include "inspect.h"

#include "page/value.h"

static const struct column use_columns[] = {
    {"name", "memory", FORMAT_TEXT},  {"objects", "objects", FORMAT_COUNT},
    {"bytes", "bytes", FORMAT_BYTES}, {"share", "share", FORMAT_SHARE},
    {"share", "", FORMAT_BAR},        {0},
};

static const struct column space_columns[] = {
    {"name", "space", FORMAT_TEXT},
    {"objects", "objects", FORMAT_COUNT},
    {"bytes", "bytes", FORMAT_BYTES},
    {"reachable_objects", "reachable", FORMAT_COUNT},
    {"reachable_bytes", "bytes", FORMAT_BYTES},
    {0},
};

static json_t *target_facts(const struct heap *heap) {
    struct heap_info info = heap_info(heap);
    /* clang-format off */
    return json_pack("{s{soso}sssososisisisososo}",
                     "runtime",
                         "name", value_text(info.runtime),
                         "version", value_text(info.version),
                     "state", heap_state_name(info.state),
                     "command", value_text(info.command),
                     "executable", value_text(info.executable),
                     "pid", info.pid,
                     "signal", info.signal,
                     "word_size", (int)info.word_size,
                     "collections", value_count(info.collections),
                     "truncated_bytes", value_count(info.truncated_bytes),
                     "missing_bytes", value_count(info.missing_bytes));
    /* clang-format on */
}

static void add_use(struct page *page, const char *name, json_t *objects, uint64_t bytes,
                    uint64_t held_bytes) {
    json_t *values = json_pack("{sssososo}", "name", name, "objects", objects, "bytes",
                               value_count(bytes), "share", value_share(bytes, held_bytes));
    page_add_row(page, (struct row){.values = values});
}

static void add_uses(struct page *page, const struct heap_summary *summary) {
    uint64_t held = summary->held_bytes;
    page_add_table(page, (struct table){.columns = use_columns});
    add_use(page, "reachable", value_count(summary->reachable.objects), summary->reachable.bytes,
            held);
    add_use(page, "garbage", value_count(summary->unreachable.objects), summary->unreachable.bytes,
            held);
    add_use(page, "free", json_null(), summary->free_bytes, held);
    add_use(page, "external", json_null(), summary->external_bytes, held);
    json_t *total = json_pack("{ssso}", "name", "held", "bytes", value_count(held));
    page_add_row(page, (struct row){.values = total, .tone = TONE_STRONG});
}

static void add_spaces(struct page *page, const struct heap_summary *summary) {
    page_add_table(page, (struct table){.key = "spaces", .columns = space_columns});
    for (size_t i = 0; i < summary->space_count; i++) {
        const struct heap_space *space = &summary->spaces[i];
        json_t *values =
            json_pack("{sssosososo}", "name", space->name, "objects",
                      value_count(space->all.objects), "bytes", value_count(space->all.bytes),
                      "reachable_objects", value_count(space->reachable.objects), "reachable_bytes",
                      value_count(space->reachable.bytes));
        page_add_row(page, (struct row){.values = values});
    }
}

static bool build_summary(struct page *page, struct heap *heap, const struct invocation *invocation,
                          struct heap_error *error) {
    (void)invocation;
    struct heap_summary summary;
    if (!heap_summarize(heap, &summary, error)) {
        return false;
    }
    page_set_title(page, "summary");
    page_add_facts(page, target_facts(heap));
    page_add_facts(page, json_pack("{sososososo}", "reachable", value_amount(summary.reachable),
                                   "unreachable", value_amount(summary.unreachable), "free_bytes",
                                   value_count(summary.free_bytes), "external_bytes",
                                   value_count(summary.external_bytes), "held_bytes",
                                   value_count(summary.held_bytes)));
    page_target(page, heap);
    if (!page_crash(page, heap, error)) {
        return false;
    }
    add_uses(page, &summary);
    add_spaces(page, &summary);
    return true;
}

const struct command command_summary = {
    .name = "summary",
    .operands = "TARGET",
    .summary = "What this is, and where the memory is",
    .targets = TARGET_ONE,
    .build = build_summary,
};
