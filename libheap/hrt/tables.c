/* Reading the runtime's tables and strings, none of which can be trusted to be there. */
#include "view.h"

#include <stdarg.h>

enum {
    MAX_CONTRADICTIONS = 1000
};

static bool is_saved(const struct dump *dump, heap_addr address, uint64_t size) {
    for (uint64_t done = 0; done < size;) {
        uint64_t step = dump_span(dump, heap_addr_plus(address, done)).size;
        if (step == 0) {
            return false;
        }
        done += step;
    }
    return true;
}

bool hrt_view_table(struct heap *heap, const char *name, heap_addr address, uint64_t count,
                    size_t record_size, struct hrt_table *table, struct heap_error *error) {
    struct hrt_view *view = hrt_view_of(heap);
    *table = (struct hrt_table){.address = address};
    if (count == 0) {
        return true;
    }
    uint64_t size;
    if (__builtin_mul_overflow(count, record_size, &size) || address.raw + size < size ||
        !is_saved(heap->dump, address, size)) {
        table->is_missing = true;
        hrt_view_note_missing(view, name);
        return true;
    }
    struct dump_span span = dump_span(heap->dump, address);
    if (span.size < size) {
        void *copy = vector_reserve(&view->copies, 1) ? malloc(size) : NULL;
        if (!copy) {
            return heap_fail_memory(error);
        }
        view->copies.items[view->copies.count++] = copy;
        dump_read(heap->dump, address, copy, size);
        span.bytes = copy;
    }
    table->bytes = span.bytes;
    table->count = count;
    return true;
}

bool hrt_view_table_at(struct heap *heap, const char *name, const uint8_t *bytes,
                       size_t record_size, struct hrt_table *table, struct heap_error *error) {
    const struct hrt_view *view = hrt_view_of(heap);
    return hrt_view_table(heap, name, HRT_ADDRESS(view, bytes, decode_table, address),
                          HRT_CELL(view, bytes, decode_table, count), record_size, table, error);
}

const char *hrt_view_name(struct heap *heap, heap_addr address, const char *fallback) {
    char text[HEAP_NAME_SIZE];
    bool has_name =
        address.raw != 0 && dump_read_string(heap->dump, address, text, sizeof text) && *text;
    if (!has_name && !fallback) {
        return NULL;
    }
    const char *name = string_pool_intern(&heap->names, has_name ? text : fallback);
    hrt_view_of(heap)->lacks_memory |= !name;
    return name;
}

bool hrt_view_contradict(struct heap *heap, heap_addr address, struct heap_error *error,
                         const char *format, ...) {
    struct hrt_view *view = hrt_view_of(heap);
    if (view->contradictions.count == MAX_CONTRADICTIONS) {
        return true;
    }
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct hrt_contradiction found = {address, string_pool_intern(&heap->names, text)};
    return (found.message && vector_push(&view->contradictions, found)) || heap_fail_memory(error);
}

bool hrt_view_side_table(const struct heap *heap, heap_addr address, void *out, size_t size) {
    if (dump_read(heap->dump, address, out, size)) {
        return true;
    }
    /* Only a collection writes to them, and a kernel leaves unwritten memory out of a core. */
    memset(out, 0, size);
    return hrt_view_of(heap)->epoch == 0;
}
