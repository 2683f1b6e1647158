/* Work on a range of numbers, handed out a chunk at a time to two threads. */
#ifndef ANALYSIS_CHUNKS_H
#define ANALYSIS_CHUNKS_H

#include "pace.h"

enum {
    CHUNK_LANES = 2,
    CHUNK_SIZE = 1 << 16,
};

struct chunk {
    uint64_t first; /* a multiple of CHUNK_SIZE */
    uint64_t end;
    unsigned lane; /* which thread has it */
};

typedef bool chunk_task(void *context, struct chunk chunk, struct heap_error *error);

/* Covers the numbers below pace.total, stopping at the first failure. */
bool chunks_run(struct pace pace, chunk_task *task, void *context, struct heap_error *error);

#endif
