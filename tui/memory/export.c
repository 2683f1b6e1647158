#include "cli/outfile.h"
#include "cli/parse.h"
#include "inspect/inspect.h"
#include "page/print.h"
#include "page/progress.h"
#include "rows.h"

#include <heap/export.h>

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum {
    USUAL_DEPTH = 2
};

struct job {
    struct heap *heap;
    struct heap_export_options options;
    const char *path; /* NULL for standard output */
    struct heap_error *error;
};

static bool export_to(FILE *stream, void *context, struct heap_error *error) {
    const struct job *job = context;
    return heap_export(job->heap, &job->options, stream, error);
}

static bool write_export(struct job *job) {
    if (!job->path) {
        progress_pause();
        return export_to(stdout, job, job->error);
    }
    return outfile_write(job->path, export_to, job, job->error);
}

static bool choose_format(const struct invocation *invocation, struct job *job) {
    static const char *const suffixes[] = {
        [HEAP_EXPORT_HEAPSNAPSHOT] = ".heapsnapshot",
        [HEAP_EXPORT_CSV] = ".csv",
        [HEAP_EXPORT_FOLDED] = ".folded",
        [HEAP_EXPORT_DOT] = ".dot",
    };
    const char *suffix = job->path ? strrchr(job->path, '.') : NULL;
    unsigned format = UINT_MAX;
    for (unsigned i = 0; suffix && i < COUNT_OF(suffixes); i++) {
        format = strcasecmp(suffix, suffixes[i]) == 0 ? i : format;
    }
    if (!invocation_choice(invocation, "format", &format, job->error)) {
        return false;
    }
    job->options.format = (enum heap_export_format)format;
    return format != UINT_MAX ||
           heap_fail(job->error, HEAP_ERROR_ARGUMENT,
                     "export needs --format heapsnapshot, csv, folded or dot");
}

/* `-o *.core` would take the first dump for the output. No export has a NUL in it. */
static bool spares_dumps(const struct job *job) {
    struct stat status;
    bool is_file = stat(job->path, &status) == 0 && S_ISREG(status.st_mode);
    AUTO_CLOSE int file = is_file ? open(job->path, O_RDONLY | O_CLOEXEC) : -1;
    char start[512];
    ssize_t length = file < 0 ? 0 : read(file, start, sizeof start);
    return length <= 0 || !memchr(start, '\0', (size_t)length) ||
           heap_fail(job->error, HEAP_ERROR_ARGUMENT,
                     "-o %s would overwrite a binary file, such as a dump or a program", job->path);
}

static bool read_options(const struct invocation *invocation, struct job *job) {
    const char *path = invocation_value(invocation, "output");
    uint64_t depth = USUAL_DEPTH;
    job->path = path && strcmp(path, "-") == 0 ? NULL : path;
    if (!choose_format(invocation, job) ||
        !invocation_count(invocation, "depth", &depth, job->error)) {
        return false;
    }
    job->options.depth = depth < UINT_MAX ? (unsigned)depth : UINT_MAX;
    job->options.redact = invocation_value(invocation, "redact") != NULL;
    if (!path && isatty(STDOUT_FILENO)) {
        return heap_fail(job->error, HEAP_ERROR_ARGUMENT,
                         "export needs -o FILE, or -o - for the terminal");
    }
    return outfile_spares(job->path, invocation->targets.items[0].path, job->error) &&
           (!job->path || (spares_dumps(job) && outfile_is_possible(job->path, job->error)));
}

static bool export(const struct invocation *invocation, struct job *job) {
    const char *object = invocation->operands.count > 0 ? invocation->operands.items[0]
                                                        : invocation_value(invocation, "object");
    if (!read_options(invocation, job)) {
        return false;
    }
    if (object && job->options.format != HEAP_EXPORT_DOT) {
        return heap_fail(
            job->error, HEAP_ERROR_ARGUMENT,
            "only --format dot takes an OBJECT (\"%s\"); the others hold the whole heap", object);
    }
    struct heap_options options = invocation_heap_options(invocation);
    job->heap = target_open(invocation->targets.items[0], &options, job->error);
    return job->heap && outfile_spares(job->path, heap_info(job->heap).executable, job->error) &&
           (!object || parse_object(job->heap, object, &job->options.object, job->error)) &&
           write_export(job);
}

static enum status run_export(const struct invocation *invocation) {
    struct heap_error error;
    struct job job = {.options.object = HEAP_NO_OBJECT, .error = &error};
    enum status status = export(invocation, &job) ? STATUS_OK : print_failure(&error);
    if (status == STATUS_OK) {
        AUTO_PAGE struct page warnings = {0};
        page_notes(&warnings, job.heap);
        progress_pause();
        status = print_text(&warnings, stderr, &error) ? STATUS_OK : STATUS_ERROR;
    }
    heap_close(job.heap);
    return status;
}

static const struct command_option export_options[] = {
    {"format", 0, "heapsnapshot|csv|folded|dot", "unless the name of the file says"},
    {"output", 'o', "FILE", "where to write; - or none for standard output"},
    {"redact", 0, NULL, "leave out the contents of strings"},
    {"object", 0, "OBJECT", "for dot: the same as the operand"},
    {"depth", 0, "N", "for dot: how many references to follow (2 unless given)"},
    {0},
};

const struct command command_export = {
    .name = "export",
    .operands = "TARGET [OBJECT]",
    .summary = "The heap for DevTools, SQL, a flame graph or Graphviz",
    .details =
        "heapsnapshot opens in Chrome DevTools, csv loads into DuckDB or SQLite, folded is the "
        "dominator tree as stacks for a flame graph, and dot draws the neighbourhood of OBJECT, "
        "or of the object that retains most.",
    .options = export_options,
    .targets = TARGET_ONE,
    .max_operands = 1,
    .run = run_export,
};
