#include "cli/invocation.h"
#include "cli/outfile.h"
#include "page/format.h"
#include "page/print.h"
#include "page/value.h"
#include "pages.h"

#include <string.h>
#include <sys/stat.h>

static bool build_capture(struct page *page, struct heap *heap, const struct invocation *invocation,
                          struct heap_error *error) {
    const char *path = invocation_value(invocation, "output");
    if (!path) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "capture needs -o FILE");
    }
    if (!heap_save(heap, path, error)) {
        return false;
    }
    struct heap_info info = heap_info(heap);
    struct stat file = {0};
    stat(path, &file);
    uint64_t bytes_on_disk = (uint64_t)file.st_blocks * S_BLKSIZE;
    double pause = (double)info.pause_nanoseconds / 1e6;
    page_set_title(page, "capture");
    page_add_line(page, TONE_PLAIN, NO_LINK, "Saved %s (%s on disk, %s).", path,
                  format_bytes(bytes_on_disk).text, heap_state_name(info.state));
    page_add_line(page, TONE_PLAIN, NO_LINK, "Process %d was stopped for %.2f ms.", info.pid,
                  pause);
    /* clang-format off */
    page_add_facts(page, json_pack("{sosisosssf}",
        "file", value_text(path),
        "pid", info.pid,
        "bytes", value_count((uint64_t)file.st_size),
        "state", heap_state_name(info.state),
        "pause_ms", pause));
    /* clang-format on */
    return true;
}

bool capture_check_output(const char *path, const char *const *inputs, struct heap_error *error) {
    if (path[0] == '\0' || strcmp(path, "-") == 0) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "-o needs a file's name: a capture cannot go to standard output");
    }
    struct stat existing;
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "cannot write %s: it is not a regular file",
                         path);
    }
    for (; *inputs; inputs++) {
        if (!outfile_spares(path, *inputs, error)) {
            return false;
        }
    }
    return outfile_is_possible(path, error);
}

/* A mistake in the arguments must not cost the process a pause. */
static enum status run_capture(const struct invocation *invocation) {
    const char *path = invocation_value(invocation, "output");
    struct target target = invocation->targets.items[0];
    struct heap_error error;
    if (target.path || !path) {
        heap_error_set(&error, HEAP_ERROR_ARGUMENT, "capture needs --pid N and -o FILE");
        return print_failure(&error);
    }
    char running[32];
    (void)snprintf(running, sizeof running, "/proc/%d/exe", target.pid);
    const char *const inputs[] = {running, invocation_value(invocation, "exe"), NULL};
    return capture_check_output(path, inputs, &error)
               ? invocation_report(invocation, &command_capture)
               : print_failure(&error);
}

static const struct command_option options[] = {
    {"output", 'o', "FILE", "where to write the core file"},
    {0},
};

const struct command command_capture = {
    .name = "capture",
    .operands = "--pid N -o FILE",
    .summary = "Save a live heap, and say how long the process was stopped",
    .details = "The file is an ELF core of mode 0600, which gdb opens too. It holds the process's "
               "memory, secrets included.",
    .options = options,
    .targets = TARGET_ONE,
    .build = build_capture,
    .run = run_capture,
};
