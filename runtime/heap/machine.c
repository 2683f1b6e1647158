#include "heap/machine.h"

#include "heap/memory.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The rest of the first line of the file that starts with `prefix`, without its newline. */
static bool read_line(const char *path, const char *prefix, char rest[PATH_MAX]) {
    FILE *file = fopen(path, "re");
    if (!file) {
        return false;
    }
    char line[PATH_MAX];
    bool found = false;
    while (!found && fgets(line, sizeof line, file)) {
        found = strncmp(line, prefix, strlen(prefix)) == 0;
    }
    fclose(file);
    if (found) {
        line[strcspn(line, "\n")] = '\0';
        stpcpy(rest, line + strlen(prefix));
    }
    return found;
}

/* A group with no limit says "max". */
static uint64_t limit_of(const char *group) {
    char path[PATH_MAX + sizeof "/sys/fs/cgroup/memory.max"];
    char text[PATH_MAX];
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group);
    uint64_t bytes = read_line(path, "", text) ? strtoull(text, NULL, 10) : 0;
    return bytes > 0 ? bytes : UINT64_MAX;
}

uint64_t hrt_machine_memory(void) {
    uint64_t least = (uint64_t)sysconf(_SC_PHYS_PAGES) * hrt_page_bytes();
    char group[PATH_MAX] = "";
    read_line("/proc/self/cgroup", "0::", group);
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        uint64_t limit = limit_of(group);
        least = limit < least ? limit : least;
    }
    return least;
}
