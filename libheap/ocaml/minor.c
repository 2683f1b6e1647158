/* Minor heaps, which fill from the top down and so are walked from the newest block up. */
#include "tiling.h"

static uint64_t first_header(const struct ocaml_tiling *tiling, const struct ocaml_domain *domain) {
    if (domain->is_vacated) {
        return ocaml_resynchronize(tiling, 0);
    }
    uint64_t word = (domain->young.raw - domain->minor_heap.start.raw) / WORD;
    if (!domain->is_allocating || word >= tiling->saved_words) {
        return word;
    }
    /* Room is taken before headers are written, and what was there before looks much like them. */
    uint64_t found = ocaml_resynchronize(tiling, word);
    return found - word <= OCAML_MAX_YOUNG_WORDS ? found : word;
}

void ocaml_survey_minor(struct ocaml_survey *survey, const struct area *area) {
    const struct ocaml_runtime *runtime = ocaml_of(survey->heap);
    const struct ocaml_domain *domain = &runtime->domains.items[ocaml_area_of(area).number];
    struct ocaml_tiling tiling = ocaml_tiling_of(runtime, area);
    uint64_t word = first_header(&tiling, domain);
    uint64_t previous = word;
    while (word < tiling.saved_words) {
        struct ocaml_tile tile;
        const char *problem = ocaml_read_tile(&tiling, word, &tile);
        if (problem) {
            word = domain->is_vacated ? ocaml_resynchronize(&tiling, word + 1)
                                      : ocaml_report_tile(survey, &tiling, word, previous, problem);
            previous = word;
            continue;
        }
        if (tile.is_promoted && !domain->is_vacated) {
            ocaml_push(survey, &survey->promoted, ocaml_block_at(area, word));
        } else if (!tile.is_promoted && tile.words > 1 && word + tile.words <= tiling.saved_words) {
            ocaml_survey_add(survey, area, word, tile.header);
        }
        previous = word;
        word += tile.words;
    }
}
