/*
 * Survivors normally stay where they are. But when a few of them are left in every block, the holes
 * between are slow to allocate in and useless to larger objects. While that lasts and there are
 * empty blocks to spare, the heap "gathers": it allocates only in empty blocks, minor collections
 * evacuate those, and major ones evacuate whatever has become sparse.
 */
#include "heap/policy.h"

#include "heap/threads.h"

enum {
    MIN_LIMIT = 16 * HRT_MIB,
    MIN_NURSERY = HRT_MIB,
    NURSERY_PER_STOP = 8 * HRT_MIB, /* pays for stopping and waking another thread */
    MIN_LIMIT_PER_THREAD = 256 * HRT_KIB,
    MAX_GATHERING_NURSERY = 8 * HRT_MIB,
    MIN_EXTERNAL_GROWTH = 32 * HRT_MIB,
    LIMIT_PER_LIVE_BYTE = 3,
    RESERVE_SHARE = 50, /* a fiftieth of the heap is kept for evacuation */

    /* Bytes allocated per byte traced, below which the nursery grows and above which it shrinks. */
    COSTLY_RATIO = 64,
    CHEAP_RATIO = 512,
    URGENT_GROWTH = 16, /* when most of it survives */
    BLOCKS_SWEPT_PER_BYTE_MARKED = 2,

    LULL_INTERVAL = 8 * HRT_MIB, /* the least between collections, and the price of a look */
    FREE_LOOKS = 3,
    TOUCHED_PER_LIVE_BYTE = 4,
};

static struct policy {
    size_t nursery;
    size_t large_share; /* of the limit, which blocks leave to large objects */
    size_t room_after_major;
    size_t occupied_after_major;
    size_t external_after_major;
    size_t missed_lulls;
    bool has_few_roots;
    bool in_lull;
    bool major_is_due;
    bool fragmented;
    bool cramped; /* the last major collection left few empty blocks */
    bool gathering;
} policy;

static size_t minus(size_t left, size_t right) {
    return left - hrt_min(left, right);
}

static size_t usable_bytes(void) {
    bool evacuates = hrt_heap.options.evacuate != HRT_EVACUATE_NEVER;
    return hrt_heap.limit - (evacuates ? hrt_heap.limit / RESERVE_SHARE : 0);
}

static size_t occupied_bytes(void) {
    return hrt_heap.marked_lines * DECODE_LINE_BYTES + hrt_heap.used_large_bytes;
}

/* What could be allocated without using holes. */
static size_t empty_bytes(void) {
    return minus(usable_bytes(), hrt_used_bytes());
}

/* What could be allocated if every hole were filled. */
static size_t room_bytes(void) {
    return minus(usable_bytes(), occupied_bytes());
}

static void set_limit(uint64_t bytes) {
    bool fixed = hrt_heap.options.heap_size != 0;
    bytes = bytes > MIN_LIMIT ? bytes : MIN_LIMIT;
    hrt_heap.limit = fixed || bytes > hrt_heap.max_bytes ? hrt_heap.max_bytes : (size_t)bytes;
    hrt_descriptor.statistics.limit_bytes = hrt_heap.limit;
}

static size_t least_nursery(void) {
    size_t others = minus(hrt_threads_attached(), 1);
    return MIN_NURSERY + hrt_min(others, hrt_heap.limit / NURSERY_PER_STOP) * NURSERY_PER_STOP;
}

static void start_cycle(void) {
    /* Memory that was never touched is slow the first time, and may never be needed. */
    size_t resident_room = minus(hrt_resident_bytes(), occupied_bytes());
    size_t earned =
        hrt_min(occupied_bytes(), hrt_heap.limit / TOUCHED_PER_LIVE_BYTE) * TOUCHED_PER_LIVE_BYTE;
    size_t allowance = hrt_min(policy.nursery, hrt_max(resident_room, earned + least_nursery()));
    if (hrt_heap.options.nursery != 0) {
        allowance = hrt_min(hrt_heap.options.nursery, hrt_heap.max_bytes);
    } else if (hrt_heap.options.no_generations) {
        allowance = hrt_heap.limit;
    }
    if (policy.gathering) {
        allowance = hrt_min(allowance, hrt_max(empty_bytes() / 2, DECODE_BLOCK_BYTES));
    }
    hrt_heap.allowance = (intptr_t)allowance;
    hrt_descriptor.statistics.nursery_bytes = allowance;
}

void hrt_policy_init(void) {
    set_limit(0);
    policy = (struct policy){.nursery = MIN_NURSERY, .room_after_major = room_bytes()};
    start_cycle();
}

bool hrt_policy_admits_block(void) {
    size_t large = hrt_max(hrt_heap.used_large_bytes, policy.large_share);
    return (hrt_heap.used_blocks + 1) * DECODE_BLOCK_BYTES + large <= usable_bytes();
}

bool hrt_policy_admits_large(size_t bytes) {
    return hrt_used_bytes() + bytes <= usable_bytes();
}

size_t hrt_policy_resident_goal(void) {
    return usable_bytes();
}

/* A wrong guess can use up room and empty no block, so half of the reserve is for compaction. */
size_t hrt_policy_evacuation_ceiling(enum hrt_collection kind) {
    size_t kept = hrt_max(hrt_heap.max_bytes / RESERVE_SHARE / 2, DECODE_BLOCK_BYTES);
    return hrt_heap.max_bytes - (kind == HRT_COMPACT ? 0 : kept);
}

enum hrt_collection hrt_policy_next_collection(void) {
    return policy.major_is_due ? HRT_MAJOR : HRT_MINOR;
}

bool hrt_policy_is_fragmented(void) {
    return policy.fragmented;
}

