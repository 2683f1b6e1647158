/* Finding the descriptor, and reading it and its list of mutators. */
#include "view.h"

#include <dump/symbols.h>

#include <inttypes.h>

enum {
    SEARCH_BYTES = 16 * 1024,
    MAX_MUTATORS = 1 << 16,
};

static bool is_descriptor(const struct dump *dump, heap_addr address) {
    struct decode_machine machine = dump_info(dump)->machine;
    uint8_t bytes[offsetof(struct decode_descriptor, version)];
    return dump_read(dump, address, bytes, sizeof bytes) &&
           decode_u64(machine, bytes) == DECODE_DESCRIPTOR_MAGIC &&
           decode_u64(machine, bytes + offsetof(struct decode_descriptor, self)) == address.raw;
}

/* In our own process, AddressSanitizer would stop a memcpy at the gaps between globals. */
__attribute__((no_sanitize_address)) static bool
read_globals(const struct dump *dump, heap_addr address, uint8_t *out, size_t size) {
    if (dump_info(dump)->kind != DUMP_SELF) {
        return dump_read(dump, address, out, size);
    }
    struct dump_span span = dump_span(dump, address);
    for (size_t i = 0; i < size && i < span.size; i++) {
        out[i] = ((const volatile uint8_t *)span.bytes)[i];
    }
    return size <= span.size;
}

static bool search_range(const struct dump *dump, struct heap_range range, heap_addr *found) {
    struct decode_machine machine = dump_info(dump)->machine;
    uint8_t bytes[SEARCH_BYTES];
    for (uint64_t done = 0; done < range.size; done += sizeof bytes) {
        size_t size = range.size - done < sizeof bytes ? range.size - done : sizeof bytes;
        if (!read_globals(dump, heap_addr_plus(range.start, done), bytes, size)) {
            return false;
        }
        for (size_t offset = 0; offset + sizeof(uint64_t) <= size; offset += sizeof(uint64_t)) {
            *found = heap_addr_plus(range.start, done + offset);
            if (decode_u64(machine, bytes + offset) == DECODE_DESCRIPTOR_MAGIC &&
                is_descriptor(dump, *found)) {
                return true;
            }
        }
    }
    return false;
}

/* The descriptor is initialised data, so where files are known only theirs need be searched. */
static bool search_memory(const struct dump *dump, heap_addr *found) {
    size_t count;
    const struct dump_segment *segments = dump_segments(dump, &count);
    bool knows_files = false;
    for (size_t i = 0; i < count; i++) {
        knows_files |= segments[i].path && segments[i].writable;
    }
    for (size_t i = 0; i < count; i++) {
        bool may_hold = !knows_files || dump_module_at(dump, segments[i].range.start);
        if (segments[i].writable && may_hold && search_range(dump, segments[i].range, found)) {
            return true;
        }
    }
    return false;
}

static enum recognition locate(const struct dump *dump, heap_addr *found,
                               struct heap_error *error) {
    struct dump_span note = dump_note(dump, DECODE_NOTE_OWNER, DECODE_NOTE_DESCRIPTOR);
    heap_addr named = {0};
    struct dump_symbol symbol;
    if (note.size >= sizeof(uint64_t)) {
        named = heap_addr_of(decode_u64(dump_info(dump)->machine, note.bytes));
    } else if (dump_main_module(dump) && dump_symbol_find_in(dump, dump_main_module(dump),
                                                             DECODE_DESCRIPTOR_SYMBOL, &symbol)) {
        named = symbol.address;
    }
    *found = named;
    if ((named.raw != 0 && is_descriptor(dump, named)) || search_memory(dump, found)) {
        return RECOGNITION_MINE;
    }
    if (named.raw == 0) {
        return RECOGNITION_NOT_MINE;
    }
    uint64_t magic;
    if (!dump_read(dump, named, &magic, sizeof magic)) {
        heap_error_set(error, HEAP_ERROR_MISSING,
                       "the program uses libhrt, but its descriptor at %#" PRIx64
                       " is not in the dump, which may have been cut short",
                       named.raw);
    } else if (magic == 0) {
        heap_error_set(error, HEAP_ERROR_UNSUPPORTED,
                       "the program uses libhrt but has no heap: it has not called hrt_init, or "
                       "has called hrt_shutdown");
    } else {
        heap_error_set(error, HEAP_ERROR_FORMAT,
                       "the program uses libhrt, but its descriptor at %#" PRIx64
                       " has been overwritten",
                       named.raw);
    }
    return RECOGNITION_FAILED;
}

