#include "snapshot/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NOT_REGULAR = ESPIPE, /* nothing else here fails with it */
    MODE = S_IRUSR | S_IWUSR,
};

char *hrt_append_number(char *text, uint64_t number) {
    char digits[HRT_MAX_DIGITS];
    size_t count = 0;
    do {
        digits[count++] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    while (count > 0) {
        *text++ = digits[--count];
    }
    *text = '\0';
    return text;
}

const char *hrt_draft_strerror(int failure) {
    return failure == NOT_REGULAR ? "it is a link, a device or a pipe, not a regular file"
                                  : strerror(failure);
}

int hrt_draft_check(const char *path) {
    struct stat existing;
    if (lstat(path, &existing) != 0) {
        return errno == ENOENT && *path ? 0 : errno;
    }
    if (S_ISDIR(existing.st_mode)) {
        return EISDIR;
    }
    return S_ISREG(existing.st_mode) ? 0 : NOT_REGULAR;
}

/* A file with no name goes away even if its writer is killed, but some file systems have none. */
int hrt_draft_open(struct hrt_draft *draft, const char *path) {
    int refusal = hrt_draft_check(path); /* which bounds its length too */
    if (refusal != 0) {
        return refusal;
    }
    const char *slash = strrchr(path, '/');
    char *name = mempcpy(draft->temporary, path, slash ? (size_t)(slash + 1 - path) : 0);
    stpcpy(name, ".");
    draft->path = path;
    draft->file = open(draft->temporary, O_TMPFILE | O_WRONLY | O_CLOEXEC, MODE);
    draft->is_named = draft->file < 0;
    hrt_append_number(stpcpy(name, "hrt-partial-"), (uint64_t)gettid());
    if (draft->is_named) {
        draft->file = open(draft->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, MODE);
    }
    return draft->file < 0 ? errno : 0;
}

int hrt_draft_close(struct hrt_draft *draft, int failure) {
    if (failure == 0 && !draft->is_named) {
        char self[sizeof "/proc/self/fd/" + HRT_MAX_DIGITS];
        hrt_append_number(stpcpy(self, "/proc/self/fd/"), (uint64_t)draft->file);
        draft->is_named =
            linkat(AT_FDCWD, self, AT_FDCWD, draft->temporary, AT_SYMLINK_FOLLOW) == 0;
        failure = draft->is_named ? 0 : errno;
    }
    if (close(draft->file) != 0 && failure == 0) {
        failure = errno;
    }
    if (failure == 0 && rename(draft->temporary, draft->path) != 0) {
        failure = errno;
    }
    if (failure != 0 && draft->is_named) {
        unlink(draft->temporary);
    }
    return failure;
}
