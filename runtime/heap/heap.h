/*
 * The state that the collector's modules share. What an inspector needs is in hrt_descriptor, and
 * the rest is in hrt_heap or private to a module. One lock guards all of it; a collection holds
 * that lock from start to finish.
 */
#ifndef HRT_INTERNAL_HEAP_H
#define HRT_INTERNAL_HEAP_H

#include <hrt/hrt.h>

enum {
    HRT_KIB = 1024,
    HRT_MIB = 1024 * 1024,
};

struct hrt_heap {
    struct hrt_options options;
    bool instrumented; /* every allocation takes the slow path */

    size_t max_bytes;   /* what `limit` can grow to */
    size_t limit;       /* on the blocks and large objects in use */
    intptr_t allowance; /* bytes to hand out before the next collection; may go below 0 */
    size_t young_large_bytes;

    size_t used_blocks; /* neither free nor released */
    size_t resident_blocks;
    size_t marked_lines;
    size_t small_survivor_bytes; /* roughly: large objects are taken off by their pages */
    size_t used_large_bytes;
    size_t resident_large_bytes;
    size_t external_bytes;

    unsigned failed_snapshots; /* changed atomically, without the lock */
};

/* Said of a declaration, this lets busy paths reach the variable without the offset table. */
#define HRT_HIDDEN __attribute__((visibility("hidden")))

extern HRT_HIDDEN struct hrt_heap hrt_heap;

/* Tests for an instrument on a busy path. A benchmark leaves the tests out to learn their cost. */
#ifdef HRT_WITHOUT_INSTRUMENTS
#define hrt_instrument(member) false
#else
#define hrt_instrument(member) __builtin_expect(hrt_heap.member, 0)
#endif

HEAP_API_BEGIN
extern struct decode_descriptor hrt_descriptor;
HEAP_API_END

/* Calls the application's hook, and says whether to try again. Needs the lock to be free. */
bool hrt_report_out_of_memory(struct hrt_mutator *mutator, size_t bytes);

/* Stops this thread for its tracer, if it has one. */
void hrt_trap(enum decode_trap reason);

static inline size_t hrt_min(size_t left, size_t right) {
    return left < right ? left : right;
}

static inline size_t hrt_max(size_t left, size_t right) {
    return left > right ? left : right;
}

/* `unit` is a power of two. */
static inline size_t hrt_round_up(size_t value, size_t unit) {
    return (value + unit - 1) & ~(unit - 1);
}

/* Makes everything that was stored before visible to an inspector together with `value`. */
static inline void hrt_publish(decode_cell *cell, uintptr_t value) {
    __atomic_store_n(&cell->word, value, __ATOMIC_RELEASE);
    hrt_order_stores();
}

static inline void *hrt_cell_pointer(decode_cell cell) {
    return (void *)cell.word;
}

static inline size_t hrt_offset_of(const void *address) {
    return (uintptr_t)address - hrt_descriptor.spaces.base.word;
}

static inline bool hrt_in_heap(const void *address) {
    return hrt_offset_of(address) < hrt_descriptor.spaces.size.word;
}

static inline size_t hrt_used_bytes(void) {
    return hrt_heap.used_blocks * DECODE_BLOCK_BYTES + hrt_heap.used_large_bytes;
}

static inline size_t hrt_resident_bytes(void) {
    return hrt_heap.resident_blocks * DECODE_BLOCK_BYTES + hrt_heap.resident_large_bytes;
}

/* The start and mark bitmaps, by offset from the heap's base. */
enum {
    HRT_BYTES_PER_BITMAP_BYTE = 8 * DECODE_GRANULE
};

static inline uint8_t hrt_bit_of(size_t offset) {
    return (uint8_t)(1U << (offset / DECODE_GRANULE % 8));
}

static inline bool hrt_bit_test(const uint8_t *bitmap, size_t offset) {
    return (bitmap[offset / HRT_BYTES_PER_BITMAP_BYTE] >> (offset / DECODE_GRANULE % 8)) & 1;
}

static inline void hrt_bit_set(uint8_t *bitmap, size_t offset) {
    bitmap[offset / HRT_BYTES_PER_BITMAP_BYTE] |= hrt_bit_of(offset);
}

/* Whether an object of the heap survived the last collection. */
static inline bool hrt_is_old(const void *object) {
    return hrt_bit_test(hrt_cell_pointer(hrt_descriptor.spaces.starts), hrt_offset_of(object));
}

static inline bool hrt_is_young(const void *object) {
    return hrt_in_heap(object) && !hrt_is_old(object);
}

DECODE_INLINE struct decode_header hrt_header_of(const void *object) {
    return decode_header_at(decode_host_machine(), HRT_CODEC, object);
}

DECODE_INLINE size_t hrt_header_bytes(struct decode_header header) {
    return (size_t)decode_object_size(decode_host_machine(), header);
}

DECODE_INLINE void *hrt_target(struct decode_scheme scheme, uintptr_t word) {
    return (void *)(uintptr_t)decode_target(scheme, word).raw;
}

#endif
