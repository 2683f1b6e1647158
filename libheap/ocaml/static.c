/* A unit's static data: blocks, with the linker's tables between them. */
#include "spaces.h"

static bool is_static_header(const struct ocaml_runtime *runtime, uint64_t word) {
    /* Without PIE an address is small enough to pass for a header, but never for a string's. */
    return decode_ocaml_color(word) == OCAML_UNMARKABLE &&
           (decode_ocaml_tag(word) == DECODE_OCAML_STRING ||
            !heap_range_contains(runtime->module->range, heap_addr_of(word)));
}

void ocaml_survey_static(struct ocaml_survey *survey, const struct area *area) {
    const struct ocaml_runtime *runtime = ocaml_of(survey->heap);
    uint64_t end = area->saved.size / WORD;
    for (uint64_t word = 0; word + 1 < end; word++) {
        uint64_t header = ocaml_word(area->saved.bytes + word * WORD);
        if (is_static_header(runtime, header) && decode_ocaml_wosize(header) < end - word) {
            ocaml_survey_add(survey, area, word, header);
            word += decode_ocaml_wosize(header);
        }
    }
}
