/* One block, and the references that leave it. */
#ifndef OCAML_BLOCK_H
#define OCAML_BLOCK_H

#include "runtime.h"

/* The fields of an ephemeron, after a link to the next one. */
enum {
    OCAML_EPHEMERON_DATA = 1,
    OCAML_EPHEMERON_KEYS = 2,
};

struct ocaml_block {
    heap_addr address;
    unsigned tag;
    uint64_t size;        /* in words */
    const uint8_t *bytes; /* from field 0 */

    /* A minor collection fills a copy in late, so fields from 1 on are read from the original. */
    heap_addr rest_address;
    const uint8_t *rest_bytes;
};

static inline uint64_t ocaml_header_of(struct object_ref object) {
    return ocaml_word(object.bytes - WORD);
}

static inline struct ocaml_block ocaml_block_as_stored(struct object_ref object) {
    uint64_t header = ocaml_header_of(object);
    return (struct ocaml_block){
        .address = object.address,
        .tag = decode_ocaml_tag(header),
        .size = decode_ocaml_wosize(header),
        .bytes = object.bytes,
        .rest_address = object.address,
        .rest_bytes = object.bytes,
    };
}

void ocaml_read_through_original(const struct ocaml_runtime *runtime, struct ocaml_block *block);

static inline struct ocaml_block ocaml_block_of(const struct ocaml_runtime *runtime,
                                                struct object_ref object) {
    struct ocaml_block block = ocaml_block_as_stored(object);
    if (runtime->originals.count > 0) {
        ocaml_read_through_original(runtime, &block);
    }
    return block;
}

static inline uint64_t ocaml_field(const struct ocaml_block *block, uint64_t index) {
    return ocaml_word((index == 0 ? block->bytes : block->rest_bytes) + index * WORD);
}

/* The block that `value` points to or into. False for an integer, and for a stray pointer. */
bool ocaml_block_from(const struct heap *heap, uint64_t value, struct ocaml_block *out);

/* The first field that holds a value; the block's size if none does. */
static inline uint64_t ocaml_first_value(const struct ocaml_runtime *runtime,
                                         const struct ocaml_block *block) {
    if (!decode_ocaml_is_scanned(block->tag)) {
        return block->size;
    }
    if (block->tag != DECODE_OCAML_CLOSURE || runtime->series < OCAML_4_12) {
        return 0;
    }
    uint64_t start = block->size < 2 ? 1 : decode_ocaml_closure_environment(ocaml_field(block, 1));
    return start < block->size ? start : block->size;
}

/* The length of a string, whose form must be sound. */
static inline uint64_t ocaml_string_length(const struct ocaml_block *block) {
    return block->size * WORD - 1 - block->bytes[block->size * WORD - 1];
}

/* NULL, or how the block's own words contradict its tag. */
const char *ocaml_form_problem(const struct ocaml_runtime *runtime,
                               const struct ocaml_block *block);

/* The values in the stacks of a continuation. `count` is 0 for any other block. */
const struct ocaml_slot *ocaml_suspended_slots(const struct ocaml_runtime *runtime,
                                               const struct ocaml_block *block, size_t *count);

/* Whether a field may still hold what was in memory before its block was allocated. */
bool ocaml_may_be_unfilled(const struct ocaml_runtime *runtime, const struct ocaml_block *block,
                           uint64_t index);

/* Whether a word that may be stale refers to a block whose own fields can be trusted. */
bool ocaml_is_safe_guess(const struct heap *heap, uint64_t value);

void ocaml_scan(const struct heap *heap, struct scan_batch *batch);
struct heap_range ocaml_prepare_sift(struct heap *heap);
bool ocaml_sift(struct sift *sift);
void ocaml_find_texts(const struct heap *heap, const struct object_ref *objects, size_t count,
                      struct dump_span *texts);
void ocaml_measure(const struct heap *heap, const struct object_ref *objects, size_t count,
                   uint64_t *bytes);
enum resolution ocaml_resolve(const struct heap *heap, heap_addr *target);

#endif
