/* Takes a dump to an indexed heap, and back apart. */
#include "model.h"

#include <dump/symbols.h>

/* OCaml goes first, since libhrt may have to scan memory to rule itself out. */
static const struct backend *const backends[] = {&backend_ocaml, &backend_hrt};

static bool fail_unrecognized(const struct heap *heap, struct heap_error *error) {
    const struct dump_info *info = dump_info(heap->dump);
    if (!info->executable && info->executable_problem) {
        return heap_fail(error, HEAP_ERROR_MISSING, "%sno heap found without the executable: %s",
                         info->truncated_bytes > 0 ? "the file is cut short; " : "",
                         info->executable_problem);
    }
    if (info->truncated_bytes > 0) {
        return heap_fail(error, HEAP_ERROR_MISSING,
                         "no heap found in what is left of this core, which is cut short by %llu "
                         "bytes (see ulimit -c and coredump.conf)",
                         (unsigned long long)info->truncated_bytes);
    }
    return heap_fail(error, HEAP_ERROR_UNSUPPORTED,
                     "no heap that we know in %s: it has started neither libhrt nor native OCaml",
                     info->executable ? info->executable : "this program");
}

static bool choose_backend(struct heap *heap, const struct backend *only,
                           struct heap_error *error) {
    for (size_t i = 0; i < (only ? 1 : COUNT_OF(backends)); i++) {
        heap->backend = only ? only : backends[i];
        enum recognition recognition = heap->backend->recognize(heap, error);
        if (recognition != RECOGNITION_NOT_MINE) {
            return recognition == RECOGNITION_MINE;
        }
        if (heap->state) {
            heap->backend->release(TAKE(heap->state));
        }
    }
    return fail_unrecognized(heap, error);
}

static bool freeze_if_running(struct heap *heap, struct heap_error *error) {
    return dump_info(heap->dump)->kind != DUMP_PROCESS ||
           dump_freeze(heap->dump, heap->backend->is_settled, heap, error);
}

static bool note_gaps(struct heap *heap, struct heap_error *error) {
    const struct dump_info *info = dump_info(heap->dump);
    const struct index *index = &heap->index;
    heap->info.missing_bytes += index->missing_bytes;
    heap->info.is_partial |= heap->info.missing_bytes > 0 || index->overlapping_areas > 0;
    /* Fewer rules hold in a collection than in a torn heap, so that state stays. */
    if (heap->info.is_partial && heap->info.state != HEAP_COLLECTING) {
        heap->info.state = HEAP_TORN;
    }
    heap->info.is_partial |= info->truncated_bytes > 0;
    if (info->truncated_bytes > 0 &&
        !heap_add_note(heap, error,
                       "The file is cut short by %llu bytes, most likely by ulimit -c, the size "
                       "limits in coredump.conf or a full disk.",
                       (unsigned long long)info->truncated_bytes)) {
        return false;
    }
    if (heap->info.missing_bytes > 0 &&
        !heap_add_note(heap, error,
                       "At least %llu bytes of the heap are missing, so counts are too low, and "
                       "what only they held looks like garbage.",
                       (unsigned long long)heap->info.missing_bytes)) {
        return false;
    }
    if (index->overlapping_areas > 0 &&
        !heap_add_note(heap, error,
                       "The runtime's tables are damaged: blocks or pools that overlap others or "
                       "are misplaced were left out (%llu in all).",
                       (unsigned long long)index->overlapping_areas)) {
        return false;
    }
    return true;
}

static bool note_lost_names(struct heap *heap, struct heap_error *error) {
    const struct dump_info *info = dump_info(heap->dump);
    if (!info->executable) {
        return !info->executable_problem ||
               heap_add_note(heap, error, "Functions and lines have no names: %s.",
                             info->executable_problem);
    }
    switch (dump_module_names(heap->dump, dump_main_module(heap->dump))) {
    case DUMP_NAMES_EXPORTED:
        return heap_add_note(
            heap, error,
            "The executable is stripped: static functions, C variables and lines have no names.");
    case DUMP_NAMES_SYMBOLS:
        return heap_add_note(
            heap, error, "The executable has no DWARF: lines and struct members have no names.");
    default:
        return true;
    }
}

