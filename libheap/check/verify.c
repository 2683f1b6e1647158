/* Checks the caller's own heap, and puts the result into words. */
#include "verify.h"

#include <heap/summary.h>
#include <support/cleanup.h>

#include <string.h>

/* What a verifier needs after the findings, to say where its snapshots are. */
enum {
    TRAILER_BYTES = 2048
};

/* Names and texts come from a heap that may be damaged, and are bound for a terminal. */
static void append_printable(char *report, const char *text) {
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        verify_append(report, *c >= ' ' && *c <= '~' ? "%c" : "\\x%02x", *c);
    }
}

static void append_path(char *report, const struct heap_path *path) {
    for (size_t i = 0; i < path->count; i++) {
        append_printable(report, path->steps[i].label);
    }
}

static void append_finding(char *report, const struct heap_finding *finding) {
    verify_append(report, "%s [%s] ", heap_severity_name(finding->severity), finding->rule->name);
    append_printable(report, finding->message);
    if (finding->path.count > 0) {
        verify_append(report, "\n    path: ");
        append_path(report, &finding->path);
    }
    if (finding->cause) {
        verify_append(report, "\n    likely cause (a guess): ");
        append_printable(report, finding->cause);
    }
    verify_append(report, "\n");
}

static void write_report(char *report, const struct heap_check *check) {
    report[0] = '\0';
    for (size_t i = 0; i < check->finding_count; i++) {
        size_t length = strlen(report);
        append_finding(report, &check->findings[i]);
        if (strlen(report) > HEAP_REPORT_SIZE - TRAILER_BYTES) {
            report[i == 0 ? HEAP_REPORT_SIZE - TRAILER_BYTES : length] = '\0';
            verify_append(report, "... and more, of %zu findings in all\n", check->finding_count);
            break;
        }
    }
    for (size_t i = 0; i < check->skipped_count; i++) {
        if (check->skipped[i].matters) {
            verify_append(report, "skipped [%s] ", check->skipped[i].rule->name);
            append_printable(report, check->skipped[i].reason);
            verify_append(report, "\n");
        }
    }
    verify_append(report, "%s", heap_verdict_name(check->verdict));
}

static void close_heap(struct heap **heap) {
    heap_close(*heap);
}

bool verify_omitting(uint64_t omitted, struct heap_verification *out, struct heap_error *error) {
    CLEANUP(close_heap) struct heap *heap = heap_open_self(NULL, error);
    const struct heap_check *check = heap ? check_omitting(heap, omitted, error) : NULL;
    struct heap_summary summary;
    if (!check || !heap_summarize(heap, &summary, error)) {
        return false;
    }
    out->verdict = check->verdict;
    out->reachable = summary.reachable;
    write_report(out->report, check);
    return true;
}

bool heap_verify(struct heap_verification *out, struct heap_error *error) {
    return verify_omitting(0, out, error);
}

bool heap_verify_unreachable(const void *object, char path[HEAP_REPORT_SIZE],
                             struct heap_error *error) {
    path[0] = '\0';
    CLEANUP(close_heap) struct heap *heap = heap_open_self(NULL, error);
    if (!heap) {
        return false;
    }
    heap_id id = heap_object_at(heap, heap_addr_of((uintptr_t)object));
    CLEANUP(heap_path_deinit) struct heap_path found = {0};
    if (id != HEAP_NO_OBJECT && !heap_path_to(heap, id, &found, error)) {
        return false;
    }
    append_path(path, &found);
    return true;
}
