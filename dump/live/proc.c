/* Reading /proc. */
#include "files.h"
#include "process.h"

#include <support/text.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <stdio.h>

static int open_entry(pid_t id, const char *name) {
    char path[PATH_MAX];
    dump_format_path(path, "/proc/%d/%s", id, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool dump_proc_read(pid_t id, const char *name, text_buffer *text) {
    AUTO_CLOSE int descriptor = open_entry(id, name);
    text->count = 0;
    while (descriptor >= 0) {
        if (!vector_reserve(text, (size_t)4 * DUMP_PAGE)) {
            errno = ENOMEM;
            return false;
        }
        ssize_t got = read(descriptor, text->items + text->count, text->capacity - text->count - 1);
        if (got <= 0) {
            text->items[text->count] = '\0';
            return got == 0;
        }
        text->count += (size_t)got;
    }
    return false;
}

/* Closes `descriptor`. Gives "" if it cannot be read. */
static void read_short_file(int descriptor, char text[DUMP_PAGE]) {
    ssize_t got = descriptor < 0 ? 0 : read(descriptor, text, DUMP_PAGE - 1);
    text[got > 0 ? got : 0] = '\0';
    cleanup_close(&descriptor);
}

/* The rest of the line "FIELD:" in `text`, which is cut there; "" if there is no such line. */
static const char *take_field(char *text, const char *field) {
    char label[32];
    snprintf(label, sizeof label, "\n%s:", field);
    char *value = strstr(text, label);
    if (!value) {
        return "";
    }
    value += strlen(label);
    value[strcspn(value, "\n")] = '\0';
    return value + strspn(value, " \t");
}

static const char *status_field(pid_t id, const char *field, char text[DUMP_PAGE]) {
    read_short_file(open_entry(id, "status"), text);
    return take_field(text, field);
}

long dump_proc_status(pid_t id, const char *field) {
    char text[DUMP_PAGE];
    const char *value = status_field(id, field, text);
    return value[0] != '\0' ? strtol(value, NULL, 10) : -1;
}

pid_t dump_proc_inner_id(pid_t id) {
    char text[DUMP_PAGE];
    const char *innermost = strrchr(status_field(id, "NSpid", text), '\t');
    return innermost ? (pid_t)strtol(innermost, NULL, 10) : id;
}

bool dump_proc_has_ended(pid_t id) {
    char text[DUMP_PAGE];
    char state = status_field(id, "State", text)[0];
    return state == '\0' || state == 'Z' || state == 'X';
}

bool dump_proc_threads(pid_t pid, id_list *ids) {
    char path[PATH_MAX];
    dump_format_path(path, "/proc/%d/task", pid);
    DIR *directory = opendir(path);
    if (!directory) {
        return false;
    }
    ids->count = 0;
    bool fits = true;
    for (const struct dirent *entry; fits && (entry = readdir(directory));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        fits = id == 0 || vector_push(ids, id);
    }
    closedir(directory);
    errno = ENOMEM;
    return fits;
}

/* The kernel escapes a newline in a path, and nothing else. */
static char *unescape_path(char *path) {
    static const char escape[] = "\\012";
    for (char *found = path; (found = strstr(found, escape));) {
        const char *rest = found + strlen(escape);
        *found++ = '\n';
        memmove(found, rest, strlen(rest) + 1);
    }
    return path;
}

/* "start-end permissions offset device inode path" */
static bool parse_mapping(char *line, struct mapping *mapping) {
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);
    if (*rest != '-') {
        return false;
    }
    uint64_t end = strtoull(rest + 1, &rest, 16);
    *mapping = (struct mapping){
        .range = {{start}, end - start},
        .readable = rest[1] == 'r',
        .writable = rest[2] == 'w',
        .executable = rest[3] == 'x',
        .shared = rest[4] == 's',
    };
    mapping->offset = strtoull(rest + 5, &rest, 16);
    for (int field = 0; field < 2; field++) {
        rest += strspn(rest, " ");
        rest += strcspn(rest, " ");
    }
    mapping->path = unescape_path(rest + strspn(rest, " "));
    return true;
}

static bool is_nonzero_field(const char *line, const char *label) {
    return text_starts_with(line, label) && strtoull(line + strlen(label), NULL, 10) > 0;
}

static void parse_detail(const char *line, struct mapping *mapping) {
    if (text_starts_with(line, "VmFlags:")) {
        mapping->excluded = strstr(line, " dd") || strstr(line, " io") || strstr(line, " pf");
    } else if (is_nonzero_field(line, "Anonymous:") || is_nonzero_field(line, "Swap:") ||
               is_nonzero_field(line, "Private_Hugetlb:") ||
               is_nonzero_field(line, "Shared_Hugetlb:")) {
        mapping->has_changes = true;
        mapping->has_pages = true;
    } else if (is_nonzero_field(line, "Rss:")) {
        mapping->has_pages = true;
    }
}

bool dump_proc_mappings(const struct dump *dump, enum mapping_detail detail, mapping_list *mappings,
                        struct heap_error *error) {
    AUTO_FREE text_buffer text = {0};
    if (!dump_proc_read(dump->process->reader, detail == MAPPINGS_BRIEF ? "maps" : "smaps",
                        &text)) {
        return dump_fail_attach(dump->info.pid, error);
    }
    char *rest = text.items;
    uint64_t previous_end = 0;
    for (char *line; (line = strsep(&rest, "\n"));) {
        struct mapping mapping;
        /* A running process can change its mappings between two of our reads. */
        if (parse_mapping(line, &mapping) && mapping.range.start.raw >= previous_end) {
            previous_end = heap_range_end(mapping.range).raw;
            mapping.path = dump_keep_string(dump, mapping.path);
            if (!mapping.path || !vector_push(mappings, mapping)) {
                return heap_fail_memory(error);
            }
        } else if (mappings->count > 0) {
            parse_detail(line, &mappings->items[mappings->count - 1]);
        }
    }
    return true;
}

static long yama_scope(void) {
    char text[DUMP_PAGE];
    read_short_file(open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC), text);
    return strtol(text, NULL, 10);
}

