/*
 * Structural operations on any value: a word under a scheme, and all that it refers to. They work
 * on blocks that mix references with unboxed numbers, on shared and cyclic data, and at any depth.
 *
 * A raw field counts as a signed integer of its declared size. Words that no field covers, which is
 * where a C pointer belongs, are ignored, and come back from hrt_deserialize as zeros. No other
 * thread may change the value meanwhile. Only hrt_deserialize is a safepoint.
 */
#ifndef HRT_VALUES_H
#define HRT_VALUES_H

#include <hrt/mutator.h>
#include <hrt/types.h>

#include <stdio.h>

HEAP_API_BEGIN

struct hrt_value {
    uintptr_t word;
    hrt_scheme scheme;
};

/* The value of a plain pointer. */
static inline struct hrt_value hrt_value_of(const void *object) {
    struct hrt_value value = {(uintptr_t)object, {0}};
    return value;
}

/*
 * Sets `*order` to -1, 0 or 1. Immediates come before nulls, and those before objects. Objects go
 * by the reference's tag, their type's id and their length, then field by field; texts go byte by
 * byte. A NaN equals any NaN and precedes all other numbers, and -0 equals 0. Cyclic values are
 * equal if they unfold alike; their order, when they differ, need not be transitive.
 *
 * Fails if the schemes differ, memory runs out, or two custom blocks have no `compare`.
 */
bool hrt_compare(struct hrt_value left, struct hrt_value right, int *order,
                 struct heap_error *error);

/*
 * Hashes the first `limit` fields and elements, breadth first, and each text that it meets in full.
 * Equal values hash alike within one program. It does not resist chosen collisions.
 */
uint64_t hrt_hash(struct hrt_value value, size_t limit, uint64_t seed);

struct hrt_bytes {
    uint8_t *data; /* the caller frees it */
    size_t size;
};

/*
 * Writes a value, with its sharing, in a form that does not depend on word size, byte order or
 * codec. Fails if memory runs out, or on a type that cannot be written: a closure, a custom type
 * without `serialize`, or one whose name an earlier type has.
 */
bool hrt_serialize(struct hrt_value value, struct hrt_bytes *bytes, struct heap_error *error);

/*
 * Rebuilds a value in the heap. Types are found by name, and must have the fields that they had.
 * `bytes` must not lie in an object that can move. Fails, leaving only garbage, if they are
 * damaged, if they hold a value of another scheme or an integer too wide for this machine, or if
 * memory runs out. Forged bytes cannot corrupt the heap, but can put any registered type in any
 * reference.
 */
bool hrt_deserialize(struct hrt_mutator *mutator, const void *bytes, size_t size, hrt_scheme scheme,
                     uintptr_t *word, struct heap_error *error);

/* Prints a value for people, on one line, giving up with "..." after `limit` fields. */
void hrt_print(struct hrt_value value, size_t limit, FILE *stream);

HEAP_API_END

#endif
