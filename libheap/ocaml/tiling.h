/* Memory in which each block starts where the last one ends: OCaml 4's chunks, and minor heaps. */
#ifndef OCAML_TILING_H
#define OCAML_TILING_H

#include "spaces.h"

struct ocaml_tiling {
    const struct ocaml_runtime *runtime;
    const struct area *area;
    uint64_t words;       /* of the area */
    uint64_t saved_words; /* no more than that */
    bool is_minor;
    bool may_be_promoted; /* a zero header then stands for the header of the block's copy */
};

struct ocaml_tile {
    uint64_t header;
    uint64_t words; /* header included */
    bool is_promoted;
};

struct ocaml_tiling ocaml_tiling_of(const struct ocaml_runtime *runtime, const struct area *area);

/* Reads the header at `word`, which must be saved. Returns NULL, or why it cannot be a header. */
const char *ocaml_read_tile(const struct ocaml_tiling *tiling, uint64_t word,
                            struct ocaml_tile *tile);

/* Where, from `word` on, a believable series of headers starts; saved_words if nowhere. */
uint64_t ocaml_resynchronize(const struct ocaml_tiling *tiling, uint64_t word);

/*
 * Records that the header at `word` is bad, and returns where to go on. `previous` is the word of
 * the header before it, or `word` itself if there is none.
 */
uint64_t ocaml_report_tile(struct ocaml_survey *survey, const struct ocaml_tiling *tiling,
                           uint64_t word, uint64_t previous, const char *reason);

/* Whether a header lies before `address`, and others follow it, whatever the walk found there. */
bool ocaml_is_likely_block(const struct ocaml_runtime *runtime, const struct area *area,
                           heap_addr address);

#endif
