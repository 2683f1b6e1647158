#include "core.h"
#include "elf/module.h"
#include "files.h"

#include <sys/mman.h>
#include <sys/stat.h>

static bool read_loaded_segments(struct dump *dump, const struct elf_image *image) {
    for (size_t i = 0; i < image->segment_count; i++) {
        struct elf_segment header = dump_elf_segment(image, i);
        if (header.type != PT_LOAD || header.memory_size == 0) {
            continue;
        }
        struct dump_segment segment = {
            .range = {{header.address}, header.memory_size},
            .writable = (header.flags & PF_W) != 0,
            .executable = (header.flags & PF_X) != 0,
        };
        struct dump_span saved =
            dump_slice(image->bytes, header.offset, dump_min(header.file_size, header.memory_size));
        struct saved_range part = {{segment.range.start, saved.size}, saved.bytes};
        if (!vector_push(&dump->segments, segment) ||
            (saved.size > 0 && !vector_push(&dump->saved, part))) {
            return false;
        }
    }
    dump_order_saved_ranges(dump);
    vector_sort(&dump->segments, dump_compare_ranges);
    return true;
}

/* gcore and snapshots have no segment at all for a file mapping that they did not save. */
static bool add_file_segments(struct dump *dump) {
    size_t loaded = dump->segments.count;
    size_t next = 0;
    for (size_t i = 0; i < dump->file_mappings.count; i++) {
        const struct file_mapping *mapping = &dump->file_mappings.items[i];
        heap_addr uncovered = mapping->range.start;
        uint64_t end = heap_range_end(mapping->range).raw;
        for (; next < loaded && dump->segments.items[next].range.start.raw < end; next++) {
            struct dump_segment *segment = &dump->segments.items[next];
            if (heap_range_contains(mapping->range, segment->range.start)) {
                segment->path = mapping->path;
            }
            uncovered.raw = dump_max(uncovered.raw, heap_range_end(segment->range).raw);
        }
        if (next > 0) {
            heap_addr last_end = heap_range_end(dump->segments.items[next - 1].range);
            uncovered.raw = dump_max(uncovered.raw, last_end.raw);
        }
        struct dump_segment rest = {{uncovered, end - uncovered.raw}, .path = mapping->path};
        if (uncovered.raw < end && !vector_push(&dump->segments, rest)) {
            return false;
        }
    }
    vector_sort(&dump->segments, dump_compare_ranges);
    return true;
}

static bool read_core(struct dump *dump, struct dump_span bytes, const char *name,
                      const struct dump_options *options, struct heap_error *error) {
    struct elf_image image;
    if (!dump_core_identify(bytes, name, &image, error)) {
        return false;
    }
    dump->info.machine = image.machine;
    dump->info.elf_machine = image.elf_machine;
    dump->info.truncated_bytes = dump_max(dump_elf_promised_size(&image), bytes.size) - bytes.size;
    if (!read_loaded_segments(dump, &image) || !dump_core_read_notes(dump, &image) ||
        !add_file_segments(dump)) {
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
        !map_file(dump, dump_decompress(mapped_bytes(dump), path, error), path, error)) {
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