bool hrt_policy_is_gathering(void) {
    return policy.gathering;
}

bool hrt_policy_wants_lull(void) {
    const struct hrt_options *options = &hrt_heap.options;
    size_t handed_out =
        (size_t)((intptr_t)hrt_descriptor.statistics.nursery_bytes - hrt_heap.allowance);
    return handed_out >= LULL_INTERVAL &&
           policy.missed_lulls < FREE_LOOKS + handed_out / LULL_INTERVAL && policy.has_few_roots &&
           !policy.gathering && hrt_threads_attached() == 1 && options->nursery == 0 &&
           !options->no_generations && options->evacuate != HRT_EVACUATE_ALWAYS;
}

void hrt_policy_report_lull(bool found) {
    policy.in_lull = found;
    policy.missed_lulls += !found;
    /* A roomy heap would otherwise touch more and more memory to make up for old garbage. */
    bool old_has_doubled = occupied_bytes() > hrt_max(2 * policy.occupied_after_major, MIN_LIMIT);
    policy.major_is_due |= found && old_has_doubled && hrt_heap.options.heap_size != 0;
}

/* A small nursery stays in the cache; a big one gives objects the time to die. */
static void adapt_nursery(struct hrt_cycle cycle) {
    size_t sweeping = hrt_block_count() / BLOCKS_SWEPT_PER_BYTE_MARKED;
    size_t work = cycle.marked + cycle.root_work + sweeping;
    if (work > cycle.allocated / 2) {
        policy.nursery = hrt_min(policy.nursery, SIZE_MAX / URGENT_GROWTH) * URGENT_GROWTH;
    } else if (work > cycle.allocated / COSTLY_RATIO) {
        policy.nursery *= 2;
    } else if (work < cycle.allocated / CHEAP_RATIO) {
        policy.nursery /= 2;
    }
    size_t most = hrt_heap.limit;
    if (policy.gathering) {
        most = hrt_min(most, hrt_max(MAX_GATHERING_NURSERY, cycle.root_work * COSTLY_RATIO / 4));
    }
    policy.nursery = hrt_max(hrt_min(policy.nursery, most), least_nursery());
}

static void decide_gathering(struct hrt_cycle cycle) {
    bool few_survive = cycle.marked < cycle.allocated / 3;
    bool scattered = cycle.blocks_kept > hrt_max(3 * cycle.marked, cycle.allocated / 4);
    bool has_room = empty_bytes() > hrt_heap.limit / 4;
    policy.gathering = hrt_heap.options.evacuate == HRT_EVACUATE_FRAGMENTED && few_survive &&
                       (policy.gathering || (scattered && has_room));
}

static void update_after_major(struct hrt_cycle cycle) {
    uint64_t proportional = ((uint64_t)occupied_bytes() + cycle.root_work) * LIMIT_PER_LIVE_BYTE;
    uint64_t least = hrt_used_bytes() + hrt_used_bytes() / 8;
    set_limit(proportional > least ? proportional : least);
    policy.room_after_major = room_bytes();
    policy.occupied_after_major = occupied_bytes();
    policy.external_after_major = hrt_heap.external_bytes;
    size_t wasted = hrt_used_bytes() - (size_t)hrt_descriptor.statistics.survivor_bytes;
    policy.fragmented = wasted > hrt_used_bytes() / 2 && wasted > hrt_heap.limit / 8;
    /* One major collection finds out which blocks are sparse, and only the next can empty them. */
    bool was_cramped = policy.cramped;
    policy.cramped = empty_bytes() < hrt_heap.limit / 4;
    policy.gathering = policy.gathering && !(policy.cramped && was_cramped);
}

/* One survivor keeps a block from large objects, so blocks must not take all that is empty. */
static void set_large_share(struct hrt_cycle cycle) {
    double fraction = (double)cycle.allocated_large / (double)hrt_max(cycle.allocated, 1);
    size_t expected = (size_t)(fraction * (double)room_bytes());
    policy.large_share =
        hrt_heap.used_large_bytes + hrt_min(expected + expected / 4, room_bytes() / 2);
}

/* Each thread takes a block as soon as it allocates, and each collection has to stop them all. */
static void make_room_for_threads(void) {
    uint64_t least = (uint64_t)hrt_threads_attached() * MIN_LIMIT_PER_THREAD;
    set_limit(least > hrt_heap.limit ? least : hrt_heap.limit);
}

void hrt_policy_update(enum hrt_collection finished, struct hrt_cycle cycle) {
    /* A collection that came early says little about how long objects live. */
    size_t expected = hrt_min((size_t)hrt_descriptor.statistics.nursery_bytes, room_bytes());
    if (finished != HRT_MINOR) {
        update_after_major(cycle);
    } else if (cycle.allocated >= expected / 4 && !policy.in_lull) {
        decide_gathering(cycle);
        adapt_nursery(cycle);
    }
    make_room_for_threads();
    set_large_share(cycle);
    policy.missed_lulls = 0;
    policy.in_lull = false;
    policy.has_few_roots = cycle.root_work < DECODE_LARGE_BYTES;
    size_t external_growth = minus(hrt_heap.external_bytes, policy.external_after_major);
    policy.major_is_due =
        room_bytes() < policy.room_after_major / 4 ||
        (policy.gathering && empty_bytes() < hrt_heap.limit / 6) ||
        external_growth > hrt_max(policy.external_after_major, MIN_EXTERNAL_GROWTH);
    start_cycle();
}

void hrt_policy_make_room(size_t bytes) {
    uint64_t needed = (uint64_t)hrt_max(hrt_used_bytes(), hrt_heap.limit) + bytes;
    set_limit(needed + needed / 4);
    policy.large_share = 0;
}
