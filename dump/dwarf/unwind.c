/* One step up a native stack, by call frame information. */
#include "reader.h"

#ifdef DW_LIBDWARF_VERSION_MAJOR
#define RULE_OFFSET(rule) ((uint64_t)(rule)->dw_offset)
#define RULE_CODE(rule) ((struct dump_span){(rule)->dw_block.bl_data, (rule)->dw_block.bl_len})
#else
#define RULE_OFFSET(rule) ((rule)->dw_offset_or_block_len)
#define RULE_CODE(rule) ((struct dump_span){(rule)->dw_block_ptr, (rule)->dw_offset_or_block_len})
#endif

struct frame_rules {
    Dwarf_Regtable_Entry3 registers[DUMP_REGISTER_LIMIT];
    Dwarf_Regtable_Entry3 frame_address;
    unsigned return_column;
    bool is_signal_frame;
    bool are_known;
};

static bool read_rules(struct frame_entry entry, uint64_t linked, struct frame_rules *rules) {
    Dwarf_Cie cie;
    Dwarf_Addr row_start;
    Dwarf_Regtable3 row = {.rt3_reg_table_size = DUMP_REGISTER_LIMIT,
                           .rt3_rules = rules->registers};
    if (!entry.fde ||
        !DWARF_CALL(entry.reader, dwarf_get_fde_info_for_all_regs3, entry.fde, linked, &row,
                    &row_start) ||
        !DWARF_CALL(entry.reader, dwarf_get_cie_of_fde, entry.fde, &cie)) {
        return false;
    }
    Dwarf_Unsigned size;
    char *augmentation;
    Dwarf_Half return_column;
    if (!DWARF_CALL(entry.reader, dwarf_get_cie_info_b, cie, &size, NULL, &augmentation, NULL, NULL,
                    &return_column, NULL, NULL, NULL)) {
        return false;
    }
    rules->frame_address = row.rt3_cfa_rule;
    rules->return_column = return_column;
    rules->is_signal_frame = strchr(augmentation, 'S') != NULL;
    return return_column < DUMP_REGISTER_LIMIT;
}

/* Deep stacks and many threads visit few sites many times, so the rules of each are kept. */
static const struct frame_rules *find_rules(const struct dump *dump, heap_addr site) {
    struct module *module = dump_module_containing(dump, site);
    struct module_dwarf *dwarf = module ? dump_dwarf_state(dump, module) : NULL;
    if (!dwarf) {
        return NULL;
    }
    uint64_t linked = site.raw - module->public.bias;
    bool is_new;
    struct frame_rules *rules =
        dump_dwarf_kept(dump, &dwarf->rules, linked, sizeof *rules, &is_new);
    if (is_new) {
        rules->are_known = read_rules(dump_dwarf_frame_entry(dump, module, linked), linked, rules);
    }
    return rules && rules->are_known ? rules : NULL;
}

static bool get_register(const struct dump_registers *registers, unsigned number, uint64_t *value) {
    if (number >= DUMP_REGISTER_LIMIT || !dump_register_known(registers, number)) {
        return false;
    }
    *value = registers->values[number];
    return true;
}

static void set_register(struct dump_registers *registers, unsigned number, uint64_t value) {
    registers->values[number] = value;
    registers->known |= 1U << number;
}

static bool is_plain(const Dwarf_Regtable_Entry3 *rule, Dwarf_Half column) {
    return rule->dw_value_type == DW_EXPR_OFFSET && !rule->dw_offset_relevant &&
           rule->dw_regnum == column;
}

/* The stack pointer's value at the call, from which the other rules count. */
static bool frame_address(const struct dump *dump, const Dwarf_Regtable_Entry3 *rule,
                          const struct dump_registers *registers, uint64_t *address) {
    if (rule->dw_value_type == DW_EXPR_EXPRESSION ||
        rule->dw_value_type == DW_EXPR_VAL_EXPRESSION) {
        return dump_evaluate(dump, RULE_CODE(rule), registers, NULL, address);
    }
    if (!get_register(registers, rule->dw_regnum, address)) {
        return false;
    }
    *address += RULE_OFFSET(rule);
    return true;
}

/* What a register held in the caller. */
static bool recover(const struct dump *dump, const struct frame_rules *rules, unsigned number,
                    const struct dump_registers *registers, uint64_t frame, uint64_t *value) {
    const Dwarf_Regtable_Entry3 *rule = &rules->registers[number];
    switch (rule->dw_value_type) {
    case DW_EXPR_VAL_OFFSET:
        *value = frame + RULE_OFFSET(rule);
        return true;
    case DW_EXPR_VAL_EXPRESSION:
        return dump_evaluate(dump, RULE_CODE(rule), registers, &frame, value);
    case DW_EXPR_EXPRESSION:
        return dump_evaluate(dump, RULE_CODE(rule), registers, &frame, value) &&
               dump_read_word(dump, heap_addr_of(*value), value);
    default:
        if (rule->dw_offset_relevant) {
            return dump_read_word(dump, heap_addr_of(frame + RULE_OFFSET(rule)), value);
        }
        return get_register(registers, is_plain(rule, DW_FRAME_SAME_VAL) ? number : rule->dw_regnum,
                            value);
    }
}

