/* The core reader, with symbols, DWARF and unwinding led by whatever the core says. */
#include "fuzz.h"

#include <dump/debug.h>
#include <dump/threads.h>

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FRAME_LIMIT = 32,
    ITEM_LIMIT = 64,
};

/* The linker sends every open here, so the only file that an input can name is the seed's own. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
int __wrap_dump_open_regular(const char *path, struct heap_error *error);
int __wrap_dump_open_regular(const char *path, struct heap_error *error) {
    const char *core = getenv("HEAPSCOPE_FUZZ_CORE");
    char program[PATH_MAX];
    (void)snprintf(program, sizeof program, "%s.program", core ? core : "");
    heap_error_set(error, HEAP_ERROR_SYSTEM, "no such file");
    return core && strstr(path, "program") ? open(program, O_RDONLY | O_CLOEXEC) : -1;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static volatile uint8_t sink;

static void look_at(const struct dump *dump, heap_addr address) {
    struct dump_span span = dump_span(dump, address);
    if (span.size > 0) {
        sink = span.bytes[0] ^ span.bytes[span.size - 1];
    }
    char text[32];
    struct dump_location locations[4];
    dump_read_string(dump, address, text, sizeof text);
    dump_name_global(dump, address, text, sizeof text);
    dump_locate(dump, address, locations, 4);
}

static void look_at_thread(const struct dump *dump, const struct dump_thread *thread) {
    look_at(dump, dump_thread_stack(dump, thread).start);
    struct dump_frame frame = dump_frame_innermost(thread);
    int depth = 0;
    do {
        look_at(dump, dump_frame_site(&frame));
    } while (++depth < FRAME_LIMIT && dump_unwind(dump, &frame) == DUMP_UNWOUND);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct heap_error error;
    struct dump *dump = dump_open_buffer(data, size, NULL, &error);
    if (!dump) {
        return 0;
    }
    size_t count;
    const struct dump_segment *segments = dump_segments(dump, &count);
    for (size_t i = 0; i < count && i < ITEM_LIMIT; i++) {
        look_at(dump, segments[i].range.start);
        look_at(dump, heap_addr_minus(heap_range_end(segments[i].range), 4));
    }
    const struct dump_thread *threads = dump_threads(dump, &count);
    for (size_t i = 0; i < count && i < ITEM_LIMIT; i++) {
        look_at_thread(dump, &threads[i]);
    }
    struct dump_symbol symbol;
    if (dump_symbol_find(dump, "global", &symbol)) {
        look_at(dump, symbol.address);
    }
    dump_struct_find(dump, "pair");
    dump_close(dump);
    return 0;
}
