#include "variables.h"

enum {
    MAX_CODE_BYTES = 1024,
    OPERAND_BYTES = 4,
    INDIRECT_CALL = 0xff,
};

/* Steps through the data addresses that a function's instructions seem to mention. */
struct references {
    const struct ocaml_runtime *runtime;
    heap_addr start;
    uint8_t code[MAX_CODE_BYTES];
    size_t size;
    size_t next;
};

heap_addr ocaml_symbol(const struct ocaml_runtime *runtime, const char *name) {
    struct dump_symbol symbol;
    bool found = dump_symbol_find_in(runtime->dump, runtime->module, name, &symbol);
    return found ? symbol.address : heap_addr_of(0);
}

uint64_t ocaml_variable(struct ocaml_runtime *runtime, const char *name) {
    /* With a shared runtime, the executable may have taken over the variable. */
    struct dump_symbol symbol;
    if (!dump_symbol_find(runtime->dump, name, &symbol)) {
        ocaml_add_flaw(runtime, heap_addr_of(0), name, true);
        return 0;
    }
    return ocaml_load(runtime, symbol.address, name);
}

heap_addr ocaml_probe(const struct ocaml_runtime *runtime, heap_addr base, uint64_t offset) {
    uint64_t word;
    bool is_read = dump_read_word(runtime->dump, heap_addr_plus(base, offset), &word);
    return heap_addr_of(is_read ? word : 0);
}

static void references_start(struct references *references, const struct ocaml_runtime *runtime,
                             const char *function) {
    *references = (struct references){.runtime = runtime, .next = 2};
    struct dump_symbol symbol;
    if (!dump_symbol_find_in(runtime->dump, runtime->module, function, &symbol)) {
        return;
    }
    size_t size = symbol.size < MAX_CODE_BYTES ? symbol.size : MAX_CODE_BYTES;
    if (dump_read(runtime->dump, symbol.address, references->code, size)) {
        references->start = symbol.address;
        references->size = size;
    }
}

static bool is_variable(const struct ocaml_runtime *runtime, heap_addr address) {
    size_t count;
    const struct dump_segment *segments = dump_segments(runtime->dump, &count);
    for (size_t i = 0; i < count && address.raw % WORD == 0; i++) {
        if (heap_range_contains(segments[i].range, address)) {
            return segments[i].writable;
        }
    }
    return false;
}

/*
 * Instructions are not decoded. Any four bytes may be an operand: relative to the end of the
 * instruction if the byte before says so, and otherwise absolute, as without -fPIE.
 */
static bool references_next(struct references *references, heap_addr *address) {
    while (references->next + OPERAND_BYTES <= references->size) {
        size_t offset = references->next++;
        const uint8_t *operand = references->code + offset;
        uint64_t value = (uint64_t)ocaml_signed_32(operand);
        bool is_relative = (operand[-1] & 0xc7) == 0x05 && operand[-2] != INDIRECT_CALL;
        heap_addr end = heap_addr_plus(references->start, offset + OPERAND_BYTES);
        *address = is_relative ? heap_addr_plus(end, value) : heap_addr_of(value);
        if (is_variable(references->runtime, *address)) {
            return true;
        }
    }
    return false;
}

heap_addr ocaml_static_variable(const struct ocaml_runtime *runtime, const char *name,
                                const char *function, ocaml_variable_test *test) {
    heap_addr candidate = ocaml_symbol(runtime, name);
    if (candidate.raw != 0) {
        return candidate;
    }
    struct references references;
    references_start(&references, runtime, function);
    while (references_next(&references, &candidate)) {
        if (test(runtime, candidate)) {
            return candidate;
        }
    }
    return heap_addr_of(0);
}

bool ocaml_function_uses(const struct ocaml_runtime *runtime, const char *function,
                         heap_addr variable) {
    struct references references;
    references_start(&references, runtime, function);
    for (heap_addr candidate; references_next(&references, &candidate);) {
        if (candidate.raw == variable.raw) {
            return true;
        }
    }
    return false;
}

bool ocaml_has_set_flag(const struct ocaml_runtime *runtime, const char *function) {
    /* movl $1, flag(%rip) */
    static const uint8_t store[] = {0xc7, 0x05};
    static const uint8_t one[OPERAND_BYTES] = {1};
    const size_t length = sizeof store + OPERAND_BYTES + sizeof one;
    struct references references;
    references_start(&references, runtime, function);
    for (size_t i = 0; i + length <= references.size; i++) {
        const uint8_t *operand = references.code + i + sizeof store;
        if (memcmp(references.code + i, store, sizeof store) == 0 &&
            memcmp(operand + OPERAND_BYTES, one, sizeof one) == 0) {
            heap_addr end = heap_addr_plus(references.start, i + length);
            return (uint32_t)ocaml_probe(runtime, end, (uint64_t)ocaml_signed_32(operand)).raw == 1;
        }
    }
    return false;
}
