#include "heap/evacuate.h"

#include "heap/poison.h"
#include "heap/policy.h"
#include "heap/sites.h"

/* Densities, in lines' worth of survivors, below which a block is worth emptying. */
enum {
    SPARSE_DENSITY = DECODE_LINES_PER_BLOCK / 2,
    COMPACTING_DENSITY = DECODE_LINES_PER_BLOCK * 7 / 8,
};

static struct {
    uintptr_t cursor;
    uintptr_t end;
} target;

/* Evacuation may use the reserve, and a growing heap may pass its limit for the moment. */
static size_t room_bytes(void) {
    return hrt_heap.max_bytes - hrt_min(hrt_used_bytes(), hrt_heap.max_bytes);
}

/* As of the last collection; what has been allocated since is presumed dead. */
static uint8_t measure_density(size_t index) {
    size_t bytes = 0;
    for (char *object = hrt_block_start(index);
         (object = hrt_block_next_survivor(index, object));) {
        size_t size = hrt_size_of(object);
        bytes += size;
        object += size;
    }
    return (uint8_t)hrt_min(hrt_round_up(bytes, DECODE_LINE_BYTES) / DECODE_LINE_BYTES, UINT8_MAX);
}

/* The sparsest blocks first, as many as the room is expected to take. */
static bool choose_sparsest(size_t density_limit) {
    struct decode_block *blocks = hrt_blocks();
    size_t histogram[UINT8_MAX + 1] = {0};
    for (size_t index = 0; index < hrt_block_count(); index++) {
        if (blocks[index].marked_lines > 0) {
            blocks[index].density = measure_density(index);
            histogram[blocks[index].density]++;
        }
    }
    size_t room = room_bytes() / DECODE_BLOCK_BYTES * DECODE_LINES_PER_BLOCK;
    for (size_t density = 1; density <= UINT8_MAX; density++) {
        histogram[density] =
            density < density_limit ? hrt_min(histogram[density], room / density) : 0;
        room -= histogram[density] * density;
    }
    /* The highest are emptied first, since memory is given back from the top. */
    bool chose_any = false;
    for (size_t index = hrt_block_count(); index-- > 0;) {
        if (blocks[index].marked_lines > 0 && histogram[blocks[index].density] > 0) {
            histogram[blocks[index].density]--;
            blocks[index].state = DECODE_BLOCK_EVACUATING;
            chose_any = true;
        }
    }
    return chose_any;
}

static bool choose_all(void) {
    struct decode_block *blocks = hrt_blocks();
    for (size_t index = 0; index < hrt_block_count(); index++) {
        if (blocks[index].state > DECODE_BLOCK_FREE) {
            blocks[index].state = DECODE_BLOCK_EVACUATING;
        }
    }
    return true;
}

bool hrt_evacuation_begin(enum hrt_collection kind) {
    target.cursor = 0;
    target.end = 0;
    if (hrt_heap.options.evacuate == HRT_EVACUATE_NEVER) {
        return false;
    }
    if (kind == HRT_COMPACT && hrt_heap.options.evacuate != HRT_EVACUATE_ALWAYS) {
        return choose_sparsest(COMPACTING_DENSITY);
    }
    if (hrt_heap.options.evacuate == HRT_EVACUATE_ALWAYS) {
        return choose_all();
    }
    return hrt_policy_is_fragmented() && choose_sparsest(SPARSE_DENSITY);
}

void *hrt_evacuation_copy(const void *object) {
    size_t bytes = hrt_size_of(object);
    uintptr_t start = hrt_round_up(target.cursor, hrt_type_of(object)->alignment);
    if (start + bytes > target.end) {
        char *block = room_bytes() >= DECODE_BLOCK_BYTES ? hrt_blocks_take_empty() : NULL;
        if (!block) {
            return NULL;
        }
        hrt_unpoison(block, DECODE_BLOCK_BYTES);
        start = (uintptr_t)block;
        target.end = start + DECODE_BLOCK_BYTES;
    }
    target.cursor = start + bytes;
    void *copy = memcpy((void *)start, object, bytes);
    if (hrt_heap.options.sites) {
        *hrt_site_of(copy) = *hrt_site_of(object);
    }
    hrt_descriptor.statistics.evacuated_bytes += bytes;
    hrt_order_stores();
    return copy;
}
