#include "snapshot/registers.h"

#include <string.h>

#if defined(__x86_64__) || defined(__i386__)

/* A core's registers, in order, as indexes into a context's; -1 for those that it lacks. */
static const int sources[] = {
#ifdef __x86_64__
    REG_R15, REG_R14, REG_R13, REG_R12, REG_RBP, REG_RBX, REG_R11, REG_R10, REG_R9,  REG_R8,
    REG_RAX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, -1,      REG_RIP, -1,      REG_EFL, REG_RSP,
#else
    REG_EBX, REG_ECX, REG_EDX, REG_ESI, REG_EDI, REG_EBP, REG_EAX, -1,
    -1,      -1,      -1,      -1,      REG_EIP, -1,      REG_EFL, REG_ESP,
#endif
};

void hrt_registers_from_context(struct elf_prstatus *status, const ucontext_t *context) {
    for (size_t index = 0; index < sizeof sources / sizeof *sources; index++) {
        if (sources[index] >= 0) {
            status->pr_reg[index] = (elf_greg_t)context->uc_mcontext.gregs[sources[index]];
        }
    }
}

#elif defined(__aarch64__)

void hrt_registers_from_context(struct elf_prstatus *status, const ucontext_t *context) {
    const mcontext_t *machine = &context->uc_mcontext;
    size_t count = sizeof machine->regs / sizeof *machine->regs;
    memcpy(status->pr_reg, machine->regs, sizeof machine->regs);
    status->pr_reg[count] = machine->sp;
    status->pr_reg[count + 1] = machine->pc;
    status->pr_reg[count + 2] = machine->pstate;
}

#elif defined(__powerpc__) && !defined(__powerpc64__)

void hrt_registers_from_context(struct elf_prstatus *status, const ucontext_t *context) {
    memcpy(status->pr_reg, context->uc_mcontext.uc_regs->gregs, sizeof status->pr_reg);
}

#else

void hrt_registers_from_context(struct elf_prstatus *status, const ucontext_t *context) {
    (void)status;
    (void)context;
}

#endif
