/* The first screen. It is rebuilt as each stage of the analysis ends. */
#include "views.h"

#include "check/pages.h"
#include "inspect/inspect.h"
#include "native/pages.h"
#include "page/value.h"

#include <string.h>
#include <sys/param.h>

enum {
    BAR_WIDTH = 28,
    LISTED_FINDINGS = 3,
};

static const struct column suspect_columns[] = {
    {"retained_bytes", "retained", FORMAT_BYTES},
    {"share", "share", FORMAT_SHARE},
    {"share", "", FORMAT_BAR},
    {"path", "held by", FORMAT_PATH},
    {"type", "what", FORMAT_TEXT},
    {0},
};

static void add_use(struct page *page, const char *name, enum ink ink, struct heap_amount amount,
                    uint64_t held_bytes) {
    double share = held_bytes > 0 ? (double)amount.bytes / (double)held_bytes : 0;
    struct cell bar;
    format_bar(share, BAR_WIDTH, &bar);
    struct painting line = {0};
    paint(&line, INK_PLAIN, "%-9s %10s %6.1f%%  ", name, format_bytes(amount.bytes).text,
          share * 100);
    int length = (int)strcspn(bar.text, " ");
    paint(&line, ink, "%.*s", length, bar.text);
    paint_repeated(&line, INK_DIM, glyph("·", "."), (int)strlen(bar.text) - length);
    if (amount.objects > 0) {
        paint(&line, INK_DIM, "  %s object%s", format_count(amount.objects).text,
              amount.objects == 1 ? "" : "s");
    }
    page_add_painting(page, &line);
}

/* Stands in for the part of the page whose stage has no result. */
static void add_excuse(struct page *page, const struct session *session, enum stage stage,
                       const char *title) {
    struct painting line = {0};
    page_add_table(page, (struct table){.columns = painted_columns});
    paint(&line, INK_TITLE, "%s  ", title);
    if (session->analysis.failed[stage]) {
        paint(&line, INK_BAD, "%s", session->analysis.errors[stage].message);
    } else {
        paint(&line, INK_DIM, "%s",
              session->is_paused ? "cancelled; Enter resumes the analysis" : "working...");
    }
    page_add_painting(page, &line);
}

static void add_memory(struct page *page, const struct session *session) {
    if (!session_knows(session, STAGE_SUMMARY)) {
        add_excuse(page, session, STAGE_SUMMARY, "Memory");
        return;
    }
    struct painting line = {0};
    page_add_table(page, (struct table){.columns = painted_columns});
    paint(&line, INK_TITLE, "Memory   ");
    const struct heap_summary *summary = &session->analysis.summary;
    uint64_t held = summary->held_bytes;
    paint(&line, INK_STRONG, "%s", format_bytes(held).text);
    paint(&line, INK_DIM, " held by the runtime");
    page_add_painting(page, &line);
    add_use(page, "reachable", INK_BLUE, summary->reachable, held);
    add_use(page, "garbage", INK_AMBER, summary->unreachable, held);
    add_use(page, "free", INK_DIM, (struct heap_amount){.bytes = summary->free_bytes}, held);
    add_use(page, "external", INK_PURPLE, (struct heap_amount){.bytes = summary->external_bytes},
            held);
}

static void add_verdict(struct page *page, const struct session *session) {
    if (!session_knows(session, STAGE_CHECK)) {
        add_excuse(page, session, STAGE_CHECK, "Verdict");
        return;
    }
    const struct heap_check *check = session->analysis.check;
    struct painting line = {0};
    page_add_table(page, (struct table){.columns = painted_columns});
    paint_verdict(&line, check);
    paint(&line, INK_DIM, "%s",
          check->finding_count > LISTED_FINDINGS || !check->is_complete ? "; ! says more" : "");
    page_add_painting(page, &line);

    page_add_table(page, (struct table){.key = "findings", .columns = wrapped_columns});
    for (size_t index = 0; index < MIN(check->finding_count, LISTED_FINDINGS); index++) {
        const struct heap_finding *finding = &check->findings[index];
        bool is_error = finding->severity == HEAP_SEVERITY_ERROR;
        char text[CELL_SIZE];
        snprintf(text, sizeof text, "%s: %s", finding->rule->name, finding->message);
        page_add_row(page,
                     (struct row){json_pack("{so}", "text", value_text(text)),
                                  is_error ? TONE_BAD : TONE_WARNING, link_to_finding(finding)});
    }
}

