#include <support/whole_file.h>

#include <support/cleanup.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool give_name(int file, const char *name) {
    char unnamed[32];
    (void)snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", file);
    return linkat(AT_FDCWD, unnamed, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

static bool directory_of(const char *path, char directory[PATH_MAX]) {
    errno = ENAMETOOLONG;
    return snprintf(directory, PATH_MAX, "%.*s.", (int)(basename(path) - path), path) < PATH_MAX;
}

static bool replace(const char *path, whole_file_fill *fill, void *context) {
    char directory[PATH_MAX];
    char temporary[PATH_MAX];
    if (!directory_of(path, directory) ||
        snprintf(temporary, PATH_MAX, "%sheapscope-%d.partial", directory, gettid()) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    /* Where the file system allows, the file has no name until it is whole: a kill leaves none. */
    int file = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    bool is_named = file < 0;
    if (is_named) {
        file = open(temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    }
    if (file < 0) {
        return false;
    }
    bool is_written = fill(file, context);
    is_named = is_named || (is_written && give_name(file, temporary));
    if (close(file) == 0 && is_written && is_named && rename(temporary, path) == 0) {
        return true;
    }
    int cause = errno;
    if (is_named) {
        unlink(temporary);
    }
    errno = cause;
    return false;
}

static bool is_stream(const char *path) {
    struct stat status;
    return strcmp(path, "/dev/stdout") == 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

bool whole_file_write(const char *path, whole_file_fill *fill, void *context) {
    if (is_stream(path)) {
        AUTO_CLOSE int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
        return file >= 0 && fill(file, context);
    }
    char linked[PATH_MAX];
    return replace(realpath(path, linked) ? linked : path, fill, context);
}

bool whole_file_is_possible(const char *path) {
    if (is_stream(path)) {
        return eaccess(path, W_OK) == 0;
    }
    char linked[PATH_MAX];
    char directory[PATH_MAX];
    return directory_of(realpath(path, linked) ? linked : path, directory) &&
           eaccess(directory, W_OK | X_OK) == 0;
}

bool whole_file_is_same(const char *first, const char *second) {
    struct stat left;
    struct stat right;
    return first && second && stat(first, &left) == 0 && stat(second, &right) == 0 &&
           left.st_dev == right.st_dev && left.st_ino == right.st_ino;
}
