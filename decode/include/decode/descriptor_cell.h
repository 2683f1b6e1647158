/* The building blocks of the descriptor's records. */
#ifndef DECODE_DESCRIPTOR_CELL_H
#define DECODE_DESCRIPTOR_CELL_H

#include <assert.h>
#include <stdint.h>

/*
 * One word of the target, in the first bytes of eight, so that a 32-bit machine too can publish it
 * with a single store. An inspector reads it with decode_word(machine, &cell).
 */
typedef struct {
    uintptr_t word;
} __attribute__((aligned(8))) decode_cell;

/* `count` records from `address`. */
struct decode_table {
    decode_cell address;
    decode_cell count;
};

static_assert(sizeof(struct decode_table) == 16, "the layout is the same on every machine");

#endif
