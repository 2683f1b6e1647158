/* The Immix space: blocks of lines, whose holes are handed out as runs. All need the lock. */
#ifndef HRT_INTERNAL_BLOCKS_H
#define HRT_INTERNAL_BLOCKS_H

#include "heap/heap.h"

enum {
    HRT_BITMAP_BYTES_PER_BLOCK = DECODE_BLOCK_BYTES / HRT_BYTES_PER_BITMAP_BYTE
};

/* Runs that belong to one mutator, from `next` up to `end`. */
struct hrt_runs {
    struct decode_run *next;
    struct decode_run *end;
};

static inline struct decode_block *hrt_blocks(void) {
    return hrt_cell_pointer(hrt_descriptor.spaces.blocks.address);
}

static inline size_t hrt_block_count(void) {
    return hrt_descriptor.spaces.blocks.count.word;
}

static inline char *hrt_block_start(size_t index) {
    return (char *)hrt_descriptor.spaces.base.word + index * DECODE_BLOCK_BYTES;
}

void hrt_blocks_init(void);

/*
 * Sweeps a block or a few for about `wanted` bytes of holes, and charges them to the allowance.
 * Returns their bytes, which is 0 if none is left.
 */
size_t hrt_blocks_claim_holes(struct hrt_runs *runs, size_t wanted);

/* The same for one whole block; NULL if the heap is at its limit. */
struct decode_run *hrt_blocks_claim_whole(void);

/* An empty block for evacuated objects, taken without regard to the limit; or NULL. */
char *hrt_blocks_take_empty(void);

/* Before a major collection marks anything. */
void hrt_blocks_clear_lines(void);

/*
 * Forgets all runs, and classifies by their line marks the blocks that may have changed. Returns
 * the bytes of those that had no survivors before and do now.
 */
size_t hrt_blocks_sweep(bool major);

/* Gives back free blocks until the heap has no more than `goal` resident bytes, if it can. */
void hrt_blocks_release(size_t goal);

/* The first survivor in block `index` at or after `from`, or NULL. */
char *hrt_block_next_survivor(size_t index, const char *from);

#endif
