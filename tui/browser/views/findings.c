/* The validator's findings: a row for each, and the whole of the selected one in the pane. */
#include "views.h"

#include "check/pages.h"
#include "page/format.h"
#include "page/value.h"

#include <support/text.h>

static const struct column finding_columns[] = {
    {"severity", "severity", FORMAT_TEXT},
    {"rule", "rule", FORMAT_TEXT},
    {"message", "what was seen", FORMAT_TEXT},
    {0},
};

static const struct column skipped_columns[] = {
    {"rule", "skipped rule", FORMAT_TEXT},
    {"reason", "why", FORMAT_TEXT},
    {0},
};

void paint_verdict(struct painting *line, const struct heap_check *check) {
    static const enum ink inks[] = {
        [HEAP_CLEAN] = INK_GOOD, [HEAP_CORRUPT] = INK_BAD, [HEAP_INCONCLUSIVE] = INK_WARNING};
    uint64_t findings = check->finding_count + check->unlisted_count;
    paint(line, INK_TITLE, "Verdict  ");
    paint(line, inks[check->verdict], "%s", heap_verdict_name(check->verdict));
    paint(line, INK_DIM, "  %s finding%s in %s objects",
          findings > 0 ? format_count(findings).text : "no", text_plural(findings),
          format_count(check->objects).text);
    if (check->unlisted_count > 0) {
        paint(line, INK_DIM, ", %s unlisted", format_count(check->unlisted_count).text);
    }
}

/* With no finding to show, what would have made one. */
static void add_rules(struct page *page) {
    static const struct column columns[] = {
        {"rule", "rule", FORMAT_TEXT}, {"invariant", "what it demands", FORMAT_TEXT}, {0}};
    page_add_table(page, (struct table){.columns = columns});
    const struct heap_rule *rule;
    for (size_t index = 0; (rule = heap_rule_at(index)); index++) {
        json_t *values = json_pack("{ssss}", "rule", rule->name, "invariant", rule->invariant);
        page_add_row(page, (struct row){.values = values});
    }
}

static bool page_findings(struct page *page, struct heap *heap, struct heap_error *error) {
    const struct heap_check *check = heap_check(heap, error);
    if (!check) {
        return false;
    }
    struct painting line = {0};
    paint_verdict(&line, check);
    page_add_painting(page, &line);
    if (!page_check(page, heap, error)) {
        return false;
    }
    page_hide_prose(page);
    page_set_columns(page, "findings", finding_columns);
    page_set_columns(page, "skipped", skipped_columns);
    if (check->finding_count == 0) {
        add_rules(page);
    }
    return true;
}

static void add_finding(struct page *page, const struct heap_finding *finding) {
    enum tone tone = finding->severity == HEAP_SEVERITY_ERROR ? TONE_BAD : TONE_WARNING;
    page_add_line(page, tone, NO_LINK, "%s: %s", heap_severity_name(finding->severity),
                  finding->rule->name);
    page_add_line(page, TONE_PLAIN, NO_LINK, "%s", finding->message);
    json_auto_t *path = value_path(&finding->path);
    page->out_of_memory |= !path;
    if (finding->path.count > 0) {
        struct cell text;
        format_path(path, &text);
        page_add_line(page, TONE_PLAIN, NO_LINK, "Path: %s", text.text);
    }
    if (finding->cause) {
        page_add_line(page, TONE_PLAIN, NO_LINK, "Likely cause (a guess): %s", finding->cause);
    }
    if (finding->folded > 0) {
        page_add_line(page, TONE_DIM, NO_LINK, "%s more follow from it or are like it.",
                      format_count(finding->folded).text);
    }
    page_add_line(page, TONE_DIM, NO_LINK, "The rule: %s.", finding->rule->invariant);
}

const struct heap_finding *finding_at(const struct session *session, heap_addr slot) {
    const struct heap_check *check =
        session_knows(session, STAGE_CHECK) ? session->analysis.check : NULL;
    for (size_t index = 0; check && index < check->finding_count; index++) {
        if (check->findings[index].has_word && check->findings[index].slot.raw == slot.raw) {
            return &check->findings[index];
        }
    }
    return NULL;
}

void pane_add_finding_at(struct page *page, const struct session *session, heap_addr slot) {
    const struct heap_finding *finding = finding_at(session, slot);
    if (finding) {
        add_finding(page, finding);
    }
}

/* NULL unless the selected row is one of the table "findings". */
static const struct heap_finding *selected_finding(struct view *view, struct heap *heap) {
    size_t index;
    if (!listing_selected_in(&view->listing, "findings", &index)) {
        return NULL;
    }
    /* The table was made from this result, which the heap keeps. */
    struct heap_error cannot_happen;
    const struct heap_check *check = heap_check(heap, &cannot_happen);
    return check ? &check->findings[index] : NULL;
}

bool pane_of_finding(struct page *page, struct view *view, const struct row *row,
                     const struct session *session, struct heap_error *error) {
    const struct heap_finding *finding = selected_finding(view, session->heap);
    if (!finding) {
        return pane_of_link(page, view, row, session, error);
    }
    add_finding(page, finding);
    return true;
}

/* A field is shown in its object. Any other word, such as a ruined header, is shown in memory. */
bool follow_finding(struct view *view, const struct row *row, const struct session *session,
                    struct place *to, struct heap_error *error) {
    (void)error;
    const struct heap_finding *finding = selected_finding(view, session->heap);
    if (!finding || finding->field != HEAP_NO_INDEX) {
        return true;
    }
    if (finding->root != HEAP_NO_INDEX) {
        *to = (struct place){.type = &view_roots, .link = row->link};
    } else if (finding->has_word || !to->type) {
        *to = place_in_memory(finding->has_word ? finding->slot : finding->address);
        to->link = row->link;
    }
    return true;
}

const struct view_type view_findings = {
    .title = "findings",
    .page_of_heap = page_findings,
    .follow = follow_finding,
    .pane = pane_of_finding,
    .pane_height = 9,
};
