#include "scratch.h"

#include "testing.h"

#include <support/vector.h>

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

static VECTOR(void *) kept;
static char *scratch_root;
static pid_t scratch_owner;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

__attribute__((destructor)) static void release_everything(void) {
    if (scratch_root && scratch_owner == getpid()) {
        nftw(scratch_root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    }
    for (size_t i = 0; i < kept.count; i++) {
        free(kept.items[i]);
    }
    free(kept.items);
}

void *keep(void *memory) {
    require(memory && vector_push(&kept, memory));
    return memory;
}

const char *text(const char *format, ...) {
    char *result;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&result, format, arguments);
    va_end(arguments);
    require(length >= 0);
    return keep(result);
}

const char *scratch_path(const char *name) {
    static unsigned serial;
    if (!scratch_root) {
        const char *parent = getenv("TMPDIR");
        scratch_root = keep(strdup(text("%s/heapscope-test-XXXXXX", parent ? parent : "/tmp")));
        scratch_owner = getpid();
        require(mkdtemp(scratch_root));
    }
    const char *directory = text("%s/%u", scratch_root, serial++);
    require(mkdir(directory, 0700) == 0);
    return text("%s/%s", directory, name);
}

const char *built_path(const char *relative) {
    return text("%s/%s", BUILD_ROOT, relative);
}

const char *source_path(const char *relative) {
    return text("%s/%s", SOURCE_ROOT, relative);
}

char *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "re");
    if (!file) {
        fail_with("%s: %s", path, strerror(errno));
    }
    VECTOR(char) contents = {0};
    size_t got;
    do {
        require(vector_reserve(&contents, 4096));
        got = fread(contents.items + contents.count, 1, contents.capacity - contents.count, file);
        contents.count += got;
    } while (got > 0);
    fclose(file);
    contents.items[contents.count] = '\0';
    if (size) {
        *size = contents.count;
    }
    return keep(contents.items);
}

void write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "we");
    require(file);
    require(fwrite(bytes, 1, size, file) == size);
    require(fclose(file) == 0);
}

void expect_private(const char *path) {
    struct stat status;
    require(stat(path, &status) == 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}
