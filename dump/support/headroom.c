#include <support/headroom.h>

#include <support/cleanup.h>
#include <support/text.h>

#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>

#define UNKNOWN UINT64_MAX

enum {
    KIB = 1024
};

/* What follows `key` on the first line that starts with it, or NULL. */
static char *read_entry(const char *path, const char *key, char line[static PATH_MAX]) {
    FILE *file = fopen(path, "re");
    char *rest = NULL;
    while (file && !rest && fgets(line, PATH_MAX, file)) {
        line[strcspn(line, "\n")] = '\0';
        rest = text_starts_with(line, key) ? line + strlen(key) : NULL;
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

uint64_t headroom_of_process(void) {
    const uint64_t left[] = {
        left_in_machine(),
        left_in_control_group(),
        left_in_process(RLIMIT_AS, "VmSize:"),
        left_in_process(RLIMIT_DATA, "VmData:"),
    };
    uint64_t least = UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(left); i++) {
        least = MIN(least, left[i]);
    }
    return least;
}