static bool read_descriptor(const struct heap *heap,
                            uint8_t bytes[static sizeof(struct decode_descriptor)],
                            struct heap_error *error) {
    const struct hrt_view *view = hrt_view_of(heap);
    if (!dump_read(heap->dump, view->descriptor, bytes, sizeof(struct decode_descriptor))) {
        return heap_fail(error, HEAP_ERROR_MISSING, "part of libhrt's descriptor was not saved");
    }
    uint32_t version = HRT_U32(view, bytes, decode_descriptor, version);
    if (version != DECODE_DESCRIPTOR_VERSION) {
        return heap_fail(error, HEAP_ERROR_UNSUPPORTED,
                         "the heap's descriptor has version %u, and only version %d can be read; "
                         "use the heapscope that came with the program's libhrt",
                         version, DECODE_DESCRIPTOR_VERSION);
    }
    if (HRT_U32(view, bytes, decode_descriptor, size) != sizeof(struct decode_descriptor) ||
        HRT_U8(bytes, decode_descriptor, word_size) != view->machine.word_size ||
        HRT_U8(bytes, decode_descriptor, big_endian) != view->machine.big_endian ||
        HRT_U8(bytes, decode_descriptor, codec) > DECODE_CODEC_PAIR) {
        return heap_fail(error, HEAP_ERROR_FORMAT,
                         "libhrt's descriptor at %#" PRIx64
                         " is damaged: its size, machine or codec is impossible",
                         view->descriptor.raw);
    }
    return true;
}

enum recognition hrt_view_recognize(struct heap *heap, struct heap_error *error) {
    heap_addr descriptor;
    enum recognition recognition = locate(heap->dump, &descriptor, error);
    if (recognition != RECOGNITION_MINE) {
        return recognition;
    }
    struct hrt_view *view = calloc(1, sizeof *view);
    if (!view) {
        heap_fail_memory(error);
        return RECOGNITION_FAILED;
    }
    view->descriptor = descriptor;
    view->machine = dump_info(heap->dump)->machine;
    heap->state = view;
    return RECOGNITION_MINE;
}

bool hrt_view_is_settled(struct dump *dump, void *context) {
    heap_addr phase =
        heap_addr_plus(hrt_view_of(context)->descriptor, offsetof(struct decode_descriptor, phase));
    uint64_t value;
    return !dump_read_word(dump, phase, &value) || value == DECODE_PHASE_RUNNING;
}

static bool load_mutator(struct heap *heap, const uint8_t *record, struct heap_error *error) {
    struct hrt_view *view = hrt_view_of(heap);
    struct hrt_mutator_view mutator = {
        .thread = (pid_t)HRT_CELL(view, record, decode_mutator, thread_id),
        .state = (enum decode_mutator_state)HRT_CELL(view, record, decode_mutator, state),
        .cursor = HRT_ADDRESS(view, record, decode_mutator, cursor),
        .run = HRT_ADDRESS(view, record, decode_mutator, run),
    };
    mutator.cursor_lags = mutator.state == DECODE_MUTATOR_RUNNING &&
                          HRT_CELL(view, record, decode_mutator, cursor_may_lag) != 0;
    if (!hrt_view_table_at(heap, "remembered set",
                           record + offsetof(struct decode_mutator, remembered),
                           sizeof(struct decode_remembered), &mutator.remembered, error)) {
        return false;
    }
    if (mutator.state != DECODE_MUTATOR_DETACHED) {
        heap_addr base = HRT_ADDRESS(view, record, decode_mutator, shadow_base);
        uint64_t bytes = HRT_CELL(view, record, decode_mutator, shadow_top) - base.raw;
        if (!hrt_view_table(heap, "shadow stack", base, bytes / sizeof(struct decode_shadow_entry),
                            sizeof(struct decode_shadow_entry), &mutator.shadow, error) ||
            !hrt_regions_load(heap, &view->regions,
                              HRT_ADDRESS(view, record, decode_mutator, locals), mutator.thread,
                              error)) {
            return false;
        }
    }
    return vector_push(&view->mutators, mutator) || heap_fail_memory(error);
}

static bool load_mutators(struct heap *heap, heap_addr next, struct heap_error *error) {
    struct hrt_view *view = hrt_view_of(heap);
    CLEANUP(map_deinit) struct map seen = {0};
    while (next.raw != 0) {
        if (map_find(&seen, next.raw) || seen.count == MAX_MUTATORS) {
            return hrt_view_contradict(heap, next, error, "the list of mutators never ends");
        }
        struct hrt_table record;
        if (!map_insert(&seen, next.raw)) {
            return heap_fail_memory(error);
        }
        if (!hrt_view_table(heap, "mutators", next, 1, sizeof(struct decode_mutator), &record,
                            error)) {
            return false;
        }
        if (record.is_missing) {
            view->lacks_mutators = true;
            return true;
        }
        if (!load_mutator(heap, record.bytes, error)) {
            return false;
        }
        next = HRT_ADDRESS(view, record.bytes, decode_mutator, next);
    }
    return true;
}

