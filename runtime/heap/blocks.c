#include "heap/blocks.h"

#include "heap/large.h"
#include "heap/memory.h"
#include "heap/poison.h"
#include "heap/policy.h"

/* Enough to make the lock rare, and little enough to share a small heap between threads. */
enum {
    CLAIM_BYTES = 256 * HRT_KIB,
    CLAIMS_PER_HEAP = 64,
    MAX_HOLES = DECODE_LINES_PER_BLOCK / 2,
};

/* Each cycle takes blocks from the lowest up, so that a small nursery stays in the cache. */
static struct block_search {
    size_t next_recyclable;
    size_t next_empty;
    bool from_start; /* no block was passed over in an earlier cycle */
    size_t committed_runs;
} search;

void hrt_blocks_init(void) {
    search = (struct block_search){.from_start = true};
}

static void rewind_search(void) {
    search.next_recyclable = 0;
    search.next_empty = 0;
    search.from_start = true;
}

static uint8_t *lines_of(size_t index) {
    return (uint8_t *)hrt_descriptor.spaces.lines.word + index * DECODE_LINES_PER_BLOCK;
}

static bool add_blocks(void) {
    size_t offset = hrt_block_count() * DECODE_BLOCK_BYTES;
    if (offset >= hrt_heap.max_bytes || !hrt_spaces_commit(offset, HRT_COMMIT_BYTES)) {
        return false;
    }
    hrt_publish(&hrt_descriptor.spaces.blocks.count,
                (offset + HRT_COMMIT_BYTES) / DECODE_BLOCK_BYTES);
    return true;
}

static bool find_empty(void) {
    const struct decode_block *blocks = hrt_blocks();
    while (search.next_empty < hrt_block_count() &&
           blocks[search.next_empty].state > DECODE_BLOCK_FREE) {
        search.next_empty++;
    }
    return search.next_empty < hrt_block_count();
}

char *hrt_blocks_take_empty(void) {
    bool reached_limit = hrt_block_count() * DECODE_BLOCK_BYTES >= hrt_heap.limit;
    if (!find_empty() && !search.from_start && reached_limit) {
        rewind_search();
    }
    if (!find_empty() && !add_blocks()) {
        return NULL;
    }
    struct decode_block *block = &hrt_blocks()[search.next_empty];
    char *start = hrt_block_start(search.next_empty);
    hrt_heap.resident_blocks += block->state == DECODE_BLOCK_RELEASED;
    hrt_heap.used_blocks++;
    block->state = DECODE_BLOCK_ALLOCATING;
    if (hrt_resident_bytes() > hrt_heap.limit) {
        hrt_large_release(hrt_policy_resident_goal());
        hrt_blocks_release(hrt_policy_resident_goal());
    }
    return start;
}

static struct decode_run *runs_end(void) {
    const struct decode_table *runs = &hrt_descriptor.spaces.runs;
    return (struct decode_run *)runs->address.word + runs->count.word;
}

/* Makes sure that the holes of one more block can be recorded. */
static bool make_room_for_runs(void) {
    const struct decode_spaces *spaces = &hrt_descriptor.spaces;
    size_t needed = spaces->runs.count.word + MAX_HOLES;
    if (needed > search.committed_runs) {
        size_t count = needed + HRT_SPARE_RUNS - MAX_HOLES;
        if (!hrt_memory_commit(hrt_cell_pointer(spaces->runs.address),
                               count * sizeof(struct decode_run))) {
            return false;
        }
        search.committed_runs = count;
    }
    return true;
}

static size_t add_run(const char *start, size_t bytes) {
    *runs_end() = (struct decode_run){.start = {(uintptr_t)start}, .size = (uint32_t)bytes};
    decode_cell *count = &hrt_descriptor.spaces.runs.count;
    hrt_publish(count, count->word + 1);
    hrt_heap.allowance -= (intptr_t)bytes;
    return bytes;
}

