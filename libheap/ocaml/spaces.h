/* The memory that blocks lie in, and the blocks in it. */
#ifndef OCAML_SPACES_H
#define OCAML_SPACES_H

#include "runtime.h"

enum {
    OCAML_POOL_WORDS = 4096,
    OCAML_MIN_BIGARRAY_WORDS = 5,
};

enum ocaml_color {
    OCAML_WHITE,
    OCAML_GRAY,
    OCAML_BLUE,       /* free, in OCaml 4 */
    OCAML_UNMARKABLE, /* black in OCaml 4; in either, the color of static data */
    OCAML_NO_COLOR,
};

enum ocaml_area_kind {
    OCAML_AREA_CHUNK,
    OCAML_AREA_POOL,
    OCAML_AREA_LARGE,
    OCAML_AREA_MINOR,
    OCAML_AREA_STATIC,
};

enum ocaml_standing {
    OCAML_SWEPT,
    OCAML_UNSWEPT,
    OCAML_ORPHANED,
    OCAML_UNLISTED, /* found by its looks */
};

/* What area->detail holds. */
struct ocaml_area {
    enum ocaml_area_kind kind;
    enum ocaml_standing standing;
    /* A pool's size class; whether a large block's header is sound; or which domain or unit. */
    uint32_t number;
};

static inline struct ocaml_area ocaml_area_of(const struct area *area) {
    return (struct ocaml_area){area->detail & 0xf, area->detail >> 4 & 0xf, area->detail >> 8};
}

void ocaml_add_area(struct heap *heap, struct heap_range range, struct ocaml_area detail);

bool ocaml_find_areas(struct heap *heap, struct heap_error *error);
bool ocaml_find_objects(struct heap *heap, struct heap_error *error);

/* The major heaps of OCaml 4 and of OCaml 5. */
void ocaml_find_chunks(struct heap *heap);
void ocaml_find_pools(struct heap *heap);

/* One thread's share of finding objects. */
struct ocaml_survey {
    struct heap *heap;
    const struct area *first;
    const struct area *end;
    struct heap_amount amounts[OCAML_SPACE_COUNT];
    VECTOR(struct damage) damage;
    ocaml_addresses continuations;
    ocaml_addresses large_customs;
    ocaml_addresses promoted; /* young blocks that have been copied to the major heap */
    bool out_of_memory;
};

void ocaml_survey_chunk(struct ocaml_survey *survey, const struct area *area);
void ocaml_survey_pool(struct ocaml_survey *survey, const struct area *area);
void ocaml_survey_large(struct ocaml_survey *survey, const struct area *area);
void ocaml_survey_minor(struct ocaml_survey *survey, const struct area *area);
void ocaml_survey_static(struct ocaml_survey *survey, const struct area *area);

/* `word` is the position in the area of the block's header. */
static inline heap_addr ocaml_block_at(const struct area *area, uint64_t word) {
    return heap_addr_plus(area->range.start, (word + 1) * WORD);
}

/* Whether the collector has found a major block dead, and has yet to sweep it. */
static inline bool ocaml_is_condemned(const struct ocaml_runtime *runtime, heap_addr address,
                                      uint64_t header) {
    return decode_ocaml_color(header) == runtime->garbage_color &&
           address.raw > runtime->garbage_from.raw && !heap_range_contains(runtime->young, address);
}

static inline __attribute__((always_inline)) void ocaml_survey_add(struct ocaml_survey *survey,
                                                                   const struct area *area,
                                                                   uint64_t word, uint64_t header) {
    heap_addr address = ocaml_block_at(area, word);
    index_add_object(&survey->heap->index, area, address);
    if (ocaml_is_condemned(ocaml_of(survey->heap), address, header)) {
        index_condemn_object(&survey->heap->index, area, address);
    }
    survey->amounts[area->space].objects++;
    survey->amounts[area->space].bytes += (decode_ocaml_wosize(header) + 1) * WORD;
    if (__builtin_expect(decode_ocaml_tag(header) == DECODE_OCAML_CONTINUATION, 0)) {
        ocaml_push(survey, &survey->continuations, address);
    } else if (__builtin_expect(decode_ocaml_tag(header) == DECODE_OCAML_CUSTOM, 0) &&
               decode_ocaml_wosize(header) >= OCAML_MIN_BIGARRAY_WORDS) {
        ocaml_push(survey, &survey->large_customs, address);
    }
}

/* The header at `word` is bad, and the walk goes on at `resume`. `previous` may be 0. */
void ocaml_survey_damage(struct ocaml_survey *survey, const struct area *area, uint64_t word,
                         uint64_t resume, heap_addr previous, const char *reason);

#endif
