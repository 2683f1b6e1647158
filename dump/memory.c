/* Target addresses to bytes. */
#include "elf/module.h"
#include "internal.h"
#include "live/process.h"

void dump_order_saved_ranges(struct dump *dump) {
    vector_sort(&dump->saved, dump_compare_ranges);
    struct saved_range *saved = dump->saved.items;
    size_t kept = 0;
    for (size_t i = 0; i < dump->saved.count; i++) {
        struct saved_range next = saved[i];
        struct saved_range *last = kept > 0 ? &saved[kept - 1] : NULL;
        if (last && heap_range_end(last->range).raw >= next.range.start.raw) {
            uint64_t overlap = heap_range_end(last->range).raw - next.range.start.raw;
            if (overlap >= next.range.size) {
                continue;
            }
            next.range.start = heap_range_end(last->range);
            next.range.size -= overlap;
            next.bytes += overlap;
            if (last->bytes + last->range.size == next.bytes) {
                last->range.size += next.range.size;
                continue;
            }
        }
        saved[kept++] = next;
    }
    dump->saved.count = kept;
}

const struct dump_segment *dump_segments(const struct dump *dump, size_t *count) {
    *count = dump->segments.count;
    return dump->segments.items;
}

const struct dump_segment *dump_segment_at(const struct dump *dump, heap_addr address) {
    return dump_find(&dump->segments, address);
}

struct dump_span dump_saved_span(const struct dump *dump, heap_addr address) {
    const struct saved_range *part = dump_find(&dump->saved, address);
    if (!part) {
        return (struct dump_span){0};
    }
    uint64_t offset = address.raw - part->range.start.raw;
    return (struct dump_span){part->bytes + offset, part->range.size - offset};
}

struct dump_span dump_span(const struct dump *dump, heap_addr address) {
    struct dump_span span = dump_saved_span(dump, address);
    return span.size > 0 ? span : dump_module_read_only_span(dump, address);
}

typedef struct dump_span span_source(const struct dump *dump, heap_addr address);

static bool read_from(span_source *source, const struct dump *dump, heap_addr address, uint8_t *out,
                      size_t size) {
    while (size > 0) {
        struct dump_span span = source(dump, address);
        if (span.size == 0) {
            return dump_process_read(dump->process, address, out, size);
        }
        size_t part = (size_t)dump_min(size, span.size);
        memcpy(out, span.bytes, part);
        out += part;
        size -= part;
        address = heap_addr_plus(address, part);
    }
    return true;
}

bool dump_read_saved(const struct dump *dump, heap_addr address, void *out, size_t size) {
    return read_from(dump_saved_span, dump, address, out, size);
}

bool dump_read(const struct dump *dump, heap_addr address, void *out, size_t size) {
    return read_from(dump_span, dump, address, out, size);
}

bool dump_read_word(const struct dump *dump, heap_addr address, uint64_t *word) {
    uint8_t bytes[sizeof *word];
    if (!dump_read(dump, address, bytes, dump->info.machine.word_size)) {
        return false;
    }
    *word = decode_word(dump->info.machine, bytes);
    return true;
}

bool dump_read_string(const struct dump *dump, heap_addr address, char *out, size_t size) {
    if (size == 0) {
        return false;
    }
    /* By the byte, since what follows the terminator may be missing, or in our own process
     * another's. */
    size_t length = 0;
    for (; length + 1 < size; length++) {
        if (!dump_read(dump, heap_addr_plus(address, length), &out[length], 1)) {
            out[0] = '\0';
            return false;
        }
        if (out[length] == '\0') {
            break;
        }
    }
    out[length] = '\0';
    return true;
}
