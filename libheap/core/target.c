/* What an open heap says about its target. */
#include "model.h"

#include <stdarg.h>
#include <stdio.h>

struct heap_info heap_info(const struct heap *heap) {
    static const enum heap_source sources[] = {
        [DUMP_CORE] = HEAP_SOURCE_FILE,
        [DUMP_PROCESS] = HEAP_SOURCE_PROCESS,
        [DUMP_SELF] = HEAP_SOURCE_SELF,
    };
    const struct dump_info *dump = dump_info(heap->dump);
    struct heap_info info = heap->info;
    info.source = sources[dump->kind];
    info.command = dump->command;
    info.executable = dump->executable;
    info.pid = dump->pid;
    info.signal = dump->signal;
    info.word_size = dump->machine.word_size;
    info.pause_nanoseconds = dump->pause_nanoseconds;
    info.truncated_bytes = dump->truncated_bytes;
    info.notes = heap->notes.items;
    info.note_count = heap->notes.count;
    return info;
}

const char *heap_state_name(enum heap_state state) {
    static const char *const names[] = {
        [HEAP_QUIESCENT] = "quiescent",
        [HEAP_MUTATING] = "mutating",
        [HEAP_COLLECTING] = "collecting",
        [HEAP_TORN] = "torn",
    };
    return names[state];
}

bool heap_add_note(struct heap *heap, struct heap_error *error, const char *format, ...) {
    char sentence[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    const char *note = string_pool_intern(&heap->names, sentence);
    for (size_t i = 0; i < heap->notes.count; i++) {
        if (heap->notes.items[i] == note) {
            return true;
        }
    }
    return (note && vector_push(&heap->notes, note)) || heap_fail_memory(error);
}

void heap_set_progress(struct heap *heap, heap_progress *progress, void *context) {
    heap->progress = progress;
    heap->progress_context = context;
}

bool heap_report_progress(const struct heap *heap, const char *activity, uint64_t done,
                          uint64_t total, struct heap_error *error) {
    if (heap->progress && !heap->progress(heap->progress_context, activity, done, total)) {
        return heap_fail(error, HEAP_ERROR_CANCELLED, "cancelled");
    }
    return true;
}

bool heap_read(const struct heap *heap, heap_addr address, void *out, size_t size) {
    return dump_read(heap->dump, address, out, size);
}

bool heap_save(struct heap *heap, const char *path, struct heap_error *error) {
    return dump_save(heap->dump, path, error);
}

bool heap_read_word(const struct heap *heap, heap_addr address, uint64_t *word) {
    return dump_read_word(heap->dump, address, word);
}
