/* How many more bytes of memory can be had. UINT64_MAX if no limit is known. */
#ifndef SUPPORT_HEADROOM_H
#define SUPPORT_HEADROOM_H

#include <stdint.h>

/* With swap. */
uint64_t headroom_of_machine(void);

/* The least of that and what our control group and resource limits leave. */
uint64_t headroom_of_process(void);

#endif