static bool build_index(struct heap *heap, struct heap_error *error) {
    return heap_report_progress(heap, "finding objects", 0, 0, error) &&
           heap->backend->find_areas(heap, error) &&
           index_lay_out(&heap->index, heap->dump, error) &&
           heap->backend->find_objects(heap, error) && index_number(&heap->index, error) &&
           heap_report_progress(heap, "finding roots", 0, 0, error) &&
           heap->backend->find_roots(heap, error) && note_gaps(heap, error) &&
           note_lost_names(heap, error);
}

struct heap *heap_open_as(const struct backend *backend, struct dump *dump,
                          const struct heap_options *options, struct heap_error *error) {
    if (!dump) {
        return NULL;
    }
    struct heap *heap = calloc(1, sizeof *heap);
    if (!heap) {
        dump_close(dump);
        heap_fail_memory(error);
        return NULL;
    }
    heap->dump = dump;
    if (options) {
        heap_set_progress(heap, options->progress, options->progress_context);
    }
    bool opened = choose_backend(heap, backend, error) && freeze_if_running(heap, error) &&
                  build_index(heap, error);
    /* A lookup that ran out of memory looks like a symbol that is not there. */
    if (dump_ran_out_of_memory(dump)) {
        opened = heap_fail_memory(error);
    }
    if (!opened) {
        heap_close(heap);
        return NULL;
    }
    return heap;
}

struct heap *heap_open_dump(struct dump *dump, const struct heap_options *options,
                            struct heap_error *error) {
    return heap_open_as(NULL, dump, options, error);
}

static struct dump_options file_options(const struct heap_options *options) {
    if (!options) {
        return (struct dump_options){0};
    }
    return (struct dump_options){options->executable, options->sysroot, options->progress,
                                 options->progress_context};
}

struct heap *heap_open_file(const char *path, const struct heap_options *options,
                            struct heap_error *error) {
    struct dump_options files = file_options(options);
    struct dump *dump = dump_open_file(path, &files, error);
    struct heap *heap = heap_open_dump(dump, options, error);
    if (dump && !heap) {
        heap_error_set(error, error->code, "%s: %s", path, error->message);
    }
    return heap;
}

struct heap *heap_open_process(pid_t pid, const struct heap_options *options,
                               struct heap_error *error) {
    struct dump_options files = file_options(options);
    return heap_open_dump(dump_open_process(pid, &files, error), options, error);
}

struct heap *heap_open_self(const struct heap_options *options, struct heap_error *error) {
    /* Callers check often, and ruling OCaml out would read the symbols of every library. */
    struct heap *heap = heap_open_as(&backend_hrt, dump_open_self(error), options, error);
    return heap || error->code != HEAP_ERROR_UNSUPPORTED
               ? heap
               : heap_open_dump(dump_open_self(error), options, error);
}

void heap_close(struct heap *heap) {
    if (!heap) {
        return;
    }
    for (size_t i = 0; i < ATTACHMENT_COUNT; i++) {
        if (heap->attachments[i].data) {
            heap->attachments[i].release(heap->attachments[i].data);
        }
    }
    if (heap->state) {
        heap->backend->release(heap->state);
    }
    index_deinit(&heap->index);
    free(heap->notes.items);
    free(heap->roots.items);
    free(heap->ephemerons.items);
    free(heap->ephemeron_keys.items);
    free(heap->damage.items);
    free(heap->externals.items);
    free(heap->broken_holders.items);
    free(heap->flagged_holders.items);
    free(heap->ephemeron_edges.items);
    string_pool_deinit(&heap->names);
    dump_close(heap->dump);
    free(heap);
}
