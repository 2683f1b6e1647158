/* Addresses in the inspected program, kept apart from our own pointers and from plain numbers. */
#ifndef DECODE_ADDRESS_H
#define DECODE_ADDRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t raw;
} heap_addr;

/* The `size` bytes from `start`. */
struct heap_range {
    heap_addr start;
    uint64_t size;
};

static inline heap_addr heap_addr_of(uint64_t raw) {
    heap_addr address = {raw};
    return address;
}

static inline heap_addr heap_addr_plus(heap_addr address, uint64_t bytes) {
    return heap_addr_of(address.raw + bytes);
}

static inline heap_addr heap_addr_minus(heap_addr address, uint64_t bytes) {
    return heap_addr_of(address.raw - bytes);
}

static inline heap_addr heap_range_end(struct heap_range range) {
    return heap_addr_plus(range.start, range.size);
}

static inline bool heap_range_contains(struct heap_range range, heap_addr address) {
    return address.raw - range.start.raw < range.size;
}

#endif
