/* The cheapest is-a-reference test for a dyntaggedref pattern, for code generators. */
#ifndef DECODE_MINIMIZE_H
#define DECODE_MINIMIZE_H

#include <decode/api.h>
#include <decode/scheme.h>

HEAP_API_BEGIN

enum {
    DECODE_MAX_TERMS = 32 /* which the parity of six bits needs */
};

/* A word is a reference if any of the terms accepts it. */
struct decode_mask_test {
    struct decode_term terms[DECODE_MAX_TERMS]; /* ordered by mask, then by value */
    unsigned count;
    bool shift_is_cheaper; /* emit `(pattern >> tag) & 1` instead */
};

/*
 * Finds the fewest terms that accept exactly the pattern's tags, none with a mask bit to spare.
 * `tag_bits` is at most DECODE_MAX_TAG_BITS; pattern bits that name no tag are ignored.
 */
void decode_minimize(uint64_t pattern, unsigned tag_bits, struct decode_mask_test *test);

HEAP_API_END

#endif
