/* How much memory this process can use before the kernel kills it. */
#ifndef HRT_INTERNAL_MACHINE_H
#define HRT_INTERNAL_MACHINE_H

#include <stdint.h>

/* The machine's, or the least limit of this process's control group and those above it. */
uint64_t hrt_machine_memory(void);

#endif
