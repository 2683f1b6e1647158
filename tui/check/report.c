#include "report.h"

#include "inspect/inspect.h"
#include "page/format.h"
#include "page/value.h"

#include <support/text.h>

#include <inttypes.h>

struct report {
    struct page *page;
    const struct policy *policy;
    const struct heap_check *check;
    uint64_t counts[HEAP_SEVERITY_NOTE + 1]; /* of the findings that are not accepted */
    uint64_t accepted;
    enum heap_verdict verdict;
    uint64_t live_bytes;
    bool is_over_budget;
};

struct link link_to_finding(const struct heap_finding *finding) {
    if (finding->root != HEAP_NO_INDEX) {
        return (struct link){.kind = LINK_ROOT, .index = finding->root};
    }
    if (finding->field != HEAP_NO_INDEX) {
        return (struct link){
            .kind = LINK_FIELD, .object = finding->object, .index = finding->field};
    }
    const struct heap_path *path = &finding->path;
    if (finding->object != HEAP_NO_OBJECT || path->count == 0) {
        return link_to_object(finding->object);
    }
    /* A bad header makes no object, so go to what refers to it. */
    uint64_t index = path->steps[path->count - 1].field;
    return path->count == 1 ? (struct link){.kind = LINK_ROOT, .index = index}
                            : (struct link){.kind = LINK_FIELD,
                                            .object = path->steps[path->count - 2].object,
                                            .index = index};
}

static bool is_accepted(const struct report *report, const struct heap_finding *finding) {
    return map_find(&report->policy->baseline, finding->fingerprint) != NULL;
}

static enum tone tone_of(enum heap_severity severity) {
    static const enum tone tones[] = {TONE_BAD, TONE_WARNING, TONE_PLAIN};
    return tones[severity];
}

static json_t *address_or_null(heap_addr address) {
    return address.raw != 0 ? value_address(address) : json_null();
}

static json_t *finding_values(const struct heap_finding *finding) {
    bool has_field = finding->field != HEAP_NO_INDEX;
    json_t *index = has_field ? value_count(finding->field) : json_null();
    /* clang-format off */
    return json_pack("{sssssosososososososososososo}",
                     "rule", finding->rule->name,
                     "severity", heap_severity_name(finding->severity),
                     "address", value_address(finding->address),
                     "type", value_text(finding->type),
                     "field", finding->field_name ? value_text(finding->field_name)
                                                  : json_incref(index),
                     "field_index", index,
                     "slot", finding->has_word ? value_address(finding->slot) : json_null(),
                     "word", finding->has_word ? value_word(finding->word) : json_null(),
                     "previous", address_or_null(finding->previous),
                     "message", value_text(finding->message),
                     "likely_cause", value_text(finding->cause),
                     "folded", value_count(finding->folded),
                     "path", value_path(&finding->path),
                     "fingerprint", json_sprintf("%016" PRIx64, finding->fingerprint));
    /* clang-format on */
}

static void add_finding_table(const struct report *report, const char *key, bool accepted) {
    page_add_table(report->page, (struct table){.key = key});
    for (size_t i = 0; i < report->check->finding_count; i++) {
        const struct heap_finding *finding = &report->check->findings[i];
        if (is_accepted(report, finding) == accepted) {
            page_add_row(report->page,
                         (struct row){finding_values(finding), tone_of(finding->severity),
                                      link_to_finding(finding)});
        }
    }
}

/* Going over the budget is no corruption, but scripts look for failures among the findings. */
static void add_budget(const struct report *report) {
    uint64_t max_live = report->policy->max_live;
    if (report->is_over_budget) {
        json_t *message =
            json_sprintf("%" PRIu64 " bytes are reachable, and the budget is %" PRIu64,
                         report->live_bytes, max_live);
        json_t *values = json_pack("{sssssnsnsos[]}", "rule", "max-live", "severity", "error",
                                   "address", "field", "message", message, "path");
        page_add_row(report->page, (struct row){.values = values});
    }
    page_add_facts(report->page,
                   json_pack("{s{sososb}}", "budget", "max_live_bytes", value_count(max_live),
                             "live_bytes", value_count(report->live_bytes), "exceeded",
                             report->is_over_budget));
}

static void add_data(const struct report *report) {
    const struct heap_check *check = report->check;
    /* clang-format off */
    page_add_facts(report->page, json_pack("{sssos{sosososo}}",
                                           "verdict", heap_verdict_name(report->verdict),
                                           "unlisted", value_count(check->unlisted_count),
                                           "checked",
                                               "objects", value_count(check->objects),
                                               "roots", value_count(check->roots),
                                               "bytes", value_count(check->checked_bytes),
                                               "missing_bytes", value_count(check->missing_bytes)));
    /* clang-format on */
    add_finding_table(report, "findings", false);
    if (report->policy->has_budget) {
        add_budget(report);
    }
    add_finding_table(report, "accepted", true);
    page_add_table(report->page, (struct table){.key = "skipped"});
    for (size_t i = 0; i < check->skipped_count; i++) {
        const struct heap_skipped_rule *skipped = &check->skipped[i];
        json_t *values = json_pack("{sssosb}", "rule", skipped->rule->name, "reason",
                                   value_text(skipped->reason), "matters", skipped->matters);
        page_add_row(report->page, (struct row){.values = values});
    }
}

