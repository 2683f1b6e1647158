/* The check command: any number of targets, one after another. */
#include "baseline.h"
#include "junit.h"
#include "report.h"

#include "cli/invocation.h"
#include "page/print.h"
#include "page/value.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>

struct batch {
    const struct invocation *invocation;
    struct policy policy;
    const char *junit_path;
    struct junit junit;
};

static void batch_deinit(struct batch *batch) {
    map_deinit(&batch->policy.baseline);
    junit_deinit(&batch->junit);
}

static bool read_policy(const struct invocation *invocation, struct policy *policy,
                        struct heap_error *error) {
    const char *baseline = invocation_value(invocation, "baseline");
    policy->has_budget = invocation_value(invocation, "max-live") != NULL;
    return invocation_size(invocation, "max-live", &policy->max_live, error) &&
           (!baseline || baseline_read(&policy->baseline, baseline, error));
}

/* `--junit *.core` would take the first core for the report, and a slip might name the baseline. */
static bool may_overwrite(const char *path, struct heap_error *error) {
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file) {
        return true;
    }
    int first = fgetc(file);
    fclose(file);
    return first == EOF || first == '<' ||
           heap_fail(error, HEAP_ERROR_ARGUMENT,
                     "--junit %s would overwrite a file that is not XML", path);
}

/* Among several targets, one that cannot be read still gets its line of JSON. */
static enum status report_unreadable(struct batch *batch, const char *name,
                                     const struct heap_error *problem) {
    struct heap_error error;
    if (batch->junit_path && !junit_add_unreadable(&batch->junit, name, problem->message, &error)) {
        print_failure(&error);
    }
    if (batch->invocation->targets.count > 1) {
        AUTO_PAGE struct page page = {0};
        page_add_facts(&page, json_pack("{sosssos[]s[]}", "target", value_text(name), "verdict",
                                        heap_verdict_name(HEAP_INCONCLUSIVE), "error",
                                        value_text(problem->message), "findings", "skipped"));
        invocation_print(batch->invocation, &page);
    }
    return print_failure(problem);
}

static enum status check_target(struct batch *batch, size_t index) {
    const struct invocation *invocation = batch->invocation;
    char buffer[32];
    const char *name = target_name(invocation->targets.items[index], buffer);
    struct heap_options options = invocation_heap_options(invocation);
    struct heap_error error;
    struct heap *heap = target_open(invocation->targets.items[index], &options, &error);
    struct page page = {0};
    page_add_facts(&page, json_pack("{so}", "target", value_text(name)));
    if (invocation->targets.count > 1) {
        page_add_line(&page, TONE_STRONG, NO_LINK, "==> %s <==", name);
    }
    bool checked = heap && page_check_under(&page, heap, &batch->policy, &error) &&
                   (!batch->junit_path || junit_add_page(&batch->junit, name, &page, &error));
    if (checked && index > 0 && !invocation_value(invocation, "json")) {
        putchar('\n');
    }
    enum status status =
        checked ? invocation_print(invocation, &page) : report_unreadable(batch, name, &error);
    page_deinit(&page);
    heap_close(heap);
    return status;
}

static enum status worse(enum status left, enum status right) {
    static const int ranks[] = {
        [STATUS_OK] = 0,
        [STATUS_INCONCLUSIVE] = 1,
        [STATUS_ERROR] = 2,
        [STATUS_CORRUPT] = 3,
    };
    return ranks[left] > ranks[right] ? left : right;
}

static enum status run_check(const struct invocation *invocation) {
    CLEANUP(batch_deinit)
    struct batch batch = {invocation, .junit_path = invocation_value(invocation, "junit")};
    struct heap_error error;
    if (!read_policy(invocation, &batch.policy, &error) ||
        (batch.junit_path && !may_overwrite(batch.junit_path, &error))) {
        return print_failure(&error);
    }
    if (batch.junit_path) {
        signal(SIGPIPE, SIG_IGN); /* the report is wanted even if nobody reads the rest */
    }
    enum status status = STATUS_OK;
    for (size_t i = 0; i < invocation->targets.count; i++) {
        status = worse(status, check_target(&batch, i));
    }
    if (batch.junit_path && !junit_write(&batch.junit, batch.junit_path, &error)) {
        status = worse(status, print_failure(&error));
    }
    return status;
}

static bool build_check(struct page *page, struct heap *heap, const struct invocation *invocation,
                        struct heap_error *error) {
    if (invocation_value(invocation, "junit")) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "--junit works only from a shell");
    }
    struct policy policy = {0};
    bool built =
        read_policy(invocation, &policy, error) && page_check_under(page, heap, &policy, error);
    map_deinit(&policy.baseline);
    return built;
}

const struct command command_check = {
    .name = "check",
    .operands = "TARGET...",
    .summary = "Whether the heap is sound",
    .details = "Exits with 1 if any heap is corrupt or over budget, otherwise with 2 if any could "
               "not be read, with 3 if any check was inconclusive, and with 0 if all are clean.",
    .options =
        (const struct command_option[]){
            {"junit", 0, "FILE", "also write JUnit XML, with a test case for each target"},
            {"baseline", 0, "FILE", "accept the findings in this earlier output of check --json"},
            {"max-live", 0, "SIZE", "fail if more than this is reachable"},
            {0},
        },
    .targets = TARGET_MANY,
    .build = build_check,
    .run = run_check,
};
