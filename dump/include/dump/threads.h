/* Threads, their registers and their native stacks. */
#ifndef DUMP_THREADS_H
#define DUMP_THREADS_H

#include <dump/symbols.h>

/* Registers go by their DWARF numbers. */
enum {
    DUMP_X86_64_RAX,
    DUMP_X86_64_RDX,
    DUMP_X86_64_RCX,
    DUMP_X86_64_RBX,
    DUMP_X86_64_RSI,
    DUMP_X86_64_RDI,
    DUMP_X86_64_RBP,
    DUMP_X86_64_RSP,
    DUMP_X86_64_R8,
    DUMP_X86_64_R9,
    DUMP_X86_64_R10,
    DUMP_X86_64_R11,
    DUMP_X86_64_R12,
    DUMP_X86_64_R13,
    DUMP_X86_64_R14,
    DUMP_X86_64_R15,
    DUMP_REGISTER_LIMIT = 32,
};

struct dump_registers {
    heap_addr pc;
    heap_addr sp;
    uint64_t values[DUMP_REGISTER_LIMIT]; /* the general registers */
    uint32_t known;                       /* bit N is set if values[N] is known */
};

static inline bool dump_register_known(const struct dump_registers *registers, unsigned number) {
    return (registers->known >> number & 1) != 0;
}

/* "rax" and so on, or NULL if the machine has no such general register. */
const char *dump_register_name(const struct dump *dump, unsigned number);

struct dump_thread {
    pid_t id;
    struct dump_registers registers; /* all zero on a machine whose layout we do not know */
    heap_addr thread_pointer;        /* fs_base or tpidr_el0; 0 if unknown */
};

/*
 * The thread that took the fatal signal, if any did, comes first. A process has threads only while
 * it is being frozen (each try replaces the array) and afterwards; our own process has none.
 */
const struct dump_thread *dump_threads(const struct dump *dump, size_t *count);

/* The saved part of a thread's stack that is in use, red zone included. Size 0 if unknown. */
struct heap_range dump_thread_stack(const struct dump *dump, const struct dump_thread *thread);

/* Where a thread keeps a DUMP_SYMBOL_TLS symbol. Only the executable's can be found. */
bool dump_thread_local(const struct dump *dump, const struct dump_thread *thread,
                       const struct dump_symbol *symbol, heap_addr *address);

struct dump_frame {
    struct dump_registers registers; /* in a caller: pc, sp and the callee-saved registers */
    bool is_caller; /* pc is a return address, rather than where the thread was interrupted */
};

static inline struct dump_frame dump_frame_innermost(const struct dump_thread *thread) {
    return (struct dump_frame){.registers = thread->registers};
}

/* An address inside the instruction that the frame is executing, for looking up names. */
static inline heap_addr dump_frame_site(const struct dump_frame *frame) {
    return heap_addr_minus(frame->registers.pc, frame->is_caller ? 1 : 0);
}

enum dump_unwind_result {
    DUMP_UNWOUND,
    DUMP_UNWIND_OUTERMOST,
    DUMP_UNWIND_LOST, /* no unwind information, missing memory or a damaged stack */
};

/*
 * Replaces `frame` by its caller, using .eh_frame or .debug_frame, and passes through signal
 * handlers. Unless the result is DUMP_UNWOUND the frame is unchanged. A damaged stack can loop, so
 * bound the walk.
 */
enum dump_unwind_result dump_unwind(const struct dump *dump, struct dump_frame *frame);

#endif
