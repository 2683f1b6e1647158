/*
 * Names for a module's fields, which a program does not record. But the code that initialises the
 * module computes each value and then stores it, and the debug records of its calls and allocations
 * say which definition they belong to.
 *
 * Instructions are matched, not decoded, so the names are guesses. Doubt gives no name.
 */
#include "names.h"

#include "units.h"
#include "variables.h"

enum {
    REGISTERS = 16,
    /* As instructions number them. */
    RSP = 4,
    RDI = 7,
    R14 = 14,
    LONGEST_INSTRUCTION = 8, /* of those that are matched */

    REX_W = 0x48,
    REX_R = 4,
    REX_B = 1,
    ADD_IMMEDIATE_32 = 0x81,
    ADD_IMMEDIATE_8 = 0x83,
    STORE = 0x89,
    LOAD = 0x8b,
    LOAD_ADDRESS = 0x8d,
    STORE_IMMEDIATE = 0xc7,
};

#define ELSEWHERE INT64_MIN

struct reader {
    struct heap *heap;
    const struct ocaml_unit *unit;
    int64_t offsets[REGISTERS]; /* into the module's block, of the address that each holds */
    struct ocaml_descriptor call;
    size_t records_left;             /* of `call`, which may allocate several blocks at once */
    char definition[HEAP_NAME_SIZE]; /* to which the code since the last store belongs, or "" */
    bool is_ambiguous;               /* it belongs to several, as after "let ... and ..." */
};

/* An instruction on 64 bits with a ModRM byte. */
struct instruction {
    unsigned opcode;
    unsigned reg;
    unsigned base;
    bool is_memory;       /* the operand is at `base` + `displacement`, rather than `base` itself */
    heap_addr absolute;   /* where the operand is instead, if it is relative to the instruction */
    int64_t displacement; /* or, for a register, the immediate that follows */
};

static struct instruction decode_at(const uint8_t *code, heap_addr address) {
    unsigned mode = code[2] >> 6;
    bool has_index_byte = mode != 3 && (code[2] & 7) == 4;
    const uint8_t *rest = code + 3 + has_index_byte;
    struct instruction instruction = {
        .opcode = code[1],
        .reg = (code[2] >> 3 & 7) | (code[0] & REX_R ? 8 : 0),
        .base = (code[2] & 7) | (code[0] & REX_B ? 8 : 0),
        .is_memory = mode != 3,
    };
    if (mode == 0 && (code[2] & 7) == 5) {
        instruction.absolute = heap_addr_plus(address, 7 + (uint64_t)ocaml_signed_32(rest));
    } else if (mode == 1 || (mode == 3 && code[1] == ADD_IMMEDIATE_8)) {
        instruction.displacement = (rest[0] ^ 0x80) - 0x80;
    } else if (mode != 0) {
        instruction.displacement = ocaml_signed_32(rest);
    }
    return instruction;
}

static void enter_next_record(struct reader *reader) {
    const struct ocaml_runtime *runtime = ocaml_of(reader->heap);
    struct ocaml_location location;
    if (reader->records_left == 0 ||
        !ocaml_read_location(runtime,
                             ocaml_debug_record(runtime, &reader->call, --reader->records_left),
                             &location)) {
        return;
    }
    /* Code that defines nothing bears the name of its unit. */
    if (!strchr(location.function, '.')) {
        return;
    }
    reader->is_ambiguous |=
        reader->definition[0] && strcmp(reader->definition, location.function) != 0;
    memcpy(reader->definition, location.function, sizeof reader->definition);
}

static void forget_registers(struct reader *reader) {
    for (size_t i = 0; i < REGISTERS; i++) {
        reader->offsets[i] = ELSEWHERE;
    }
}

static void note_call(struct reader *reader, const struct ocaml_descriptor *call) {
    reader->call = *call;
    reader->records_left = call->record_count;
    if (!call->allocates) {
        forget_registers(reader);
        enter_next_record(reader);
    }
}