/* The marks of 64 lines as the bits of a word, the first line lowest. */
static uint64_t gather_marks(const uint8_t *lines) {
    static const struct decode_machine little_endian = {8, false};
    uint64_t bits = 0;
    for (unsigned line = 0; line < 64; line += 8) {
        uint64_t marks = decode_u64(little_endian, lines + line);
        bits |= (marks * UINT64_C(0x0102040810204080)) >> 56 << line;
    }
    return bits;
}

static size_t add_holes(size_t index) {
    size_t edges[DECODE_LINES_PER_BLOCK + 1]; /* where holes begin and end, by turns */
    size_t count = 0;
    uint64_t last_mark = 1;
    for (size_t first = 0; first < DECODE_LINES_PER_BLOCK; first += 64) {
        uint64_t marks = gather_marks(lines_of(index) + first);
        for (uint64_t changes = marks ^ (marks << 1 | last_mark); changes; changes &= changes - 1) {
            edges[count++] = (first + (size_t)__builtin_ctzll(changes)) * DECODE_LINE_BYTES;
        }
        last_mark = marks >> 63;
    }
    edges[count] = DECODE_BLOCK_BYTES;
    size_t claimed = 0;
    for (size_t edge = 0; edge < count; edge += 2) {
        claimed += add_run(hrt_block_start(index) + edges[edge], edges[edge + 1] - edges[edge]);
    }
    return claimed;
}

/* Each of the two returns the bytes claimed, which is 0 if it has nothing left. */
static size_t claim_empty(void) {
    if (!hrt_policy_admits_block() || !make_room_for_runs()) {
        return 0;
    }
    char *start = hrt_blocks_take_empty();
    return start ? add_run(start, DECODE_BLOCK_BYTES) : 0;
}

static size_t claim_recyclable(void) {
    struct decode_block *blocks = hrt_blocks();
    size_t index = search.next_recyclable;
    while (index < hrt_block_count() && blocks[index].state != DECODE_BLOCK_RECYCLABLE) {
        index++;
    }
    search.next_recyclable = index;
    if (index == hrt_block_count() || !make_room_for_runs()) {
        return 0;
    }
    blocks[index].state = DECODE_BLOCK_ALLOCATING;
    return add_holes(index);
}

static size_t claim_block(void) {
    size_t claimed = hrt_policy_is_gathering() ? claim_empty() : 0;
    claimed = claimed > 0 ? claimed : claim_recyclable();
    claimed = claimed > 0 ? claimed : claim_empty();
    if (claimed == 0 && !search.from_start) {
        rewind_search();
        claimed = claim_recyclable();
    }
    return claimed;
}

size_t hrt_blocks_claim_holes(struct hrt_runs *runs, size_t wanted) {
    wanted = hrt_min(wanted, hrt_min(CLAIM_BYTES, hrt_heap.limit / CLAIMS_PER_HEAP));
    runs->next = runs_end();
    size_t total = 0;
    size_t claimed;
    do {
        claimed = claim_block();
        total += claimed;
    } while (claimed > 0 && total < wanted && hrt_heap.allowance > 0 &&
             !hrt_instrument(instrumented));
    runs->end = runs_end();
    return total;
}

struct decode_run *hrt_blocks_claim_whole(void) {
    return claim_empty() > 0 ? runs_end() - 1 : NULL;
}

static uint16_t count_marked_lines(size_t index) {
    /* Marks are 0 or 1, so eight sums of 32 fit in the bytes of one word. */
    uint64_t sums = 0;
    for (size_t line = 0; line < DECODE_LINES_PER_BLOCK; line += sizeof sums) {
        uint64_t marks;
        memcpy(&marks, lines_of(index) + line, sizeof marks);
        sums += marks;
    }
    uint64_t even_bytes = UINT64_C(0x00ff00ff00ff00ff);
    sums = (sums & even_bytes) + ((sums >> 8) & even_bytes);
    return (uint16_t)((sums * UINT64_C(0x0001000100010001)) >> 48);
}

