/* The first screen. It is rebuilt as each stage of the analysis ends. */
#include "views.h"

#include "check/pages.h"
#include "inspect/inspect.h"
#include "memory/rows.h"
#include "page/value.h"

#include <support/text.h>

#include <string.h>
#include <sys/param.h>

enum {
    BAR_WIDTH = 28,
    LISTED_FINDINGS = 3,
    SHORT_PREVIEW = 16,
    REACHABLE_ROW = 1, /* of the table "memory" */
};

static const struct column suspect_columns[] = {
    {"retained_bytes", "retained", FORMAT_BYTES},
    {"share", "share", FORMAT_SHARE},
    {"share", "", FORMAT_BAR},
    {"growth", "growth", FORMAT_BYTES_DELTA},
    {"variable", "variable", FORMAT_TEXT},
    {"path", "held by", FORMAT_PATH},
    {"what", "what", FORMAT_TEXT},
    {0},
};

static const struct column outline_columns[] = {
    {"retained_bytes", "retained", FORMAT_BYTES},
    {"share", "share", FORMAT_SHARE},
    {"share", "", FORMAT_BAR},
    {"growth", "growth", FORMAT_BYTES_DELTA},
    {"held_as", "held as", FORMAT_PATH},
    {"what", "what", FORMAT_TEXT},
    {0},
};

