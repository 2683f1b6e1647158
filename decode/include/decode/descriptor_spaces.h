/*
 * Where a libhrt heap's objects are. One reservation holds the Immix blocks and, after them, the
 * large objects. Blocks cannot be walked from end to end, since holes and dead objects keep stale
 * headers. Instead, the objects are exactly:
 *
 *  1. The survivors of the last collection, which are old. Each has a bit in `starts`.
 *  2. The objects in `runs`, which are young. A run's objects lie end to end, with blocks of
 *     DECODE_TAG_PADDING for alignment, and are walked by their headers.
 *  3. The objects in `large`. These too have a bit in `starts` once they are old.
 *
 * A minor collection adds bits to `starts`, for evacuated copies too. A major one leaves it alone
 * and sets bits in `marks`, then exchanges the two in DECODE_PHASE_SWEEPING. So throughout
 * DECODE_PHASE_MARKING the list above still holds, with the addition of `marks`. An object is
 * copied, then marked, and only then is the original's header changed to a forwarding one.
 *
 * Outside collections, `marks` is clear, a line is marked if and only if part of a survivor lies
 * on it, runs lie on unmarked lines, and survivors have DECODE_COLOR_OLD. Old objects may be dead,
 * but refer only to objects in the list, provided that their stores went through the barrier.
 */
#ifndef DECODE_DESCRIPTOR_SPACES_H
#define DECODE_DESCRIPTOR_SPACES_H

#include <decode/descriptor_cell.h>

enum {
    DECODE_LINE_BYTES = 128,
    DECODE_BLOCK_BYTES = 32 * 1024,
    DECODE_LINES_PER_BLOCK = DECODE_BLOCK_BYTES / DECODE_LINE_BYTES,
    DECODE_LARGE_BYTES = 8 * 1024, /* objects of this size and more are large */
};

enum {
    DECODE_COLOR_YOUNG = 0, /* locals have this color too */
    DECODE_COLOR_OLD = 1,
};

enum decode_block_state {
    DECODE_BLOCK_RELEASED,   /* empty, and has no memory behind it */
    DECODE_BLOCK_FREE,       /* empty */
    DECODE_BLOCK_RECYCLABLE, /* has survivors and holes */
    DECODE_BLOCK_FULL,       /* has survivors on every line */
    DECODE_BLOCK_ALLOCATING, /* was handed to an allocator since the last collection */
    DECODE_BLOCK_EVACUATING, /* is being emptied; only during a collection */
};

struct decode_block {
    uint8_t state;   /* enum decode_block_state */
    uint8_t density; /* lines' worth of survivors, when blocks were last chosen to evacuate */
    uint16_t marked_lines;
};

/*
 * A hole that an allocator took. Its objects fill the first `used` bytes, or reach to the cursor
 * of the mutator whose `run` is this record's address, if that is further. Where generated code
 * keeps the cursor in a register, the published one lags: a reference into the rest of such an
 * open run is to be followed, not blamed.
 */
struct decode_run {
    decode_cell start;
    uint32_t size;
    uint32_t used;
};

/* Whole pages that hold one object, at their start. In no particular order. */
struct decode_large {
    decode_cell start;
    decode_cell size;
};

/*
 * The side tables are indexed by the offset from `base`. Those with an entry for each granule of 8
 * bytes describe the object that starts there. They have memory
 * behind them only for the blocks in `blocks` and the first `large_extent` bytes of large objects.
 */
struct decode_spaces {
    decode_cell base;         /* of the reservation, and of block 0 */
    decode_cell size;         /* of the reservation */
    decode_cell large_base;   /* where the blocks' part of it ends */
    decode_cell large_extent; /* bytes from there that have ever been used */
    decode_cell starts;       /* a bit for each granule: bit n % 8 of byte n / 8 */
    decode_cell marks;        /* likewise */
    decode_cell lines;        /* a byte for each line of the blocks; not 0 if it is marked */
    decode_cell site_indexes; /* a uint16_t for each granule, into `sites`; 0 without that option */
    struct decode_table blocks; /* struct decode_block */
    struct decode_table runs;   /* struct decode_run */
    struct decode_table large;  /* struct decode_large */
};

static_assert(sizeof(struct decode_block) == 4, "the layout is the same on every machine");
static_assert(sizeof(struct decode_run) == 16, "the layout is the same on every machine");
static_assert(sizeof(struct decode_spaces) == 112, "the layout is the same on every machine");

#endif
