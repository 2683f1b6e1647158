#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

bool dump_fail_system(struct heap_error *error, const char *format, ...) {
    int cause = errno;
    char action[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(action, sizeof action, format, arguments);
    va_end(arguments);
    if (cause == ENOMEM) {
        return heap_fail_memory(error);
    }
    return heap_fail(error, HEAP_ERROR_SYSTEM, "%s: %s", action, strerror(cause));
}

static const char *irregular_kind(mode_t mode) {
    if (S_ISDIR(mode)) {
        return "a directory";
    }
    return S_ISFIFO(mode) || S_ISSOCK(mode) ? "a pipe or socket" : "a device";
}

int dump_open_regular(const char *path, struct heap_error *error) {
    /* Merely opening a device can have effects, so look first. */
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        heap_error_set(error, HEAP_ERROR_ARGUMENT, "%s is %s, not a regular file", path,
                       irregular_kind(status.st_mode));
        return -1;
    }
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (descriptor < 0) {
        dump_fail_system(error, "cannot open %s", path);
    }
    return descriptor;
}

bool dump_format_path(char path[PATH_MAX], const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    return length >= 0 && length < PATH_MAX;
}

void dump_directory_of(const char *path, char directory[PATH_MAX]) {
    const char *slash = strrchr(path, '/');
    if (slash) {
        dump_format_path(directory, "%.*s", slash == path ? 1 : (int)(slash - path), path);
    } else {
        dump_format_path(directory, ".");
    }
}

/* Accounts for one read or write. False if the transfer cannot go on. */
static bool advance(ssize_t result, uint64_t *done) {
    if (result > 0) {
        *done += (uint64_t)result;
    } else if (result == 0) {
        errno = ENODATA;
    }
    return result > 0 || errno == EINTR;
}

bool dump_read_fully(int descriptor, void *out, uint64_t size, uint64_t offset) {
    for (uint64_t done = 0; done < size;) {
        ssize_t result = pread(descriptor, (char *)out + done, size - done, (off_t)(offset + done));
        if (!advance(result, &done)) {
            return false;
        }
    }
    return true;
}

bool dump_write_fully(int descriptor, const void *bytes, uint64_t size, uint64_t offset) {
    for (uint64_t done = 0; done < size;) {
        ssize_t result =
            pwrite(descriptor, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (!advance(result, &done)) {
            return false;
        }
    }
    return true;
}

uint64_t dump_file_size_limit(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}
