/* Opportunistic evacuation: survivors leave sparse blocks for as long as there is room. */
#ifndef HRT_INTERNAL_EVACUATE_H
#define HRT_INTERNAL_EVACUATE_H

#include "heap/blocks.h"

/* Chooses the blocks to empty, and says whether there are any. */
bool hrt_evacuation_begin(enum hrt_collection kind);

static inline bool hrt_evacuation_wants(const void *object) {
    size_t index = hrt_offset_of(object) / DECODE_BLOCK_BYTES;
    return index < hrt_block_count() && hrt_blocks()[index].state == DECODE_BLOCK_EVACUATING;
}

/* A copy that the caller is to mark and forward to, or NULL if the object must stay. */
void *hrt_evacuation_copy(const void *object);

#endif
