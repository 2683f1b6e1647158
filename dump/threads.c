#include "elf/module.h"
#include "internal.h"

static const char *const x86_64_names[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",
                                           "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};
static const uint8_t x86_64_slots[] = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0};

static const char *const i386_names[] = {"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"};
static const uint8_t i386_slots[] = {6, 1, 2, 0, 15, 5, 3, 4};

static const char *const aarch64_names[] = {"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",
                                            "x8",  "x9",  "x10", "x11", "x12", "x13", "x14", "x15",
                                            "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23",
                                            "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp"};

static const char *const powerpc_names[] = {"r0",  "r1",  "r2",  "r3",  "r4",  "r5",  "r6",  "r7",
                                            "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15",
                                            "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23",
                                            "r24", "r25", "r26", "r27", "r28", "r29", "r30", "r31"};

static const struct register_layout layouts[] = {
    {
        .elf_machine = EM_X86_64,
        .word_size = 8,
        .count = COUNT_OF(x86_64_names),
        .names = x86_64_names,
        .slots = x86_64_slots,
        .pc_slot = 16,
        .thread_pointer_slot = 21,
        .stack_pointer = DUMP_X86_64_RSP,
        .return_column = 16,
        .callee_saved = 0xf048, /* rbx, rbp, r12 to r15 */
        .red_zone = 128,
    },
    {
        .elf_machine = EM_386,
        .word_size = 4,
        .count = COUNT_OF(i386_names),
        .names = i386_names,
        .slots = i386_slots,
        .pc_slot = 12,
        .stack_pointer = 4,
        .return_column = 8,
        .callee_saved = 0xe8, /* ebx, ebp, esi, edi */
    },
    {
        .elf_machine = EM_AARCH64,
        .word_size = 8,
        .count = COUNT_OF(aarch64_names),
        .names = aarch64_names,
        .pc_slot = 32,
        .stack_pointer = 31,
        .return_column = 30,
        .callee_saved = 0x3ff80000, /* x19 to x29 */
    },
    {
        /* Its return address is in no general register, so it is not unwound. */
        .elf_machine = EM_PPC,
        .word_size = 4,
        .count = COUNT_OF(powerpc_names),
        .names = powerpc_names,
        .pc_slot = 32,
        .stack_pointer = 1,
    },
};

const struct register_layout *dump_register_layout(const struct dump *dump) {
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        if (layouts[i].elf_machine == dump->info.elf_machine &&
            layouts[i].word_size == dump->info.machine.word_size) {
            return &layouts[i];
        }
    }
    return NULL;
}

const char *dump_register_name(const struct dump *dump, unsigned number) {
    const struct register_layout *layout = dump_register_layout(dump);
    return layout && number < layout->count ? layout->names[number] : NULL;
}

static bool read_slot(const struct dump *dump, struct dump_span set, size_t slot, uint64_t *value) {
    struct elf_cursor cursor = {.machine = dump->info.machine, .rest = set};
    elf_take(&cursor, slot * cursor.machine.word_size);
    *value = elf_take_word(&cursor);
    return !cursor.overran;
}

bool dump_add_thread(struct dump *dump, pid_t id, struct dump_span registers) {
    struct dump_thread thread = {.id = id};
    const struct register_layout *layout = dump_register_layout(dump);
    if (layout) {
        for (unsigned number = 0; number < layout->count; number++) {
            size_t slot = layout->slots ? layout->slots[number] : number;
            if (read_slot(dump, registers, slot, &thread.registers.values[number])) {
                thread.registers.known |= 1U << number;
            }
        }
        read_slot(dump, registers, layout->pc_slot, &thread.registers.pc.raw);
        thread.registers.sp = heap_addr_of(thread.registers.values[layout->stack_pointer]);
        if (layout->thread_pointer_slot != 0) {
            read_slot(dump, registers, layout->thread_pointer_slot, &thread.thread_pointer.raw);
        }
    }
    return vector_push(&dump->threads, thread);
}

const struct dump_thread *dump_threads(const struct dump *dump, size_t *count) {
    *count = dump->threads.count;
    return dump->threads.items;
}

struct heap_range dump_thread_stack(const struct dump *dump, const struct dump_thread *thread) {
    const struct register_layout *layout = dump_register_layout(dump);
    heap_addr sp = thread->registers.sp;
    const struct dump_segment *segment = dump_segment_at(dump, sp);
    if (!layout || !segment) {
        return (struct heap_range){0};
    }
    heap_addr start =
        heap_addr_minus(sp, dump_min(layout->red_zone, sp.raw - segment->range.start.raw));
    uint64_t end = heap_range_end(segment->range).raw;
    /* A thread's control block tops its stack, and the mapping may have merged with the next. */
    if (thread->thread_pointer.raw > sp.raw) {
        end = dump_min(end, thread->thread_pointer.raw);
    }
    return (struct heap_range){start, dump_min(end - start.raw, dump_saved_span(dump, start).size)};
}

bool dump_thread_local(const struct dump *dump, const struct dump_thread *thread,
                       const struct dump_symbol *symbol, heap_addr *address) {
    if (symbol->kind != DUMP_SYMBOL_TLS || !symbol->module->is_executable ||
        thread->thread_pointer.raw == 0) {
        return false;
    }
    const struct elf_file *file = dump_module_file(dump, dump_module_of(dump, symbol->module));
    struct elf_segment block;
    if (!file || !dump_elf_find_segment(&file->image, PT_TLS, &block)) {
        return false;
    }
    uint64_t alignment = dump_max(block.alignment, 1);
    heap_addr start;
    if (dump->info.elf_machine == EM_AARCH64) {
        /* Above the thread pointer, after a control block of two words. */
        start = heap_addr_plus(thread->thread_pointer, dump_max(alignment, 16));
    } else {
        uint64_t padding = -(block.address + block.memory_size) & (alignment - 1);
        start = heap_addr_minus(thread->thread_pointer, block.memory_size + padding);
    }
    *address = heap_addr_plus(start, symbol->address.raw);
    return true;
}
