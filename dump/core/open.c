#include "core.h"
#include "elf/module.h"
#include "files.h"

#include <sys/mman.h>
#include <sys/stat.h>

static bool read_core(struct dump *dump, struct dump_span bytes, const char *name,
                      const struct dump_options *options, struct heap_error *error) {
    struct elf_image image;
    if (!dump_core_identify(bytes, name, &image, error)) {
        return false;
    }
    dump->info.machine = image.machine;
    dump->info.elf_machine = image.elf_machine;
    dump->info.truncated_bytes = dump_max(dump_elf_promised_size(&image), bytes.size) - bytes.size;
    if (!dump_core_read_notes(dump, &image) || !dump_core_read_segments(dump, &image)) {
        return heap_fail_memory(error);
    }
    return dump_modules_find(dump, options, error);
}

struct dump *dump_open_buffer(const void *bytes, size_t size, const struct dump_options *options,
                              struct heap_error *error) {
    struct dump *dump = dump_create(DUMP_CORE, options, error);
    if (dump && !read_core(dump, (struct dump_span){bytes, size}, "the input", options, error)) {
        dump_close(dump);
        return NULL;
    }
    return dump;
}

static struct dump_span mapped_bytes(const struct dump *dump) {
    return (struct dump_span){dump->mapped_file, dump->mapped_size};
}

/* Replaces the mapped file, and closes `descriptor`, which is -1 if `error` is already set. */
static bool map_file(struct dump *dump, int descriptor, const char *path,
                     struct heap_error *error) {
    AUTO_CLOSE int owned = descriptor;
    struct stat status;
    if (owned < 0) {
        return false;
    }
    if (fstat(owned, &status) != 0) {
        return dump_fail_system(error, "cannot read %s", path);
    }
    size_t size = (size_t)status.st_size;
    void *bytes = size > 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, owned, 0) : NULL;
    if (bytes == MAP_FAILED) {
        return dump_fail_system(error, "cannot map %s", path);
    }
    if (dump->mapped_file) {
        munmap(dump->mapped_file, dump->mapped_size);
    }
    dump->mapped_file = bytes;
    dump->mapped_size = size;
    return true;
}

static bool read_file(struct dump *dump, const char *path, const struct dump_options *options,
                      struct heap_error *error) {
    char directory[PATH_MAX];
    dump_directory_of(path, directory);
    dump->directory = dump_keep_string(dump, directory);
    if (!map_file(dump, dump_open_regular(path, error), path, error)) {
        return false;
    }
    if (dump_is_compressed(mapped_bytes(dump)) &&
        !map_file(dump, dump_decompress(mapped_bytes(dump), path, options, error), path, error)) {
        return false;
    }
    return read_core(dump, mapped_bytes(dump), path, options, error);
}

struct dump *dump_open_file(const char *path, const struct dump_options *options,
                            struct heap_error *error) {
    struct dump *dump = dump_create(DUMP_CORE, options, error);
    if (dump && !read_file(dump, path, options, error)) {
        dump_close(dump);
        return NULL;
    }
    return dump;
}
