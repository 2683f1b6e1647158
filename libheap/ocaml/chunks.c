/* OCaml 4's major heap: a list of chunks, each filled exactly by blocks, free ones included. */
#include "tiling.h"

#include "variables.h"

enum {
    PHASE_SWEEP = 2
};

static bool is_chunk(const struct ocaml_runtime *runtime, struct heap_range range) {
    heap_addr last = heap_addr_minus(heap_range_end(range), WORD);
    return range.size > 0 && range.size % WORD == 0 && last.raw >= range.start.raw &&
           ocaml_is_mapped(runtime, last);
}

void ocaml_find_chunks(struct heap *heap) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    /* While the sweeper runs, it keeps its true position in a register. */
    bool is_sweeping = (uint32_t)ocaml_variable(runtime, "caml_gc_phase") == PHASE_SWEEP;
    runtime->garbage_color =
        is_sweeping && !runtime->is_collecting && !runtime->doubt ? OCAML_WHITE : OCAML_NO_COLOR;
    runtime->garbage_from = heap_addr_of(ocaml_variable(runtime, "caml_gc_sweep_hp"));

    size_t known_flaws = runtime->flaw_count;
    struct ocaml_walk walk = {.what = "the list of chunks"};
    heap_addr chunk = heap_addr_of(ocaml_variable(runtime, "caml_heap_start"));
    while (ocaml_walk_visits(runtime, &walk, chunk)) {
        heap_addr head = heap_addr_minus(chunk, runtime->layout.at[CHUNK_HEAD_SIZE]);
        struct heap_range range = {chunk, ocaml_member(runtime, head, CHUNK_BYTES, walk.what).raw};
        if (!is_chunk(runtime, range)) {
            ocaml_add_flaw(runtime, head, walk.what, ocaml_is_unsaved(runtime, head));
            break;
        }
        ocaml_add_area(heap, range, (struct ocaml_area){.kind = OCAML_AREA_CHUNK});
        chunk = ocaml_member(runtime, head, CHUNK_NEXT, walk.what);
    }
    runtime->has_lost_areas |= runtime->flaw_count > known_flaws;
}

/* What is left over from an allocation stays white and abstract until the sweeper passes. */
static bool may_be_free(uint64_t header) {
    return decode_ocaml_color(header) == OCAML_BLUE || decode_ocaml_wosize(header) == 0 ||
           (decode_ocaml_color(header) == OCAML_WHITE &&
            decode_ocaml_tag(header) == DECODE_OCAML_ABSTRACT);
}

static uint64_t recover(struct ocaml_survey *survey, const struct ocaml_tiling *tiling,
                        uint64_t word, uint64_t previous, const char *reason) {
    const uint8_t *bytes = tiling->area->saved.bytes;
    uint64_t before = ocaml_word(bytes + previous * WORD);
    /* The allocator shortens a free block, and only later writes the header of what it cut off. */
    if (tiling->runtime->doubt && previous < word && may_be_free(before)) {
        return ocaml_resynchronize(tiling, word + 1);
    }
    /* A header wiped to zero passes for a fragment, so the walk trips one word late. */
    if (previous < word && before == 0) {
        return ocaml_report_tile(survey, tiling, previous, previous,
                                 "it is zero, but what follows it is no header");
    }
    bool follows_block = decode_ocaml_color(before) != OCAML_BLUE;
    return ocaml_report_tile(survey, tiling, word, follows_block ? previous : word, reason);
}

void ocaml_survey_chunk(struct ocaml_survey *survey, const struct area *area) {
    struct ocaml_tiling tiling = ocaml_tiling_of(ocaml_of(survey->heap), area);
    uint64_t previous = 0;
    for (uint64_t word = 0; word < tiling.saved_words;) {
        struct ocaml_tile tile;
        const char *problem = ocaml_read_tile(&tiling, word, &tile);
        if (problem) {
            word = recover(survey, &tiling, word, previous, problem);
            previous = word;
            continue;
        }
        if (tile.words > 1 && decode_ocaml_color(tile.header) != OCAML_BLUE &&
            word + tile.words <= tiling.saved_words) {
            ocaml_survey_add(survey, area, word, tile.header);
        }
        previous = word;
        word += tile.words;
    }
}