char *hrt_block_next_survivor(size_t index, const char *from) {
    const uint8_t *starts = hrt_cell_pointer(hrt_descriptor.spaces.starts);
    size_t end = (index + 1) * DECODE_BLOCK_BYTES;
    for (size_t offset = hrt_offset_of(from); offset < end;) {
        unsigned byte = starts[offset / HRT_BYTES_PER_BITMAP_BYTE];
        unsigned bits = byte >> (offset / DECODE_GRANULE % 8);
        if (bits != 0) {
            return hrt_block_start(0) + offset + (size_t)__builtin_ctz(bits) * DECODE_GRANULE;
        }
        offset = hrt_round_up(offset + 1, HRT_BYTES_PER_BITMAP_BYTE);
    }
    return NULL;
}

static void poison_between_survivors(size_t index) {
    char *gap = hrt_block_start(index);
    for (char *object; (object = hrt_block_next_survivor(index, gap));) {
        hrt_poison(gap, (size_t)(object - gap));
        gap = object + hrt_size_of(object);
    }
    hrt_poison(gap, (size_t)(hrt_block_start(index + 1) - gap));
}

void hrt_blocks_clear_lines(void) {
    const struct decode_block *blocks = hrt_blocks();
    for (size_t index = 0; index < hrt_block_count(); index++) {
        if (blocks[index].marked_lines > 0) {
            memset(lines_of(index), 0, DECODE_LINES_PER_BLOCK);
        }
    }
}

/* After a major collection `marks` holds the starts from before it. */
static void clear_stale_starts(size_t index) {
    uint8_t *stale = hrt_cell_pointer(hrt_descriptor.spaces.marks);
    memset(stale + index * HRT_BITMAP_BYTES_PER_BLOCK, 0, HRT_BITMAP_BYTES_PER_BLOCK);
}

static void classify(size_t index) {
    struct decode_block *block = &hrt_blocks()[index];
    hrt_heap.marked_lines -= block->marked_lines;
    block->marked_lines = count_marked_lines(index);
    hrt_heap.marked_lines += block->marked_lines;
    if (block->marked_lines == 0) {
        block->state = DECODE_BLOCK_FREE;
        hrt_heap.used_blocks--;
    } else if (block->marked_lines == DECODE_LINES_PER_BLOCK) {
        block->state = DECODE_BLOCK_FULL;
    } else {
        block->state = DECODE_BLOCK_RECYCLABLE;
    }
    if (hrt_instrument(options.poison)) {
        poison_between_survivors(index);
    }
}

size_t hrt_blocks_sweep(bool major) {
    hrt_publish(&hrt_descriptor.spaces.runs.count, 0);
    const struct decode_block *blocks = hrt_blocks();
    size_t count = hrt_block_count();
    size_t kept = 0;
    uint8_t first_changed = major ? DECODE_BLOCK_RECYCLABLE : DECODE_BLOCK_ALLOCATING;
    for (size_t index = 0; index < count; index++) {
        if (blocks[index].state >= first_changed) {
            bool was_empty = blocks[index].marked_lines == 0;
            if (major && !was_empty) {
                clear_stale_starts(index);
            }
            classify(index);
            kept += was_empty && blocks[index].marked_lines > 0 ? DECODE_BLOCK_BYTES : 0;
        }
    }
    /* Poison is evidence only until the memory is reused, so carry on round the heap instead. */
    search.from_start = false;
    if (!hrt_instrument(options.poison)) {
        rewind_search();
    }
    return kept;
}

void hrt_blocks_release(size_t goal) {
    struct decode_block *blocks = hrt_blocks();
    for (size_t end = hrt_block_count(); end > 0 && hrt_resident_bytes() > goal;) {
        size_t first = end;
        while (first > 0 && blocks[first - 1].state == DECODE_BLOCK_FREE &&
               hrt_resident_bytes() > goal) {
            blocks[--first].state = DECODE_BLOCK_RELEASED;
            hrt_heap.resident_blocks--;
        }
        if (first < end) {
            hrt_spaces_release(hrt_block_start(first), (end - first) * DECODE_BLOCK_BYTES);
        }
        end = first < end ? first : end - 1;
    }
}
