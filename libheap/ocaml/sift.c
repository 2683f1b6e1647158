/* Passes the old blocks of plain values, strings and floats that make up most of a sound heap. */
#include "block.h"

#include "spaces.h"

#include "check/sift.h"

struct criteria {
    const struct ocaml_runtime *runtime;
    struct heap_range young;
    uint64_t garbage_color;
};

static inline __attribute__((always_inline)) bool
is_plainly_sound(const void *context, struct sift_finder *finder, struct object_ref object) {
    const struct criteria *criteria = context;
    uint64_t header = ocaml_header_of(object);
    unsigned tag = decode_ocaml_tag(header);
    if (decode_ocaml_color(header) == criteria->garbage_color) {
        return false;
    }
    if (__builtin_expect(tag >= DECODE_OCAML_CONTINUATION, 0)) {
        struct ocaml_block block = ocaml_block_as_stored(object);
        return !decode_ocaml_is_scanned(tag) && tag != DECODE_OCAML_CUSTOM &&
               !ocaml_form_problem(criteria->runtime, &block);
    }
    bool is_sound = true;
    const uint8_t *end = object.bytes + decode_ocaml_wosize(header) * WORD;
    for (const uint8_t *field = object.bytes; field < end; field += WORD) {
        heap_addr value = heap_addr_of(ocaml_word(field));
        if (!decode_ocaml_is_int(value.raw)) {
            is_sound &=
                sift_starts_object(finder, value) & !heap_range_contains(criteria->young, value);
        }
    }
    return is_sound;
}

bool ocaml_sift(const struct heap *heap, struct sift *sift) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    if (runtime->originals.count > 0) {
        return false;
    }
    const struct criteria criteria = {runtime, runtime->young, runtime->garbage_color};
    sift_with(heap, sift, is_plainly_sound, &criteria);
    return true;
}
