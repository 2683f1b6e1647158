#include "inspect.h"

#include "native/pages.h"
#include "page/format.h"
#include "page/value.h"

#include <support/text.h>

#include <string.h>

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

/* The command line without the program's directory, which would push the rest off the screen. */
static const char *program_line(const struct heap_info *info) {
    const char *line = info->command[0] ? info->command : info->executable;
    if (!line) {
        return "unknown program";
    }
    const char *slash = memrchr(line, '/', strcspn(line, " "));
    return slash ? slash + 1 : line;
}

void page_notes(struct page *page, const struct heap *heap) {
    struct heap_info info = heap_info(heap);
    json_t *notes = json_array();
    for (size_t i = 0; i < info.note_count; i++) {
        page_add_line(page, TONE_WARNING, NO_LINK, "%s", info.notes[i]);
        page->out_of_memory |= json_array_append_new(notes, value_text(info.notes[i])) != 0;
    }
    page_add_facts(page, json_pack("{so}", "notes", notes));
}

void page_target(struct page *page, const struct heap *heap) {
    struct heap_info info = heap_info(heap);
    page_add_line(page, TONE_STRONG, NO_LINK, "%s (pid %d)", program_line(&info), info.pid);
    page_add_line(page, TONE_PLAIN, NO_LINK, "%s %s, %u-bit, %s, %s collection%s", info.runtime,
                  info.version, info.word_size * 8, heap_state_name(info.state),
                  format_count(info.collections).text, text_plural(info.collections));
    if (info.source == HEAP_SOURCE_PROCESS && info.signal == 0) {
        page_add_line(page, TONE_PLAIN, NO_LINK, "Copied from the live process.");
    }
    page_notes(page, heap);
}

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

bool page_summary(struct page *page, struct heap *heap, struct heap_error *error) {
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

static bool build_summary(struct page *page, struct heap *heap, const struct invocation *invocation,
                          struct heap_error *error) {
    (void)invocation;
    return page_summary(page, heap, error);
}

const struct command command_summary = {
    .name = "summary",
    .operands = "TARGET",
    .summary = "What this is, and where the memory is",
    .targets = TARGET_ONE,
    .build = build_summary,
};