static enum dump_unwind_result follow_rules(const struct dump *dump,
                                            const struct frame_rules *rules,
                                            const struct dump_registers *callee,
                                            struct dump_frame *caller) {
    const struct register_layout *layout = dump_register_layout(dump);
    if (is_plain(&rules->registers[rules->return_column], DW_FRAME_UNDEFINED_VAL)) {
        return DUMP_UNWIND_OUTERMOST;
    }
    uint64_t frame;
    if (!frame_address(dump, &rules->frame_address, callee, &frame) ||
        !recover(dump, rules, rules->return_column, callee, frame, &caller->registers.pc.raw)) {
        return DUMP_UNWIND_LOST;
    }
    set_register(&caller->registers, layout->stack_pointer, frame);
    for (unsigned number = 0; number < layout->count; number++) {
        bool is_clobbered = is_plain(&rules->registers[number], DW_FRAME_SAME_VAL) &&
                            !(layout->callee_saved >> number & 1);
        uint64_t value;
        if (!is_clobbered && recover(dump, rules, number, callee, frame, &value)) {
            set_register(&caller->registers, number, value);
        }
    }
    caller->is_caller = !rules->is_signal_frame;
    return DUMP_UNWOUND;
}

/* On aarch64 the code that a signal handler returns to has no rules, so it is known by sight. */
static bool leave_aarch64_signal(const struct dump *dump, const struct dump_registers *callee,
                                 struct dump_frame *caller) {
    static const uint8_t sigreturn[] = {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4};
    enum {
        SAVED_REGISTERS_OFFSET = 312
    };
    uint8_t code[sizeof sigreturn];
    if (dump->info.elf_machine != EM_AARCH64 || !dump_read(dump, callee->pc, code, sizeof code) ||
        memcmp(code, sigreturn, sizeof code) != 0) {
        return false;
    }
    uint8_t saved[(DUMP_REGISTER_LIMIT + 1) * sizeof(uint64_t)];
    if (!dump_read(dump, heap_addr_plus(callee->sp, SAVED_REGISTERS_OFFSET), saved, sizeof saved)) {
        return false;
    }
    struct elf_cursor cursor = {.machine = dump->info.machine, .rest = {saved, sizeof saved}};
    for (unsigned number = 0; number < DUMP_REGISTER_LIMIT; number++) {
        set_register(&caller->registers, number, elf_take_word(&cursor));
    }
    caller->registers.pc.raw = elf_take_word(&cursor);
    return true;
}

/* A call through a bad pointer faults before anything but the return address has changed. */
static bool leave_bad_call(const struct dump *dump, const struct dump_frame *callee,
                           struct dump_frame *caller) {
    const struct register_layout *layout = dump_register_layout(dump);
    const struct dump_segment *segment = dump_segment_at(dump, callee->registers.pc);
    if (callee->is_caller || (segment && (segment->executable || !segment->writable))) {
        return false;
    }
    struct dump_registers *registers = &caller->registers;
    *registers = callee->registers;
    registers->known &= layout->callee_saved | 1U << layout->stack_pointer;
    caller->is_caller = true;
    if (!get_register(&callee->registers, layout->return_column, &registers->pc.raw)) {
        registers->values[layout->stack_pointer] += layout->word_size;
        return dump_read_word(dump, callee->registers.sp, &registers->pc.raw);
    }
    return true;
}

enum dump_unwind_result dump_unwind(const struct dump *dump, struct dump_frame *frame) {
    const struct register_layout *layout = dump_register_layout(dump);
    if (!layout || layout->return_column == 0) {
        return DUMP_UNWIND_LOST;
    }
    struct dump_frame caller = {0};
    const struct frame_rules *rules = find_rules(dump, dump_frame_site(frame));
    if (leave_aarch64_signal(dump, &frame->registers, &caller)) {
        caller.is_caller = false;
    } else if (rules) {
        enum dump_unwind_result result = follow_rules(dump, rules, &frame->registers, &caller);
        if (result != DUMP_UNWOUND) {
            return result;
        }
    } else if (!leave_bad_call(dump, frame, &caller)) {
        return DUMP_UNWIND_LOST;
    }
    struct dump_registers *registers = &caller.registers;
    registers->sp.raw = registers->values[layout->stack_pointer];
    if (dump->info.elf_machine == EM_AARCH64) {
        /* Pointer authentication signs the top bits of a return address. */
        registers->pc.raw &= (UINT64_C(1) << 48) - 1;
    }
    if (caller.is_caller && registers->pc.raw == 0) {
        return DUMP_UNWIND_OUTERMOST;
    }
    if (registers->pc.raw == frame->registers.pc.raw &&
        registers->sp.raw == frame->registers.sp.raw) {
        return DUMP_UNWIND_LOST;
    }
    *frame = caller;
    return DUMP_UNWOUND;
}
