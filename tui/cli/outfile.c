#include "outfile.h"

#include <support/cleanup.h>
#include <support/whole_file.h>

#include <errno.h>
#include <string.h>

static bool fail_to_write(const char *path, struct heap_error *error) {
    return heap_fail(error, HEAP_ERROR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
}

bool outfile_is_possible(const char *path, struct heap_error *error) {
    return whole_file_is_possible(path) || fail_to_write(path, error);
}

bool outfile_spares(const char *path, const char *input, struct heap_error *error) {
    return !whole_file_is_same(path, input) ||
           heap_fail(error, HEAP_ERROR_ARGUMENT, "-o %s would overwrite an input, %s", path, input);
}

struct writing {
    outfile_writer *write;
    void *context;
    struct heap_error *error;
    bool is_explained; /* the failure is in `error` rather than errno */
};

static bool fill(int file, void *context) {
    struct writing *writing = context;
    int copy = dup(file);
    FILE *stream = copy < 0 ? NULL : fdopen(copy, "w");
    if (!stream) {
        cleanup_close(&copy);
        return false;
    }
    writing->is_explained = !writing->write(stream, writing->context, writing->error);
    bool is_written = !writing->is_explained && !ferror(stream);
    return fclose(stream) == 0 && is_written;
}

bool outfile_write(const char *path, outfile_writer *write, void *context,
                   struct heap_error *error) {
    struct writing writing = {.write = write, .context = context, .error = error};
    return whole_file_write(path, fill, &writing) ||
           (!writing.is_explained && fail_to_write(path, error));
}
