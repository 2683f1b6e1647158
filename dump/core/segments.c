/* A core's mappings, and which of their bytes it holds. */
#include "core.h"

#include <sys/mman.h>

static bool is_sparse(const struct elf_image *image, const struct elf_segment *load) {
    return load->type == PT_LOAD && (load->flags & ELF_SEGMENT_SPARSE) &&
           load->file_size <= dump_min(load->memory_size, image->bytes.size) &&
           load->memory_size - load->file_size <= ELF_SPARSE_ZEROS_LIMIT;
}

/* Room for the sparse segments side by side, since an object may reach from one into the next. */
static bool reserve_expansion(struct dump *dump, const struct elf_image *image) {
    uint64_t copied = 0;
    uint64_t size = 0;
    for (size_t i = 0; i < image->segment_count; i++) {
        struct elf_segment load = dump_elf_segment(image, i);
        if (is_sparse(image, &load)) {
            copied += dump_slice(image->bytes, load.offset, load.file_size).size;
            size += load.memory_size;
        }
    }
    /* Segments that repeat the same bytes are none of ours, and their zeros count as missing. */
    if (size == 0 || copied > image->bytes.size) {
        return true;
    }
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED) {
        return false;
    }
    madvise(bytes, size, MADV_NOHUGEPAGE);
    dump->expanded = bytes;
    dump->expanded_size = size;
    return true;
}

/* Copies the segment's saved bytes to `place`, and adds the zeros unless the file was cut there. */
static struct dump_span expand(const struct elf_segment *load, struct dump_span saved,
                               uint8_t *place) {
    if (saved.size > 0) {
        memcpy(place, saved.bytes, saved.size);
    }
    return (struct dump_span){place, saved.size < load->file_size ? saved.size : load->memory_size};
}

static bool add_segment(struct dump *dump, const struct elf_segment *load,
                        const struct elf_segment *previous) {
    if ((load->flags & ELF_SEGMENT_SPARSE) && load->flags == previous->flags &&
        load->address == previous->address + previous->memory_size) {
        dump->segments.items[dump->segments.count - 1].range.size += load->memory_size;
        return true;
    }
    struct dump_segment segment = {
        .range = {{load->address}, load->memory_size},
        .writable = (load->flags & PF_W) != 0,
        .executable = (load->flags & PF_X) != 0,
    };
    return vector_push(&dump->segments, segment);
}

static bool read_loaded_segments(struct dump *dump, const struct elf_image *image) {
    uint8_t *place = dump->expanded;
    struct elf_segment previous = {0};
    for (size_t i = 0; i < image->segment_count; i++) {
        struct elf_segment load = dump_elf_segment(image, i);
        if (load.type != PT_LOAD || load.memory_size == 0) {
            continue;
        }
        struct dump_span saved =
            dump_slice(image->bytes, load.offset, dump_min(load.file_size, load.memory_size));
        if (place && is_sparse(image, &load)) {
            saved = expand(&load, saved, place);
            place += load.memory_size;
        }
        struct saved_range part = {{{load.address}, saved.size}, saved.bytes};
        if (!add_segment(dump, &load, &previous) ||
            (saved.size > 0 && !vector_push(&dump->saved, part))) {
            return false;
        }
        previous = load;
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

bool dump_core_read_segments(struct dump *dump, const struct elf_image *image) {
    return reserve_expansion(dump, image) && read_loaded_segments(dump, image) &&
           add_file_segments(dump);
}
