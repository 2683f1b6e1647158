/*
 * The DWARF expressions that compilers, linkers and C libraries put in call frame information:
 * for signal frames, procedure linkage tables, realigned stacks and OCaml's switches of stack.
 */
#include "reader.h"

enum {
    STACK_LIMIT = 32
};

struct evaluation {
    const struct dump *dump;
    const struct dump_registers *registers;
    struct elf_cursor code;
    uint64_t stack[STACK_LIMIT];
    size_t depth;
    bool failed;
};

uint64_t dump_take_leb128(struct elf_cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
        uint8_t byte = elf_take_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
        if (!(byte & 0x80)) {
            bool is_negative = is_signed && (byte & 0x40) && shift < 64;
            return is_negative ? value | UINT64_MAX << shift : value;
        }
    }
    cursor->overran = true;
    return 0;
}

static void push(struct evaluation *state, uint64_t value) {
    state->failed |= state->depth == STACK_LIMIT;
    if (!state->failed) {
        state->stack[state->depth++] = value;
    }
}

static uint64_t pop(struct evaluation *state) {
    state->failed |= state->depth == 0;
    return state->failed ? 0 : state->stack[--state->depth];
}

static uint64_t register_value(struct evaluation *state, unsigned number) {
    const struct register_layout *layout = dump_register_layout(state->dump);
    /* On x86 the column after the general registers is the program counter. */
    if (number == layout->count && number == layout->return_column) {
        return state->registers->pc.raw;
    }
    state->failed |= !dump_register_known(state->registers, number);
    return state->registers->values[number];
}

static void apply_binary(struct evaluation *state, uint8_t operation) {
    uint64_t right = pop(state);
    uint64_t left = pop(state);
    switch (operation) {
    case DW_OP_plus:
        push(state, left + right);
        break;
    case DW_OP_minus:
        push(state, left - right);
        break;
    case DW_OP_mul:
        push(state, left * right);
        break;
    case DW_OP_and:
        push(state, left & right);
        break;
    case DW_OP_shl:
        push(state, left << (right & 63));
        break;
    case DW_OP_ge:
        push(state, (int64_t)left >= (int64_t)right);
        break;
    default:
        state->failed = true;
    }
}

static void apply(struct evaluation *state, uint8_t operation) {
    struct elf_cursor *code = &state->code;
    uint64_t word = 0;
    switch (operation) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(state, operation - (uint64_t)DW_OP_lit0);
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        word = register_value(state, operation - (unsigned)DW_OP_breg0);
        push(state, word + dump_take_leb128(code, true));
        break;
    case DW_OP_const1u:
        push(state, elf_take_u8(code));
        break;
    case DW_OP_const1s:
        push(state, (uint64_t)(int64_t)(int8_t)elf_take_u8(code));
        break;
    case DW_OP_const4s:
        push(state, (uint64_t)(int64_t)(int32_t)elf_take_u32(code));
        break;
    case DW_OP_constu:
    case DW_OP_consts:
        push(state, dump_take_leb128(code, operation == DW_OP_consts));
        break;
    case DW_OP_plus_uconst:
        word = pop(state);
        push(state, word + dump_take_leb128(code, false));
        break;
    case DW_OP_deref:
        state->failed |= !dump_read_word(state->dump, heap_addr_of(pop(state)), &word);
        push(state, word);
        break;
    case DW_OP_drop:
        pop(state);
        break;
    default:
        apply_binary(state, operation);
    }
}

bool dump_evaluate(const struct dump *dump, struct dump_span code,
                   const struct dump_registers *registers, const uint64_t *initial,
                   uint64_t *result) {
    struct evaluation state = {dump, registers, .code = {dump->info.machine, code, false}};
    if (initial) {
        push(&state, *initial);
    }
    while (state.code.rest.size > 0 && !state.failed) {
        apply(&state, elf_take_u8(&state.code));
    }
    *result = pop(&state);
    return !state.failed && !state.code.overran;
}