static void note_store(struct reader *reader, int64_t offset) {
    struct heap *heap = reader->heap;
    if (reader->definition[0] && !reader->is_ambiguous) {
        ocaml_tidy_scope(reader->definition);
        const char *name = string_pool_format(&heap->names, "%s?", reader->definition);
        uint64_t slot = reader->unit->block.raw + (uint64_t)offset;
        ocaml_of(heap)->out_of_memory |=
            !ocaml_remember(&ocaml_of(heap)->names->globals, slot, name);
    }
    reader->definition[0] = '\0';
    reader->is_ambiguous = false;
}

/* What a LOAD or LOAD_ADDRESS leaves in its register. A plugin goes through its table of addresses.
 */
static int64_t loaded_offset(const struct reader *reader, struct instruction instruction) {
    heap_addr value = instruction.opcode == LOAD
                          ? ocaml_probe(ocaml_of(reader->heap), instruction.absolute, 0)
                          : instruction.absolute;
    return value.raw == reader->unit->block.raw ? 0 : ELSEWHERE;
}

static void interpret(struct reader *reader, struct instruction instruction) {
    int64_t *base = &reader->offsets[instruction.base];
    bool is_through_base = instruction.is_memory && instruction.absolute.raw == 0;
    switch (instruction.opcode) {
    case LOAD:
    case LOAD_ADDRESS:
        /* OCaml 5 stores by caml_initialize, for which it takes the C stack from the domain. */
        if (instruction.reg == RSP && instruction.base == R14 &&
            reader->offsets[RDI] != ELSEWHERE) {
            note_store(reader, reader->offsets[RDI]);
            forget_registers(reader);
        }
        reader->offsets[instruction.reg] = loaded_offset(reader, instruction);
        break;
    case STORE:
    case STORE_IMMEDIATE:
        if (is_through_base && *base != ELSEWHERE && instruction.displacement >= 0) {
            note_store(reader, *base + instruction.displacement);
        } else if (is_through_base && instruction.displacement == -WORD) {
            enter_next_record(reader); /* a new block's header */
        } else if (!instruction.is_memory) {
            bool is_block = instruction.opcode == STORE_IMMEDIATE &&
                            (uint64_t)instruction.displacement == reader->unit->block.raw;
            *base = is_block ? 0 : ELSEWHERE;
        }
        break;
    case ADD_IMMEDIATE_8:
    case ADD_IMMEDIATE_32:
        if (!instruction.is_memory && instruction.reg == 0 && *base != ELSEWHERE) {
            *base += instruction.displacement;
        }
        break;
    default:
        break;
    }
}

static void read_initialiser(struct heap *heap, const struct ocaml_unit *unit) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    struct dump_symbol entry;
    if (unit->block.raw == 0 || !ocaml_unit_symbol(runtime, unit, "entry", &entry)) {
        return;
    }
    struct dump_span code = dump_span(heap->dump, entry.address);
    struct reader reader = {.heap = heap, .unit = unit};
    forget_registers(&reader);
    struct ocaml_descriptor call;
    bool has_call = ocaml_next_descriptor(runtime, entry.address, &call);
    for (uint64_t i = 0; i < entry.size && i + LONGEST_INSTRUCTION <= code.size; i++) {
        heap_addr address = heap_addr_plus(entry.address, i);
        if (has_call && call.return_address.raw == address.raw) {
            note_call(&reader, &call);
            has_call = ocaml_next_descriptor(runtime, address, &call);
        }
        if ((code.bytes[i] & ~(REX_R | REX_B)) == REX_W) {
            interpret(&reader, decode_at(code.bytes + i, address));
        }
    }
}

const char *ocaml_guess_global(struct heap *heap, struct ocaml_unit *unit, heap_addr slot) {
    if (!unit->has_global_names) {
        unit->has_global_names = true;
        read_initialiser(heap, unit);
    }
    return ocaml_recall(&ocaml_of(heap)->names->globals, slot.raw);
}
