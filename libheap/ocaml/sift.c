/* Passes the old blocks of plain values, strings and floats that make up most of a sound heap. */
#include "block.h"

#include "check/sift.h"

static inline __attribute__((always_inline)) bool is_plain(void *runtime, struct sift_queue *queue,
                                                           struct object_ref object) {
    uint64_t header = ocaml_header_of(object);
    unsigned tag = decode_ocaml_tag(header);
    if (__builtin_expect(tag >= DECODE_OCAML_CONTINUATION, 0)) {
        struct ocaml_block block = ocaml_block_as_stored(object);
        return !decode_ocaml_is_scanned(tag) && tag != DECODE_OCAML_CUSTOM &&
               !ocaml_form_problem(runtime, &block);
    }
    const uint8_t *end = object.bytes + decode_ocaml_wosize(header) * WORD;
    for (const uint8_t *field = object.bytes; field < end; field += WORD) {
        uint64_t value = ocaml_word(field);
        sift_add_target(queue, heap_addr_of(value), !decode_ocaml_is_int(value));
    }
    return true;
}

struct heap_range ocaml_prepare_sift(struct heap *heap) {
    sift_unsettle(&heap->index, ocaml_of(heap)->young);
    return (struct heap_range){0};
}

bool ocaml_sift(struct sift *sift) {
    struct ocaml_runtime *runtime = ocaml_of(sift->heap);
    if (runtime->originals.count > 0) {
        return false;
    }
    sift_with(sift, is_plain, runtime);
    return true;
}
