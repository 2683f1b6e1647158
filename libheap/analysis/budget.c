#include "budget.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>

#define UNKNOWN UINT64_MAX

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    NEGLIGIBLE = 4 * MIB,
};

/* What follows `key` on the first line that starts with it, or NULL. */
static char *read_entry(const char *path, const char *key, char line[static PATH_MAX]) {
    FILE *file = fopen(path, "re");
    char *rest = NULL;
    while (file && !rest && fgets(line, PATH_MAX, file)) {
        line[strcspn(line, "\n")] = '\0';
        rest = strncmp(line, key, strlen(key)) == 0 ? line + strlen(key) : NULL;
    }
    if (file) {
        (void)fclose(file);
    }
    return rest;
}

static uint64_t read_figure(const char *path, const char *key, uint64_t unit) {
    char line[PATH_MAX];
    const char *text = read_entry(path, key, line);
    char *end = NULL;
    uint64_t figure = text ? strtoull(text, &end, 10) : 0;
    return text && end != text ? figure * unit : UNKNOWN;
}

static uint64_t left_under(uint64_t limit, uint64_t used) {
    if (limit == UNKNOWN || used == UNKNOWN) {
        return UNKNOWN;
    }
    return limit > used ? limit - used : 0;
}

static uint64_t left_in_machine(void) {
    uint64_t memory = read_figure("/proc/meminfo", "MemAvailable:", KIB);
    uint64_t swap = read_figure("/proc/meminfo", "SwapFree:", KIB);
    return memory == UNKNOWN || swap == UNKNOWN ? memory : memory + swap;
}

/* Cached files, the dump among them, give way; so only anonymous memory counts as used. */
static uint64_t left_in_control_group(void) {
    char line[PATH_MAX];
    const char *group = read_entry("/proc/self/cgroup", "0::", line);
    if (!group) {
        return UNKNOWN;
    }
    char path[PATH_MAX + 32];
    (void)snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group);
    uint64_t limit = read_figure(path, "", 1);
    (void)snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.stat", group);
    return left_under(limit, read_figure(path, "anon ", 1));
}

static uint64_t left_in_process(__rlimit_resource_t resource, const char *usage_key) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
        return UNKNOWN;
    }
    return left_under(limit.rlim_cur, read_figure("/proc/self/status", usage_key, KIB));
}

bool budget_allows(const struct heap *heap, uint64_t bytes, struct heap_error *error) {
    if (bytes < NEGLIGIBLE) {
        return true;
    }
    const uint64_t left[] = {
        left_in_machine(),
        left_in_control_group(),
        left_in_process(RLIMIT_AS, "VmSize:"),
        left_in_process(RLIMIT_DATA, "VmData:"),
    };
    for (size_t i = 0; i < COUNT_OF(left); i++) {
        if (left[i] < bytes) {
            return heap_fail(error, HEAP_ERROR_MEMORY,
                             "not enough memory: retained sizes for %" PRIu32
                             " objects need about %" PRIu64 " MiB more, and %" PRIu64
                             " MiB is available",
                             heap->index.object_count, bytes / MIB + 1, left[i] / MIB);
        }
    }
    return true;
}

void budget_explain(const struct heap *heap, uint64_t bytes, struct heap_error *error) {
    if (error->code == HEAP_ERROR_MEMORY && !strstr(error->message, " MiB")) {
        heap_error_set(error, HEAP_ERROR_MEMORY,
                       "out of memory: retained sizes for %" PRIu32 " objects need %" PRIu64
                       " MiB or more",
                       heap->index.object_count, bytes / MIB + 1);
    }
}