static bool load_tables(struct heap *heap, const uint8_t *descriptor, struct heap_error *error) {
    struct hrt_view *view = hrt_view_of(heap);
    const struct {
        const char *name;
        size_t offset;
        size_t record_size;
        struct hrt_table *table;
    } tables[] = {
#define TABLE(name, member, type, table)                                                           \
    {name, offsetof(struct decode_descriptor, member), sizeof(type), &view->table}
        TABLE("blocks", spaces.blocks, struct decode_block, blocks),
        TABLE("allocation runs", spaces.runs, struct decode_run, run_records),
        TABLE("large objects", spaces.large, struct decode_large, large),
        TABLE("roots", roots, struct decode_root, roots),
        TABLE("pins", pins, struct decode_pin, pins),
        TABLE("finalizers", finalizers, struct decode_finalizer, finalizers),
        TABLE("queued finalizers", finalizing, struct decode_finalizer, finalizing),
        TABLE("allocation sites", sites, decode_cell, sites),
#undef TABLE
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (!hrt_view_table_at(heap, tables[i].name, descriptor + tables[i].offset,
                               tables[i].record_size, tables[i].table, error)) {
            return false;
        }
    }
    view->is_blind |= view->blocks.is_missing;
    return true;
}

static bool load_spaces(struct heap *heap, const uint8_t *spaces, struct heap_error *error) {
    struct hrt_view *view = hrt_view_of(heap);
    heap_addr base = HRT_ADDRESS(view, spaces, decode_spaces, base);
    uint64_t size = HRT_CELL(view, spaces, decode_spaces, size);
    struct heap_range large = {HRT_ADDRESS(view, spaces, decode_spaces, large_base),
                               HRT_CELL(view, spaces, decode_spaces, large_extent)};
    uint64_t block_room = large.start.raw - base.raw;
    if (base.raw == 0 || (base.raw | large.start.raw) % DECODE_LINE_BYTES != 0 ||
        base.raw + size < size || block_room > size || large.size > size - block_room ||
        view->blocks.count > block_room / DECODE_BLOCK_BYTES) {
        return heap_fail(error, HEAP_ERROR_FORMAT,
                         "libhrt's descriptor at %#" PRIx64
                         " is damaged: its spaces do not lie within their reservation",
                         view->descriptor.raw);
    }
    view->reservation = (struct heap_range){base, size};
    view->block_space = (struct heap_range){base, view->blocks.count * DECODE_BLOCK_BYTES};
    view->large_space = large;
    view->starts = HRT_ADDRESS(view, spaces, decode_spaces, starts);
    view->marks = HRT_ADDRESS(view, spaces, decode_spaces, marks);
    view->lines = HRT_ADDRESS(view, spaces, decode_spaces, lines);
    view->site_indexes = HRT_ADDRESS(view, spaces, decode_spaces, site_indexes);
    return true;
}

bool hrt_view_load(struct heap *heap, struct heap_error *error) {
    struct hrt_view *view = hrt_view_of(heap);
    uint8_t bytes[sizeof(struct decode_descriptor)];
    if (!read_descriptor(heap, bytes, error)) {
        return false;
    }
    view->codec = HRT_U8(bytes, decode_descriptor, codec);
    view->options = HRT_U32(view, bytes, decode_descriptor, options);
    view->phase = HRT_CELL(view, bytes, decode_descriptor, phase);
    view->epoch = HRT_CELL(view, bytes, decode_descriptor, epoch);
    view->remembered_incomplete = HRT_CELL(view, bytes, decode_descriptor, remembered_incomplete);

    const struct decode_descriptor *layout = NULL;
    heap->info.runtime = "hrt";
    heap->info.collections = view->epoch;
    heap->info.version =
        string_pool_format(&heap->names, "%.*s", (int)sizeof layout->runtime_version,
                           (char *)bytes + offsetof(struct decode_descriptor, runtime_version));
    if (!heap->info.version) {
        return heap_fail_memory(error);
    }
    return load_tables(heap, bytes, error) &&
           load_spaces(heap, bytes + offsetof(struct decode_descriptor, spaces), error) &&
           hrt_types_load(heap, bytes, error) &&
           load_mutators(heap, HRT_ADDRESS(view, bytes, decode_descriptor, mutators), error);
}
