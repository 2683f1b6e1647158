/* Lists the areas, then has two threads look through them for blocks. */
#include "spaces.h"

#include "domains.h"
#include "variables.h"

#include <support/parallel.h>

static const struct {
    const char *name;
    enum ocaml_space space;
    void (*survey)(struct ocaml_survey *survey, const struct area *area);
} kinds[] = {
    [OCAML_AREA_CHUNK] = {"chunk", OCAML_MAJOR, ocaml_survey_chunk},
    [OCAML_AREA_POOL] = {"pool", OCAML_MAJOR, ocaml_survey_pool},
    [OCAML_AREA_LARGE] = {"large", OCAML_MAJOR, ocaml_survey_large},
    [OCAML_AREA_MINOR] = {"minor heap", OCAML_MINOR, ocaml_survey_minor},
    [OCAML_AREA_STATIC] = {"static data", OCAML_STATIC, ocaml_survey_static},
};

void ocaml_add_area(struct heap *heap, struct heap_range range, struct ocaml_area detail) {
    struct area area = {
        .range = range,
        .kind = kinds[detail.kind].name,
        .space = kinds[detail.kind].space,
        .detail = detail.kind | detail.standing << 4 | detail.number << 8,
    };
    if (range.size > 0) {
        ocaml_push(ocaml_of(heap), &heap->index.areas, area);
    }
}

static void add_minor_and_static_areas(struct heap *heap) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    for (uint32_t i = 0; i < runtime->domains.count; i++) {
        ocaml_add_area(heap, runtime->domains.items[i].minor_heap,
                       (struct ocaml_area){.kind = OCAML_AREA_MINOR, .number = i});
    }
    for (uint32_t i = 0; i < runtime->units.count; i++) {
        /* A word of padding follows, which a last block of no fields points at. */
        struct heap_range data = runtime->units.items[i].data;
        data.size += WORD;
        ocaml_add_area(heap, data, (struct ocaml_area){.kind = OCAML_AREA_STATIC, .number = i});
    }
}

static uint64_t count_minor_collections(const struct ocaml_runtime *runtime) {
    if (ocaml_is_5(runtime)) {
        heap_addr counter = ocaml_symbol(runtime, "caml_minor_collections_count");
        return ocaml_probe(runtime, counter, 0).raw;
    }
    heap_addr state = runtime->domains.items[0].state;
    return ocaml_probe(runtime, state, runtime->layout.at[STATE_MINOR_COLLECTIONS]).raw;
}

static const char *name_phase(const struct ocaml_runtime *runtime) {
    static const char *const phases_4[] = {"marking", "cleaning ephemerons", "sweeping", "idle"};
    static const char *const phases_5[] = {"sweeping and marking", "marking finalisable values",
                                           "cleaning ephemerons", NULL};
    if (!runtime->is_collecting) {
        return NULL;
    }
    if (runtime->is_compacting) {
        return "compaction";
    }
    for (size_t i = 0; i < runtime->domains.count; i++) {
        if (runtime->domains.items[i].is_collecting) {
            return "minor collection";
        }
    }
    uint32_t phase = (uint32_t)ocaml_probe(runtime, ocaml_symbol(runtime, "caml_gc_phase"), 0).raw;
    if (phase >= COUNT_OF(phases_4) || runtime->is_untested) {
        return NULL;
    }
    return ocaml_is_5(runtime) ? phases_5[phase] : phases_4[phase];
}

static bool describe_runtime(struct heap *heap, struct heap_error *error) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    heap->info.runtime = "ocaml";
    heap->info.version = string_pool_format(&heap->names, "%s%s", runtime->version,
                                            runtime->is_untested ? " (untested)" : "");
    heap->info.phase = name_phase(runtime);
    heap->info.collections = count_minor_collections(runtime);
    heap->info.state = runtime->is_collecting ? HEAP_COLLECTING
                       : runtime->is_mutating ? HEAP_MUTATING
                                              : HEAP_QUIESCENT;
    heap->info.is_partial |= runtime->is_compacting;
    heap->spaces[OCAML_MAJOR].name = "major";
    heap->spaces[OCAML_MINOR].name = "minor";
    heap->spaces[OCAML_STATIC].name = "static";
    heap->space_count = OCAML_SPACE_COUNT;
    heap->immortal_spaces = 1 << OCAML_STATIC;
    heap->index.word_shift = 3;
    if (!heap->info.version) {
        return heap_fail_memory(error);
    }
    if (runtime->is_compacting &&
        !heap_add_note(heap, error,
                       "The heap was being compacted, so counts and paths may be far out; take "
                       "another dump.")) {
        return false;
    }
    return !runtime->is_untested ||
           heap_add_note(heap, error,
                         "OCaml %s is untested: offsets come from its DWARF, and the heap agrees "
                         "with them.",
                         runtime->version);
}

static bool fail_without_domain(const struct ocaml_runtime *runtime, struct heap_error *error) {
    if (runtime->out_of_memory) {
        return heap_fail_memory(error);
    }
    if (runtime->flaw_count > 0 || dump_info(runtime->dump)->truncated_bytes > 0) {
        return heap_fail(error, HEAP_ERROR_MISSING,
                         "the state of the OCaml %s runtime is damaged or not in this dump%s",
                         runtime->version,
                         dump_info(runtime->dump)->truncated_bytes > 0
                             ? ", which is cut short (see ulimit -c and coredump.conf)"
                             : "");
    }
    return heap_fail(error, HEAP_ERROR_MISSING, "this program has not started its OCaml %s runtime",
                     runtime->version);
}

