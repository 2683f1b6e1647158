/* What a core needs to know about the processor. */
#ifndef HRT_INTERNAL_REGISTERS_H
#define HRT_INTERNAL_REGISTERS_H

#include <sys/procfs.h>
#include <ucontext.h>

/* Leaves the registers alone on a processor that it does not know. */
void hrt_registers_from_context(struct elf_prstatus *status, const ucontext_t *context);

#endif