static void add_use(struct page *page, const char *name, enum ink ink, struct heap_amount amount,
                    uint64_t held_bytes) {
    double share = held_bytes > 0 ? (double)amount.bytes / (double)held_bytes : 0;
    struct painting line = {0};
    paint(&line, INK_PLAIN, "%-9s %10s %6.1f%%  ", name, format_bytes(amount.bytes).text,
          share * 100);
    paint_bar(&line, ink, share, BAR_WIDTH);
    if (amount.objects > 0) {
        paint(&line, INK_DIM, "  %s object%s", format_count(amount.objects).text,
              text_plural(amount.objects));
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
    page_add_table(page, (struct table){.key = "memory", .columns = painted_columns});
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
    page_add_table(page, (struct table){.key = "verdict", .columns = painted_columns});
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

/* A row for `count` objects like this one, without what holds them. */
static json_t *value_holding(struct heap *heap, heap_id id, uint64_t count, bool is_chain,
                             uint64_t bytes, struct heap_error *error) {
    struct heap_object object;
    uint64_t total;
    if (!heap_describe(heap, id, &object, error) || !heap_retained_total(heap, &total, error)) {
        return NULL;
    }
    char what[2 * HEAP_NAME_SIZE];
    if (count > 1) {
        bool is_list = text_starts_with(object.type, "list");
        snprintf(what, sizeof what, "%s%s %s", is_chain ? "list of " : "", format_count(count).text,
                 is_chain && is_list ? "cells" : object.type);
    } else {
        bool adds_nothing = !object.is_array || strlen(object.preview) > SHORT_PREVIEW;
        snprintf(what, sizeof what, "%s%s%.*s", object.type, adds_nothing ? "" : " ",
                 adds_nothing ? 0 : SHORT_PREVIEW, object.preview);
    }
    return value_or_fail(json_pack("{sososo}", "retained_bytes", value_count(bytes), "share",
                                   value_share(bytes, total), "what", value_text(what)),
                         error);
}

/* Of what is at the same path in the previous capture, if its sizes are known. */
static bool add_growth(json_t *values, const struct session *session, heap_id object,
                       uint64_t bytes, struct heap_error *error) {
    heap_id earlier = HEAP_NO_OBJECT;
    struct heap_retention before;
    if (session->previous_is_analysed &&
        !heap_counterpart(session->heap, object, session->previous, &earlier, error)) {
        return false;
    }
    return earlier == HEAP_NO_OBJECT ||
           (heap_retention(session->previous, earlier, &before, error) &&
            value_extend(values, json_pack("{sI}", "growth", (json_int_t)(bytes - before.bytes)),
                         error));
}

static bool add_suspects(struct page *page, const struct session *session,
                         struct heap_error *error) {
    if (!session_knows(session, STAGE_SUSPECTS)) {
        add_excuse(page, session, STAGE_SUSPECTS, "Leak suspects");
        return true;
    }
    page_add_table(page, (struct table){
                             .key = "suspects",
                             .columns = suspect_columns,
                             .title = "Leak suspects",
                             .if_empty = heap_info(session->heap).state == HEAP_TORN
                                             ? "None in what can be read of the heap."
                                             : "None: memory does not pile up in any one place.",
                         });
    const struct heap_suspects *suspects = &session->analysis.suspects;
    for (const struct heap_suspect *suspect = suspects->items;
         suspect < suspects->items + suspects->count; suspect++) {
        json_auto_t *values =
            value_holding(session->heap, suspect->object,
                          suspect->kind == HEAP_SUSPECT_OBJECT ? 1 : suspect->count,
                          suspect->kind == HEAP_SUSPECT_CHAIN, suspect->retained_bytes, error);
        if (!values || !rows_add_path(values, session->heap, suspect->object, error) ||
            (suspect->kind != HEAP_SUSPECT_CROWD &&
             !add_growth(values, session, suspect->object, suspect->retained_bytes, error))) {
            return false;
        }
        page_add_row(page,
                     (struct row){.values = TAKE(values), .link = link_to_object(suspect->object)});
    }
    return true;
}

static void paint_stems(struct painting *line, const struct outline *outline,
                        const struct branch *branch) {
    if (branch->depth > 0) {
        paint_stems(line, outline, &outline->branches[branch->holder]);
        paint(line, INK_DIM, "%s", branch->is_last ? "  " : glyph("│ ", "| "));
    }
}

/* The lines of the tree, and then the part of the path that lies below the holder. */
static json_t *value_branch_name(struct heap *heap, const struct outline *outline,
                                 const struct branch *branch, struct heap_error *error) {
    CLEANUP(heap_path_deinit) struct heap_path path = {0};
    if (!heap_path_to(heap, branch->object, &path, error)) {
        return NULL;
    }
    struct painting line = {0};
    size_t first = 0;
    if (branch->depth > 0) {
        const struct branch *holder = &outline->branches[branch->holder];
        paint_stems(&line, outline, holder);
        paint(&line, INK_DIM, "%s", branch->is_last ? glyph("└ ", "` ") : glyph("├ ", "+ "));
        for (size_t step = 0; step < path.count; step++) {
            first = path.steps[step].object == holder->object ? step + 1 : first;
        }
    }
    for (size_t step = first; step < path.count; step++) {
        paint(&line, INK_PLAIN, "%s", path.steps[step].label);
    }
    json_auto_t *painted = painting_finish(&line);
    return value_or_fail(json_pack("{sO}", "held_as", json_object_get(painted, "text")), error);
}

static bool add_outline(struct page *page, const struct session *session,
                        struct heap_error *error) {
    const struct outline *outline = &session->analysis.outline;
    page_add_table(page, (struct table){.key = "outline",
                                        .columns = outline_columns,
                                        .title = "Who holds the memory"});
    for (size_t index = 0; session_knows(session, STAGE_OUTLINE) && index < outline->count;
         index++) {
        const struct branch *branch = &outline->branches[index];
        json_auto_t *values = value_holding(session->heap, branch->object, branch->cells, true,
                                            branch->retained_bytes, error);
        json_t *name = values ? value_branch_name(session->heap, outline, branch, error) : NULL;
        if (!name || !value_extend(values, name, error) ||
            !add_growth(values, session, branch->object, branch->retained_bytes, error)) {
            return false;
        }
        page_add_row(page,
                     (struct row){.values = TAKE(values), .link = link_to_object(branch->object)});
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
    return add_suspects(page, session, error) && add_outline(page, session, error);
}

static bool pane_of_overview(struct page *page, struct view *view, const struct row *row,
                             const struct session *session, struct heap_error *error) {
    static const struct column part_columns[] = {
        {"bytes", NULL, FORMAT_BYTES},
        {"share", NULL, FORMAT_BAR},
        {"objects", NULL, FORMAT_COUNT},
        {"type", NULL, FORMAT_TEXT},
        {0},
    };
    size_t index;
    if (!listing_selected_in(&view->listing, "suspects", &index)) {
        return pane_of_finding(page, view, row, session, error);
    }
    const struct heap_suspect *suspect = &session->analysis.suspects.items[index];
    page_set_title(page, "what the selected suspect is made of");
    page_add_table(page, (struct table){.columns = part_columns});
    for (const struct heap_part *part = suspect->parts; part < suspect->parts + suspect->part_count;
         part++) {
        /* clang-format off */
        json_t *values = json_pack("{sosososo}",
                                   "bytes", value_count(part->amount.bytes),
                                   "share", value_share(part->amount.bytes, suspect->retained_bytes),
                                   "objects", value_count(part->amount.objects),
                                   "type", value_text(part->type));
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

static bool follow_overview(struct view *view, const struct row *row, const struct session *session,
                            struct place *to, struct heap_error *error) {
    size_t index;
    if (listing_selected_in(&view->listing, "memory", &index)) {
        to->type = index == REACHABLE_ROW ? &view_tree : &view_map;
    } else if (listing_selected_in(&view->listing, "verdict", &index)) {
        to->type = &view_findings;
    }
    return follow_finding(view, row, session, to, error);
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
    .follow = follow_overview,
    .pane = pane_of_overview,
    .pane_height = 6,
    .filler = "outline",
    .pane_width = 58,
    .is_light = true,
    .hints = HINTS(ACTION_FOLLOW, ACTION_PATH, ACTION_TREE, ACTION_TYPES, ACTION_ROOTS,
                   ACTION_FINDINGS, ACTION_BLOCKS, ACTION_REGIONS, ACTION_STACKS, ACTION_LEAKS),
};
