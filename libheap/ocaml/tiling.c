#include "tiling.h"

#include "block.h"
#include "variables.h"

enum {
    WINDOW_WORDS = 2 * OCAML_MAX_YOUNG_WORDS,
    LOOKAHEAD_BLOCKS = 12,
    COMMON_CONSTRUCTORS = 64,
};

struct ocaml_tiling ocaml_tiling_of(const struct ocaml_runtime *runtime, const struct area *area) {
    bool is_minor = area->space == OCAML_MINOR;
    return (struct ocaml_tiling){
        .runtime = runtime,
        .area = area,
        .words = area->range.size / WORD,
        .saved_words = area->saved.size / WORD,
        .is_minor = is_minor,
        .may_be_promoted = is_minor && runtime->is_collecting,
    };
}

static const char *minor_problem(const struct ocaml_tile *tile) {
    if (tile->words > OCAML_MAX_YOUNG_WORDS) {
        return "its size is too large for the minor heap";
    }
    if (!tile->is_promoted && decode_ocaml_color(tile->header) != OCAML_WHITE) {
        return "it has a color, which no young block does";
    }
    return tile->header == 0 ? "it marks the block as promoted, but no collection has" : NULL;
}

const char *ocaml_read_tile(const struct ocaml_tiling *tiling, uint64_t word,
                            struct ocaml_tile *tile) {
    const uint8_t *bytes = tiling->area->saved.bytes + word * WORD;
    *tile = (struct ocaml_tile){.header = ocaml_word(bytes)};
    if (tile->header == 0 && tiling->may_be_promoted && word + 1 < tiling->saved_words) {
        heap_addr copy = heap_addr_of(ocaml_word(bytes + WORD));
        if (copy.raw % WORD == 0 && !heap_range_contains(tiling->runtime->young, copy)) {
            tile->header = ocaml_probe(tiling->runtime, heap_addr_minus(copy, WORD), 0).raw;
            tile->is_promoted = true;
        }
    }
    tile->words = decode_ocaml_wosize(tile->header) + 1;
    unsigned tag = decode_ocaml_tag(tile->header);
    if (tile->words > tiling->words - word) {
        return tiling->is_minor ? "its size runs past the end of the minor heap"
                                : "its size runs past the end of the chunk";
    }
    if (tag == DECODE_OCAML_INFIX) {
        return "it has the infix tag, which belongs inside a closure";
    }
    /* Splitting a free block or truncating an array can leave a header with nothing after it. */
    if (tile->words == 1 && tile->header != 0 && tag != DECODE_OCAML_ABSTRACT) {
        return "its size is zero";
    }
    if (tiling->is_minor) {
        return minor_problem(tile);
    }
    if (decode_ocaml_color(tile->header) == OCAML_GRAY && tiling->runtime->series >= OCAML_4_12) {
        return "it is gray, a color that the collector does not use";
    }
    return NULL;
}

/* Stricter than ocaml_read_tile, since many an integer would pass for a header. */
static bool is_likely_tile(const struct ocaml_tiling *tiling, uint64_t word,
                           struct ocaml_tile *tile) {
    if (ocaml_read_tile(tiling, word, tile)) {
        return false;
    }
    unsigned tag = decode_ocaml_tag(tile->header);
    bool is_free = !tiling->is_minor && decode_ocaml_color(tile->header) == OCAML_BLUE;
    if (tile->is_promoted || is_free || word + tile->words > tiling->saved_words) {
        return true;
    }
    if (tag >= COMMON_CONSTRUCTORS && tag < DECODE_OCAML_FORCING) {
        return false;
    }
    const uint8_t *fields = tiling->area->saved.bytes + (word + 1) * WORD;
    struct ocaml_block block =
        ocaml_block_as_stored((struct object_ref){ocaml_block_at(tiling->area, word), fields});
    return tile->words == 1 || !ocaml_form_problem(tiling->runtime, &block);
}

static bool leads_on(const struct ocaml_tiling *tiling, uint64_t word) {
    struct ocaml_tile tile;
    for (unsigned i = 0; i < LOOKAHEAD_BLOCKS && word < tiling->saved_words; i++) {
        if (ocaml_read_tile(tiling, word, &tile)) {
            return false;
        }
        word += tile.words;
    }
    return true;
}

/*
 * A false header may well lead to true ones, but it jumps over some on the way. So of the series
 * that start in the window, the one with the most blocks is taken. False if there is none.
 */
static bool search_window(const struct ocaml_tiling *tiling, uint64_t start, uint64_t *best) {
    uint64_t size = tiling->saved_words - start;
    size = size < WINDOW_WORDS ? size : WINDOW_WORDS;
    uint16_t lengths[WINDOW_WORDS];
    uint16_t longest = 0;
    for (uint64_t i = size; i-- > 0;) {
        struct ocaml_tile tile;
        lengths[i] = 0;
        if (!is_likely_tile(tiling, start + i, &tile)) {
            continue;
        }
        uint64_t next = i + tile.words;
        uint16_t rest = next < size ? lengths[next] : leads_on(tiling, start + next);
        lengths[i] = rest == 0 ? 0 : (uint16_t)(rest + (tile.words > 1));
        if (tile.words > 1 && lengths[i] > 0 && lengths[i] >= longest) {
            longest = lengths[i];
            *best = start + i;
        }
    }
    return longest > 0;
}

uint64_t ocaml_resynchronize(const struct ocaml_tiling *tiling, uint64_t word) {
    for (; word < tiling->saved_words; word += WINDOW_WORDS) {
        uint64_t best;
        if (search_window(tiling, word, &best)) {
            return best;
        }
    }
    return tiling->saved_words;
}

uint64_t ocaml_report_tile(struct ocaml_survey *survey, const struct ocaml_tiling *tiling,
                           uint64_t word, uint64_t previous, const char *reason) {
    uint64_t resume = ocaml_resynchronize(tiling, word + 1);
    heap_addr before = previous < word ? ocaml_block_at(tiling->area, previous) : heap_addr_of(0);
    ocaml_survey_damage(survey, tiling->area, word, resume, before, reason);
    return resume;
}

bool ocaml_is_likely_block(const struct ocaml_runtime *runtime, const struct area *area,
                           heap_addr address) {
    struct ocaml_tiling tiling = ocaml_tiling_of(runtime, area);
    uint64_t word = (address.raw - area->range.start.raw) / WORD - 1;
    struct ocaml_tile tile;
    return word < tiling.saved_words && is_likely_tile(&tiling, word, &tile) && tile.words > 1 &&
           leads_on(&tiling, word);
}