static json_t *suspect_kind(const struct heap_suspect *suspect, const char *type) {
    char text[2 * HEAP_NAME_SIZE];
    if (suspect->kind == HEAP_SUSPECT_OBJECT) {
        snprintf(text, sizeof text, "%s", type);
    } else {
        snprintf(text, sizeof text, "%s%s %s",
                 suspect->kind == HEAP_SUSPECT_CHAIN ? "list of " : "",
                 format_count(suspect->count).text, type);
    }
    return value_text(text);
}

static bool add_suspects(struct page *page, const struct session *session,
                         struct heap_error *error) {
    if (!session_knows(session, STAGE_SUSPECTS)) {
        add_excuse(page, session, STAGE_SUSPECTS, "Leak suspects");
        return true;
    }
    uint64_t total;
    if (!heap_retained_total(session->heap, &total, error)) {
        return false;
    }
    page_add_table(page, (struct table){
                             .key = "suspects",
                             .columns = suspect_columns,
                             .title = "Leak suspects",
                             .if_empty = "None: memory does not pile up in any one place.",
                         });
    const struct heap_suspects *suspects = &session->analysis.suspects;
    for (const struct heap_suspect *suspect = suspects->items;
         suspect < suspects->items + suspects->count; suspect++) {
        struct heap_object object;
        json_t *path = NULL;
        if (!heap_describe(session->heap, suspect->object, &object, error) ||
            !(path = value_path_to(session->heap, suspect->object, error))) {
            return false;
        }
        uint64_t bytes = suspect->retained_bytes;
        json_t *values = json_pack("{sosososo}", "retained_bytes", value_count(bytes), "share",
                                   value_share(bytes, total), "path", path, "type",
                                   suspect_kind(suspect, object.type));
        page_add_row(page, (struct row){.values = values, .link = link_to_object(suspect->object)});
    }
    return true;
}

static bool build_overview(struct page *page, const struct place *place,
                           const struct session *session, struct heap_error *error) {
    (void)place;
    page_target(page, session->heap);
    if (!page_crash(page, session->heap, error)) {
        return false;
    }
    add_memory(page, session);
    add_verdict(page, session);
    return add_suspects(page, session, error);
}

static bool pane_of_overview(struct page *page, struct view *view, const struct row *row,
                             const struct session *session, struct heap_error *error) {
    static const struct column part_columns[] = {
        {"bytes", NULL, FORMAT_BYTES}, {"share", NULL, FORMAT_BAR}, {"objects", NULL, FORMAT_COUNT},
        {"type", NULL, FORMAT_TEXT},   {"code", NULL, FORMAT_TEXT}, {0},
    };
    size_t index;
    if (!listing_selected_in(&view->listing, "suspects", &index)) {
        return pane_of_finding(page, view, row, session, error);
    }
    const struct heap_suspect *suspect = &session->analysis.suspects.items[index];
    page_set_title(page, "what it is made of");
    page_add_table(page, (struct table){.columns = part_columns});
    for (const struct heap_part *part = suspect->parts; part < suspect->parts + suspect->part_count;
         part++) {
        /* clang-format off */
        json_t *values = json_pack("{sososososo}",
                                   "bytes", value_count(part->amount.bytes),
                                   "share", value_share(part->amount.bytes, suspect->retained_bytes),
                                   "objects", value_count(part->amount.objects),
                                   "type", value_text(part->type),
                                   "code", value_text(part->code));
        /* clang-format on */
        page_add_row(page, (struct row){.values = values});
    }
    if (suspect->external_bytes > 0) {
        json_t *values =
            json_pack("{sososs}", "bytes", value_count(suspect->external_bytes), "share",
                      value_share(suspect->external_bytes, suspect->retained_bytes), "type",
                      "external buffers");
        page_add_row(page, (struct row){.values = values});
    }
    return pane_add_object(page, session, suspect->object, error);
}

static void select_culprit(struct view *view, const struct session *session) {
    (void)session;
    view->listing.cursor = 0;
    if (!listing_select_row(&view->listing, "findings", 0)) {
        listing_select_row(&view->listing, "suspects", 0);
    }
}

const struct view_type view_overview = {
    .title = "overview",
    .build = build_overview,
    .select = select_culprit,
    .follow = follow_finding,
    .pane = pane_of_overview,
    .hints = HINTS(ACTION_FOLLOW, ACTION_PATH, ACTION_TREE, ACTION_TYPES, ACTION_ROOTS,
                   ACTION_FINDINGS, ACTION_BLOCKS, ACTION_REGIONS, ACTION_STACKS, ACTION_LEAKS),
};
