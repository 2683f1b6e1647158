#include "heap/evacuate.h"

#include "heap/poison.h"
#include "heap/policy.h"
#include "heap/roots.h"
#include "heap/sites.h"
#include "heap/types.h"

/* Densities are in lines' worth of survivors. A block is worth emptying below the first two. */
enum {
    SPARSE_DENSITY = DECODE_LINES_PER_BLOCK / 2,
    COMPACTING_DENSITY = DECODE_LINES_PER_BLOCK * 7 / 8,
    FILLED_DENSITY = DECODE_LINES_PER_BLOCK * 15 / 16, /* what copies can be counted on to reach */
};

static struct {
    uintptr_t cursor;
    uintptr_t end;
    size_t ceiling; /* on the bytes in use */
} target;

static size_t room_bytes(void) {
    return target.ceiling - hrt_min(hrt_used_bytes(), target.ceiling);
}

static size_t count_survivors(size_t index) {
    const uint8_t *starts =
        (uint8_t *)hrt_descriptor.spaces.starts.word + index * HRT_BITMAP_BYTES_PER_BLOCK;
    size_t count = 0;
    for (size_t offset = 0; offset < HRT_BITMAP_BYTES_PER_BLOCK; offset += sizeof(uint64_t)) {
        uint64_t bits;
        memcpy(&bits, starts + offset, sizeof bits);
        count += (size_t)__builtin_popcountll(bits);
    }
    return count;
}

static void set_density(size_t index, size_t bytes) {
    struct decode_block *block = &hrt_blocks()[index];
    size_t lines = hrt_min(bytes / DECODE_LINE_BYTES + 1, block->marked_lines);
    block->density = (uint8_t)hrt_min(lines, UINT8_MAX);
}

/*
 * From the survivors of the last collection, taken to be of the mean size unless their lines show
 * them to be bigger. Younger objects are presumed dead.
 */
static void estimate_densities(void) {
    const struct decode_block *blocks = hrt_blocks();
    uint64_t survivors = 0;
    for (size_t index = 0; index < hrt_block_count(); index++) {
        survivors += blocks[index].marked_lines > 0 ? count_survivors(index) : 0;
    }
    uint64_t bytes = hrt_heap.small_survivor_bytes;
    for (size_t index = 0; survivors > 0 && index < hrt_block_count(); index++) {
        size_t lines = blocks[index].marked_lines;
        if (lines > 0) {
            size_t count = count_survivors(index);
            size_t whole_lines = lines - hrt_min(2 * count, lines);
            set_density(index, hrt_max((size_t)(count * bytes / survivors),
                                       whole_lines * DECODE_LINE_BYTES));
        }
    }
}

/* Exact straight after a major collection, but costs as much as marking. */
static void measure_densities(void) {
    for (size_t index = 0; index < hrt_block_count(); index++) {
        size_t bytes = 0;
        char *next = hrt_block_start(index);
        for (char *object; (object = hrt_block_next_survivor(index, next));) {
            next = object + hrt_size_of(object);
            bytes += hrt_round_up((size_t)(next - object), hrt_type_of(object)->alignment);
        }
        set_density(index, bytes);
    }
}

static void rule_out_block_of(void *pinned) {
    size_t index = hrt_offset_of(pinned) / DECODE_BLOCK_BYTES;
    if (index < hrt_block_count()) {
        hrt_blocks()[index].density = UINT8_MAX;
    }
}

/* The sparsest blocks first, as many as the room is expected to take. */
static bool choose_sparsest(void (*find_densities)(void), size_t density_limit) {
    struct decode_block *blocks = hrt_blocks();
    size_t histogram[UINT8_MAX + 1] = {0};
    find_densities();
    hrt_pins_visit(rule_out_block_of);
    for (size_t index = 0; index < hrt_block_count(); index++) {
        if (blocks[index].marked_lines > 0) {
            histogram[blocks[index].density]++;
        }
    }
    size_t room = room_bytes() / DECODE_BLOCK_BYTES * FILLED_DENSITY;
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

static bool choose_young(void) {
    struct decode_block *blocks = hrt_blocks();
    for (size_t index = 0; index < hrt_block_count(); index++) {
        if (blocks[index].state == DECODE_BLOCK_ALLOCATING && blocks[index].marked_lines == 0) {
            blocks[index].state = DECODE_BLOCK_EVACUATING;
        }
    }
    return true;
}

/* A minor collection goes on filling the last one's block, unless an allocator has had it since. */
static void resume_target(bool may_resume) {
    struct decode_block *block =
        target.end ? &hrt_blocks()[hrt_offset_of((void *)(target.end - 1)) / DECODE_BLOCK_BYTES]
                   : NULL;
    if (may_resume && block && block->state == DECODE_BLOCK_RECYCLABLE) {
        block->state = DECODE_BLOCK_ALLOCATING;
        hrt_unpoison((void *)target.cursor, target.end - target.cursor);
    } else {
        target.cursor = 0;
        target.end = 0;
    }
}

bool hrt_evacuation_begin(enum hrt_collection kind) {
    bool gathering = hrt_policy_is_gathering();
    resume_target(kind == HRT_MINOR && gathering);
    target.ceiling = hrt_policy_evacuation_ceiling(kind);
    if (hrt_heap.options.evacuate == HRT_EVACUATE_NEVER) {
        return false;
    }
    if (kind == HRT_COMPACT) {
        return choose_sparsest(measure_densities, COMPACTING_DENSITY);
    }
    if (hrt_heap.options.evacuate == HRT_EVACUATE_ALWAYS) {
        return choose_all();
    }
    bool chose_old = kind == HRT_MAJOR && (gathering || hrt_policy_is_fragmented()) &&
                     choose_sparsest(estimate_densities, SPARSE_DENSITY);
    return (gathering && choose_young()) || chose_old;
}

void *hrt_evacuation_copy(const void *object) {
    const struct hrt_type_info *info = hrt_type_info_of(*(const hrt_word *)object);
    size_t bytes =
        info->simple_bytes ? info->simple_bytes : hrt_header_bytes(hrt_header_of(object));
    uintptr_t start = hrt_round_up(target.cursor, info->type.alignment);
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
    if (hrt_instrument(options.sites)) {
        *hrt_site_of((void *)start) = *hrt_site_of(object);
    }
    hrt_descriptor.statistics.evacuated_bytes += bytes;
    return memcpy((void *)start, object, bytes);
}
