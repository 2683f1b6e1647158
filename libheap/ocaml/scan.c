/* The references that leave a batch of blocks. Every analysis spends most of its time here. */
#include "block.h"

#include "spaces.h"

static bool needs_care(const struct ocaml_runtime *runtime, const struct ocaml_block *block) {
    return block->tag == DECODE_OCAML_CONTINUATION || block->rest_bytes != block->bytes ||
           (heap_range_contains(runtime->young, block->address) &&
            ocaml_may_be_unfilled(runtime, block, 0));
}

/* A continuation's fields are followed by its stacks' slots. Returns where to resume, or 0. */
static uint64_t scan_with_care(const struct heap *heap, const struct ocaml_block *block,
                               uint64_t index, struct scan_batch *batch) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    size_t slot_count;
    const struct ocaml_slot *slots = ocaml_suspended_slots(runtime, block, &slot_count);
    for (; index < block->size + slot_count; index++) {
        if (batch->target_count == SCAN_TARGETS) {
            return index;
        }
        bool is_field = index < block->size;
        uint64_t value = is_field ? ocaml_field(block, index) : slots[index - block->size].value;
        bool is_guess = is_field ? ocaml_may_be_unfilled(runtime, block, index)
                                 : slots[index - block->size].is_conservative;
        if (is_guess ? ocaml_is_safe_guess(heap, value) : !decode_ocaml_is_int(value)) {
            batch->holders[batch->target_count] = (uint8_t)batch->next;
            batch->targets[batch->target_count++] = heap_addr_of(value);
        }
    }
    return 0;
}

/* Custom blocks and closures have pointers to C data and code that only the validator can judge. */
static inline bool deserves_a_look(const struct ocaml_runtime *runtime,
                                   const struct ocaml_block *block) {
    return block->tag >= DECODE_OCAML_CLOSURE &&
           (ocaml_form_problem(runtime, block) || block->tag == DECODE_OCAML_CUSTOM ||
            (block->tag == DECODE_OCAML_CLOSURE &&
             !heap_range_contains(runtime->module->range, heap_addr_of(ocaml_field(block, 0)))));
}

/* Stores each field, and steps over it unless it is an integer, so there is nothing to mispredict.
 */
static inline size_t scan_fields(struct heap_range young, const uint8_t *fields, uint64_t count,
                                 size_t holder, struct scan_batch *batch, size_t stored) {
    bool has_young = false;
    for (uint64_t i = 0; i < count; i++) {
        heap_addr value = heap_addr_of(ocaml_word(fields + i * WORD));
        batch->targets[stored] = value;
        batch->holders[stored] = (uint8_t)holder;
        stored += !decode_ocaml_is_int(value.raw);
        has_young |= heap_range_contains(young, value);
    }
    batch->flagged |= (uint64_t)has_young << holder;
    return stored;
}

void ocaml_scan(const struct heap *heap, struct scan_batch *batch) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    const struct heap_range young = runtime->young;
    size_t stored = 0;
    size_t next = batch->next;
    uint64_t resume = batch->resume;
    for (; next < batch->count && stored < SCAN_TARGETS; next++) {
        struct object_ref object = batch->objects[next];
        struct ocaml_block block = ocaml_block_of(runtime, object);
        if (batch->wants_flags &&
            (ocaml_is_condemned(runtime, object.address, ocaml_header_of(object)) ||
             deserves_a_look(runtime, &block))) {
            batch->flagged |= UINT64_C(1) << next;
        }
        uint64_t first = resume != 0 ? resume : ocaml_first_value(runtime, &block);
        if (__builtin_expect(needs_care(runtime, &block), 0)) {
            batch->next = next;
            batch->target_count = stored;
            resume = scan_with_care(heap, &block, first, batch);
            stored = batch->target_count;
        } else {
            uint64_t room = SCAN_TARGETS - stored;
            uint64_t count = block.size - first < room ? block.size - first : room;
            stored = scan_fields(young, block.bytes + first * WORD, count, next, batch, stored);
            resume = first + count < block.size ? first + count : 0;
        }
        if (resume != 0) {
            break;
        }
    }
    batch->next = next;
    batch->resume = resume;
    batch->target_count = stored;
}

void ocaml_find_texts(const struct heap *heap, const struct object_ref *objects, size_t count,
                      struct dump_span *texts) {
    for (size_t i = 0; i < count; i++) {
        struct ocaml_block block = ocaml_block_of(ocaml_of(heap), objects[i]);
        texts[i] = (struct dump_span){0};
        if (block.tag == DECODE_OCAML_STRING && !ocaml_form_problem(ocaml_of(heap), &block)) {
            texts[i] = (struct dump_span){block.bytes, ocaml_string_length(&block)};
        }
    }
}

void ocaml_measure(const struct heap *heap, const struct object_ref *objects, size_t count,
                   uint64_t *bytes) {
    (void)heap;
    for (size_t i = 0; i < count; i++) {
        bytes[i] = (decode_ocaml_wosize(ocaml_header_of(objects[i])) + 1) * WORD;
    }
}