static void add_path_line(struct page *page, const struct heap_finding *finding, struct link link) {
    json_auto_t *steps = value_path(&finding->path);
    page->out_of_memory |= !steps;
    struct cell path;
    format_path(steps, &path);
    page_add_line(page, TONE_PLAIN, link, "    path: %s", path.text);
}

static void add_finding_lines(struct page *page, const struct heap_finding *finding) {
    struct link link = link_to_finding(finding);
    page_add_line(page, tone_of(finding->severity), link, "%s [%s] %s",
                  heap_severity_name(finding->severity), finding->rule->name, finding->message);
    if (finding->path.count > 0) {
        add_path_line(page, finding, link);
    }
    if (finding->cause) {
        page_add_line(page, TONE_PLAIN, link, "    likely cause (a guess): %s", finding->cause);
    }
    if (finding->folded > 0) {
        page_add_line(page, TONE_PLAIN, link, "    stands for %s more, alike or following from it",
                      format_count(finding->folded).text);
    }
    page_add_line(page, TONE_DIM, link, "    fingerprint: %016" PRIx64, finding->fingerprint);
}

static void add_limits(const struct report *report) {
    const struct heap_check *check = report->check;
    struct page *page = report->page;
    if (check->unlisted_count > 0) {
        page_add_line(page, TONE_BAD, NO_LINK, "%s more finding%s not listed.",
                      format_count(check->unlisted_count).text,
                      check->unlisted_count == 1 ? " is" : "s are");
    }
    for (size_t i = 0; i < check->skipped_count; i++) {
        const struct heap_skipped_rule *skipped = &check->skipped[i];
        page_add_line(page, skipped->matters ? TONE_WARNING : TONE_DIM, NO_LINK, "skipped [%s] %s",
                      skipped->rule->name, skipped->reason);
    }
    page_add_line(page, TONE_PLAIN, NO_LINK,
                  "Checked %s object%s and %s root%s, in %s of the heap's %s.",
                  format_count(check->objects).text, text_plural(check->objects),
                  format_count(check->roots).text, text_plural(check->roots),
                  format_bytes(check->checked_bytes).text,
                  format_bytes(check->checked_bytes + check->missing_bytes).text);
}

static void add_verdict(const struct report *report) {
    static const enum tone tones[] = {TONE_GOOD, TONE_BAD, TONE_WARNING};
    char tally[160] = "";
    for (enum heap_severity severity = 0; severity <= HEAP_SEVERITY_NOTE; severity++) {
        uint64_t count = report->counts[severity];
        if (count > 0) {
            text_append(tally, "%s %" PRIu64 " %s%s", tally[0] ? "," : ":", count,
                        heap_severity_name(severity), text_plural(count));
        }
    }
    if (report->accepted > 0) {
        text_append(tally, "%s %" PRIu64 " accepted by the baseline", tally[0] ? "," : ":",
                    report->accepted);
    }
    page_add_line(report->page, tones[report->verdict], NO_LINK, "%s%s",
                  heap_verdict_name(report->verdict), tally);
    if (report->policy->has_budget) {
        page_add_line(report->page, report->is_over_budget ? TONE_BAD : TONE_GOOD, NO_LINK,
                      "%s budget: %s (%s bytes) reachable, and --max-live is %s",
                      report->is_over_budget ? "over" : "within",
                      format_bytes(report->live_bytes).text, format_count(report->live_bytes).text,
                      format_bytes(report->policy->max_live).text);
    }
}

static void reach_verdict(struct report *report) {
    const struct heap_check *check = report->check;
    for (size_t i = 0; i < check->finding_count; i++) {
        bool accepted = is_accepted(report, &check->findings[i]);
        report->accepted += accepted;
        report->counts[check->findings[i].severity] += !accepted;
    }
    report->verdict = check->verdict;
    if (check->verdict == HEAP_CORRUPT && report->counts[HEAP_SEVERITY_ERROR] == 0 &&
        check->unlisted_count == 0) {
        report->verdict = check->is_complete ? HEAP_CLEAN : HEAP_INCONCLUSIVE;
    }
    static const enum status statuses[] = {STATUS_OK, STATUS_CORRUPT, STATUS_INCONCLUSIVE};
    report->page->status = report->is_over_budget ? STATUS_CORRUPT : statuses[report->verdict];
}

bool page_check_under(struct page *page, struct heap *heap, const struct policy *policy,
                      struct heap_error *error) {
    struct report report = {.page = page, .policy = policy, .check = heap_check(heap, error)};
    struct heap_summary summary = {0};
    if (!report.check || (policy->has_budget && !heap_summarize(heap, &summary, error))) {
        return false;
    }
    report.live_bytes = summary.reachable.bytes;
    report.is_over_budget = policy->has_budget && report.live_bytes > policy->max_live;
    reach_verdict(&report);
    page_set_title(page, "findings");
    if (!page_crash(page, heap, error)) {
        return false;
    }
    page_target(page, heap);
    page_add_facts(page, json_pack("{ss}", "state", heap_state_name(heap_info(heap).state)));
    add_data(&report);
    for (size_t i = 0; i < report.check->finding_count; i++) {
        if (!is_accepted(&report, &report.check->findings[i])) {
            add_finding_lines(page, &report.check->findings[i]);
        }
    }
    add_limits(&report);
    add_verdict(&report);
    return true;
}

bool page_check(struct page *page, struct heap *heap, struct heap_error *error) {
    return page_check_under(page, heap, &(struct policy){0}, error);
}
