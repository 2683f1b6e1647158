/* How many more bytes of memory can be had. UINT64_MAX if no limit is known. */
#ifndef SUPPORT_HEADROOM_H
#define SUPPORT_HEADROOM_H

#include <stdint.h>

/* The least that the machine (with swap), our control group and our resource limits leave. */
uint64_t headroom_of_process(void);

#endif
