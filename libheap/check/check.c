/* Applies the rules and reaches a verdict. */
#include "findings.h"

#include "screen.h"

struct result {
    struct heap_check check;
    VECTOR(struct heap_finding) findings;
    struct heap_skipped_rule *skipped;
};

static void checker_deinit(struct checker *checker) {
    for (size_t i = 0; i < checker->drafts.count; i++) {
        free(checker->drafts.items[i].finding.path.steps);
    }
    free(checker->drafts.items);
    free(checker->skipped.items);
    free(checker->damage_drafts);
    map_deinit(&checker->groups);
    map_deinit(&checker->dangling);
    map_deinit(&checker->misleading);
    string_pool_deinit(&checker->scratch);
}

static void result_free(void *data) {
    struct result *result = data;
    for (size_t i = 0; i < result->findings.count; i++) {
        free(result->findings.items[i].path.steps);
    }
    free(result->findings.items);
    free(result->skipped);
    free(result);
}

static int compare_drafts(const void *left, const void *right) {
    const struct draft *a = left;
    const struct draft *b = right;
    if (a->finding.severity != b->finding.severity) {
        return COMPARE(a->finding.severity, b->finding.severity);
    }
    return a->finding.rule != b->finding.rule ? COMPARE(a->finding.rule, b->finding.rule)
                                              : COMPARE(a->sequence, b->sequence);
}

/* Under a doubt an error proves nothing, so it becomes a warning and its rule goes undecided. */
static void apply_doubt(struct checker *checker) {
    for (size_t i = 0; i < checker->drafts.count; i++) {
        struct heap_finding *finding = &checker->drafts.items[i].finding;
        if (finding->severity == HEAP_SEVERITY_ERROR) {
            finding->severity = HEAP_SEVERITY_WARNING;
            check_skip(checker, (enum rule)(finding->rule - check_rules), true, "%s",
                       checker->doubt);
        }
    }
    checker->error_count = 0;
}

static void skip_what_is_missing(struct checker *checker) {
    struct heap_info info = heap_info(checker->heap);
    if (info.missing_bytes > 0) {
        check_skip(checker, RULE_HEADER, true, "%llu bytes of the heap are not in the dump",
                   (unsigned long long)info.missing_bytes);
    } else if (info.truncated_bytes > 0) {
        check_skip(checker, RULE_METADATA, true, "the file is cut short by %llu bytes",
                   (unsigned long long)info.truncated_bytes);
    } else if (info.state == HEAP_TORN) {
        check_skip(checker, RULE_METADATA, true,
                   "some of the runtime's tables are missing or contradict each other");
    }
}

static void measure_coverage(const struct heap *heap, struct heap_check *check) {
    const struct index *index = &heap->index;
    check->objects = index->object_count;
    check->roots = heap->roots.count;
    check->missing_bytes = heap->info.missing_bytes;
    for (size_t i = 0; i < index->areas.count; i++) {
        check->checked_bytes += index->areas.items[i].saved.size;
    }
}

/* Moves the checker's findings into a result. NULL when out of memory. */
static struct result *conclude(struct checker *checker) {
    bool lacks_memory = checker->lacks_memory || dump_ran_out_of_memory(checker->heap->dump);
    struct result *result = lacks_memory ? NULL : calloc(1, sizeof *result);
    if (!result || !vector_reserve(&result->findings, checker->drafts.count)) {
        free(result);
        return NULL;
    }
    for (size_t i = 0; i < checker->drafts.count; i++) {
        result->findings.items[result->findings.count++] = checker->drafts.items[i].finding;
    }
    checker->drafts.count = 0;
    result->skipped = TAKE(checker->skipped.items);
    struct heap_check *check = &result->check;
    *check = (struct heap_check){
        .findings = result->findings.items,
        .finding_count = result->findings.count,
        .unlisted_count = checker->unlisted,
        .skipped = result->skipped,
        .skipped_count = checker->skipped.count,
        .is_complete = true,
    };
    for (size_t i = 0; i < check->skipped_count; i++) {
        check->is_complete &= !check->skipped[i].matters;
    }
    check->verdict = checker->error_count > 0 ? HEAP_CORRUPT
                     : check->is_complete     ? HEAP_CLEAN
                                              : HEAP_INCONCLUSIVE;
    measure_coverage(checker->heap, check);
    return result;
}

static bool apply_rules(struct checker *checker, struct heap_error *error) {
    skip_what_is_missing(checker);
    check_headers(checker);
    return checker->heap->backend->check(checker->heap, checker, error);
}

/* Gives a result with no findings, or NULL if it takes a trace to tell. */
static bool check_by_screening(struct heap *heap, uint64_t omitted, struct result **result,
                               struct heap_error *error) {
    *result = NULL;
    if (heap->is_traced || heap->damage.count > 0) {
        return true;
    }
    CLEANUP(checker_deinit)
    struct checker checker = {.heap = heap, .omitted = omitted, .is_screening = true};
    bool has_passed;
    bool succeeded =
        screen_heap(heap, &has_passed, error) && (!has_passed || apply_rules(&checker, error));
    if (succeeded && has_passed && checker.drafts.count == 0 && !checker.needs_trace) {
        *result = conclude(&checker);
    }
    heap_forget_trace(heap);
    return succeeded;
}

static struct result *check_by_tracing(struct heap *heap, uint64_t omitted,
                                       struct heap_error *error) {
    CLEANUP(checker_deinit) struct checker checker = {.heap = heap, .omitted = omitted};
    if (!heap_trace(heap, error) || !screen_flag_reached(heap, error) ||
        !apply_rules(&checker, error)) {
        return NULL;
    }
    check_fold_into_misleading_headers(&checker);
    vector_sort(&checker.drafts, compare_drafts);
    if (checker.doubt) {
        apply_doubt(&checker);
    }
    for (size_t i = 0; i < checker.drafts.count; i++) {
        if (!check_complete(&checker, &checker.drafts.items[i], error)) {
            return NULL;
        }
    }
    struct result *result = conclude(&checker);
    if (!result) {
        heap_fail_memory(error);
    }
    return result;
}

const struct heap_check *check_omitting(struct heap *heap, uint64_t omitted,
                                        struct heap_error *error) {
    struct attachment *attachment = &heap->attachments[ATTACHMENT_CHECK];
    struct result *result = attachment->data;
    if (!result && heap_report_progress(heap, "checking", 0, 0, error) &&
        check_by_screening(heap, omitted, &result, error)) {
        result = result ? result : check_by_tracing(heap, omitted, error);
        *attachment = (struct attachment){result, result_free};
    }
    return result ? &result->check : NULL;
}

const struct heap_check *heap_check(struct heap *heap, struct heap_error *error) {
    return check_omitting(heap, 0, error);
}