static void explain_refusal(pid_t pid, char *cause, size_t size) {
    long tracer = dump_proc_status(pid, "TracerPid");
    long owner = dump_proc_status(pid, "Uid");
    char text[DUMP_PAGE];
    uint64_t capabilities = strtoull(status_field(getpid(), "CapEff", text), NULL, 16);
    bool is_privileged = (capabilities >> CAP_SYS_PTRACE & 1) != 0;
    long scope = yama_scope();
    if (tracer > 0) {
        snprintf(cause, size, "it is already traced by process %ld; detach that debugger first",
                 tracer);
    } else if (scope >= 3) {
        snprintf(cause, size, "Yama forbids all attaching (kernel.yama.ptrace_scope is 3)");
    } else if (!is_privileged && geteuid() == 0) {
        snprintf(cause, size,
                 "this container lacks CAP_SYS_PTRACE; start it with --cap-add=SYS_PTRACE");
    } else if (!is_privileged && owner != (long)getuid()) {
        snprintf(cause, size, "it belongs to another user (uid %ld); use sudo", owner);
    } else if (!is_privileged && scope > 0) {
        snprintf(cause, size,
                 "Yama forbids it (kernel.yama.ptrace_scope is %ld); use sudo or `heapscope run`, "
                 "or have the program permit attaching",
                 scope);
    } else if (!is_privileged) {
        snprintf(cause, size,
                 "it is not dumpable or holds privileges, or a container's seccomp profile "
                 "forbids ptrace; that needs CAP_SYS_PTRACE");
    } else {
        snprintf(cause, size, "a seccomp profile or a security module forbids ptrace");
    }
}

bool dump_fail_attach(pid_t pid, struct heap_error *error) {
    int reason = errno;
    if (reason == ENOENT || reason == ESRCH) {
        return heap_fail(error, HEAP_ERROR_SYSTEM, "no such process: %d", pid);
    }
    if (reason != EPERM && reason != EACCES) {
        return dump_fail_system(error, "cannot attach to process %d", pid);
    }
    char cause[256];
    explain_refusal(pid, cause, sizeof cause);
    return heap_fail(error, HEAP_ERROR_SYSTEM, "cannot attach to process %d: %s", pid, cause);
}
