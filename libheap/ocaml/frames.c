/* Frame tables. A unit's table is indexed when one of its frames is first met. */
#include "units.h"

#include "variables.h"

enum {
    HAS_DEBUG = 1,
    HAS_ALLOCATIONS = 2,
    FLAGS = HAS_DEBUG | HAS_ALLOCATIONS,
    FIXED_BYTES = 12,
    MAX_INLINING_DEPTH = 64,
};

static const struct decode_machine x86_64 = {.word_size = WORD};

static uint64_t round_up(uint64_t value, uint64_t alignment) {
    return (value + alignment - 1) / alignment * alignment;
}

/* Returns the descriptor's size, or 0 if it is not all there. */
static uint64_t parse_descriptor(const struct ocaml_runtime *runtime, heap_addr address,
                                 struct ocaml_descriptor *out) {
    struct dump_span span = dump_span(runtime->dump, address);
    if (span.size < FIXED_BYTES) {
        return 0;
    }
    unsigned frame = decode_u16(x86_64, span.bytes + 8);
    *out = (struct ocaml_descriptor){
        .return_address = heap_addr_of(ocaml_word(span.bytes)),
        .frame_bytes = frame & ~(unsigned)FLAGS,
        .live_count = decode_u16(x86_64, span.bytes + 10),
        .live = span.bytes + FIXED_BYTES,
        .allocates = (frame & HAS_ALLOCATIONS) != 0,
    };
    uint64_t size = FIXED_BYTES + 2 * out->live_count;
    uint64_t record_count = 1;
    if (frame & HAS_ALLOCATIONS) {
        record_count = size < span.size ? span.bytes[size] : 0;
        size += 1 + record_count;
    }
    if (frame & HAS_DEBUG) {
        size = round_up(size, 4);
        out->records = heap_addr_plus(address, size);
        out->record_count = record_count;
        size += 4 * record_count;
    }
    return size <= span.size ? round_up(size, WORD) : 0;
}

heap_addr ocaml_debug_record(const struct ocaml_runtime *runtime,
                             const struct ocaml_descriptor *descriptor, size_t index) {
    heap_addr entry = heap_addr_plus(descriptor->records, 4 * index);
    uint32_t offset = index < descriptor->record_count
                          ? decode_u32(x86_64, dump_span(runtime->dump, entry).bytes)
                          : 0;
    return offset == 0 ? heap_addr_of(0) : heap_addr_plus(entry, offset);
}

static int compare_calls(const void *left, const void *right) {
    const struct ocaml_call *a = left;
    const struct ocaml_call *b = right;
    return COMPARE(b->return_address.raw, a->return_address.raw);
}

/* Stops early at a descriptor for another unit's code, which only damage can give. */
static void index_table(struct ocaml_runtime *runtime, struct ocaml_unit *unit) {
    unit->has_calls = true;
    heap_addr address = heap_addr_plus(unit->frame_table, WORD);
    uint64_t lowest = UINT64_MAX;
    bool is_sorted = true;
    for (uint64_t left = ocaml_probe(runtime, unit->frame_table, 0).raw; left > 0; left--) {
        struct ocaml_descriptor descriptor;
        uint64_t size = parse_descriptor(runtime, address, &descriptor);
        if (size == 0 ||
            !heap_range_contains(unit->code, heap_addr_minus(descriptor.return_address, 1))) {
            break;
        }
        ocaml_push(runtime, &unit->calls, (struct ocaml_call){descriptor.return_address, address});
        is_sorted &= descriptor.return_address.raw <= lowest;
        lowest = descriptor.return_address.raw;
        address = heap_addr_plus(address, size);
    }
    if (!is_sorted) {
        vector_sort(&unit->calls, compare_calls);
    }
}

bool ocaml_next_descriptor(struct ocaml_runtime *runtime, heap_addr code,
                           struct ocaml_descriptor *out) {
    struct ocaml_unit *unit = ocaml_unit_with_code(runtime, code);
    if (!unit) {
        return false;
    }
    if (!unit->has_calls) {
        index_table(runtime, unit);
    }
    size_t above = 0;
    for (size_t end = unit->calls.count; above < end;) {
        size_t middle = above + (end - above) / 2;
        if (unit->calls.items[middle].return_address.raw > code.raw) {
            above = middle + 1;
        } else {
            end = middle;
        }
    }
    return above > 0 && parse_descriptor(runtime, unit->calls.items[above - 1].descriptor, out) > 0;
}

bool ocaml_find_descriptor(struct ocaml_runtime *runtime, heap_addr return_address,
                           struct ocaml_descriptor *out) {
    /* The glue calls OCaml code only where a stack, or a callback's part of one, begins. */
    if (heap_range_contains(runtime->glue, return_address)) {
        *out = (struct ocaml_descriptor){.return_address = return_address, .returns_to_c = true};
        return true;
    }
    return ocaml_next_descriptor(runtime, heap_addr_minus(return_address, 1), out) &&
           out->return_address.raw == return_address.raw;
}

bool ocaml_read_location(const struct ocaml_runtime *runtime, heap_addr record,
                         struct ocaml_location *out) {
    uint64_t packed;
    for (unsigned depth = 0;; depth++) {
        if (depth == MAX_INLINING_DEPTH || !dump_read_word(runtime->dump, record, &packed)) {
            return false;
        }
        if ((packed & 1) == 0) {
            break;
        }
        record = heap_addr_plus(record, WORD);
    }
    /* From 5.2 the top bit picks a long form, and the short one has a narrower line number. */
    bool has_forms = runtime->series >= OCAML_5_2;
    bool is_long = has_forms && packed >> 63;
    out->line = (uint32_t)(is_long ? packed >> 44 & 0x7ffff : packed >> (has_forms ? 51 : 44));

    heap_addr names = heap_addr_plus(record, packed & 0x3fffffc);
    uint8_t file_offset[4];
    if (!dump_read(runtime->dump, names, file_offset, sizeof file_offset)) {
        return false;
    }
    int64_t distance = ocaml_signed_32(file_offset);
    return dump_read_string(runtime->dump, heap_addr_plus(names, (uint64_t)distance), out->file,
                            sizeof out->file) &&
           dump_read_string(runtime->dump, heap_addr_plus(names, is_long ? 12 : 4), out->function,
                            sizeof out->function);
}