bool ocaml_find_areas(struct heap *heap, struct heap_error *error) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    if (ocaml_has_set_flag(runtime, "caml_shutdown")) {
        return heap_fail(error, HEAP_ERROR_MISSING,
                         "this program has freed its OCaml heap, by caml_shutdown or at its exit "
                         "under OCAMLRUNPARAM=c");
    }
    ocaml_find_domains(runtime);
    if (runtime->domains.count == 0) {
        return fail_without_domain(runtime, error);
    }
    ocaml_examine_threads(runtime);
    if (ocaml_is_5(runtime)) {
        ocaml_find_pools(heap);
    } else {
        ocaml_find_chunks(heap);
    }
    add_minor_and_static_areas(heap);
    return runtime->out_of_memory ? heap_fail_memory(error) : describe_runtime(heap, error);
}

void ocaml_survey_damage(struct ocaml_survey *survey, const struct area *area, uint64_t word,
                         uint64_t resume, heap_addr previous, const char *reason) {
    struct damage damage = {
        .address = heap_addr_plus(area->range.start, word * WORD),
        .raw = ocaml_word(area->saved.bytes + word * WORD),
        .object = ocaml_block_at(area, word),
        .previous = previous,
        .skipped_bytes = (resume - word) * WORD,
        .reason = reason,
    };
    ocaml_push(survey, &survey->damage, damage);
}

static void run_survey(void *argument) {
    struct ocaml_survey *survey = argument;
    for (const struct area *area = survey->first; area < survey->end; area++) {
        if (area->saved.size > 0) {
            kinds[ocaml_area_of(area).kind].survey(survey, area);
        }
    }
}

/* Returns the original that waits after this one to have its fields promoted, if any does. */
static heap_addr record_promotion(struct ocaml_runtime *runtime, heap_addr original) {
    uint64_t header;
    heap_addr copy = ocaml_probe(runtime, original, 0);
    if (!ocaml_domain_holding(runtime, original) || map_find(&runtime->originals, copy.raw) ||
        !dump_read_word(runtime->dump, heap_addr_minus(original, WORD), &header) || header != 0 ||
        !dump_read_word(runtime->dump, heap_addr_minus(copy, WORD), &header) ||
        !decode_ocaml_is_scanned(decode_ocaml_tag(header)) || runtime->out_of_memory) {
        return heap_addr_of(0);
    }
    ocaml_put(runtime, &runtime->originals, copy.raw, original.raw);
    return ocaml_probe(runtime, copy, WORD);
}

/* A vacated heap cannot tell today's promotions from old ones, but the collectors' queues can. */
static void record_queued_promotions(struct ocaml_runtime *runtime) {
    for (size_t i = 0; i < runtime->in_hand.count; i++) {
        heap_addr original = runtime->in_hand.items[i];
        const struct ocaml_domain *domain = ocaml_domain_holding(runtime, original);
        while (domain && (domain->is_vacated || original.raw > domain->young.raw)) {
            original = record_promotion(runtime, original);
            domain = ocaml_domain_holding(runtime, original);
        }
    }
}

static void merge_survey(struct heap *heap, struct ocaml_survey *survey) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    runtime->out_of_memory |= survey->out_of_memory;
    for (size_t i = 0; i < OCAML_SPACE_COUNT; i++) {
        heap_amount_add(&heap->spaces[i].all, survey->amounts[i]);
    }
    for (size_t i = 0; i < survey->damage.count; i++) {
        ocaml_push(runtime, &heap->damage, survey->damage.items[i]);
    }
    for (size_t i = 0; i < survey->continuations.count && ocaml_is_5(runtime); i++) {
        ocaml_push(runtime, &runtime->continuations, survey->continuations.items[i]);
    }
    for (size_t i = 0; i < survey->large_customs.count; i++) {
        ocaml_push(runtime, &runtime->large_customs, survey->large_customs.items[i]);
    }
    for (size_t i = 0; i < survey->promoted.count; i++) {
        record_promotion(runtime, survey->promoted.items[i]);
    }
    free(survey->damage.items);
    free(survey->continuations.items);
    free(survey->large_customs.items);
    free(survey->promoted.items);
}

bool ocaml_find_objects(struct heap *heap, struct heap_error *error) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    const struct area *first = heap->index.areas.items;
    const struct area *end = first + heap->index.areas.count;
    const struct area *split = index_split(&heap->index);
    /* Apart, so that the two threads' counters share no cache line. */
    _Alignas(128) struct ocaml_survey low = {.heap = heap, .first = first, .end = end};
    _Alignas(128) struct ocaml_survey high = {.heap = heap, .first = split, .end = end};
    if (split) {
        low.end = split;
        parallel_pair(run_survey, &low, &high);
    } else {
        run_survey(&low);
    }
    if (runtime->is_collecting) {
        record_queued_promotions(runtime);
    }
    merge_survey(heap, &low);
    merge_survey(heap, &high);
    return !runtime->out_of_memory || heap_fail_memory(error);
}
