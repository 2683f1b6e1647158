#include "domains.h"
#include "names.h"
#include "recognize.h"
#include "roots.h"
#include "rules.h"
#include "spaces.h"

#include <heap/blocks.h>

static void release(void *state) {
    struct ocaml_runtime *runtime = state;
    ocaml_names_free(runtime->names);
    for (size_t i = 0; i < runtime->units.count; i++) {
        free(runtime->units.items[i].calls.items);
    }
    map_deinit(&runtime->originals);
    map_deinit(&runtime->suspended_run);
    map_deinit(&runtime->ephemerons);
    free(runtime->units.items);
    free(runtime->domains.items);
    free(runtime->in_hand.items);
    free(runtime->continuations.items);
    free(runtime->large_customs.items);
    free(runtime->suspended.items);
    free(runtime);
}

static void describe_block(struct heap *heap, const struct area *area, struct heap_block *out) {
    static const char *const standings[] = {
        [OCAML_SWEPT] = "swept",
        [OCAML_UNSWEPT] = "unswept",
        [OCAML_ORPHANED] = "orphaned",
        [OCAML_UNLISTED] = "on no list",
    };
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    struct ocaml_area detail = ocaml_area_of(area);
    char name[HEAP_NAME_SIZE];
    switch (detail.kind) {
    case OCAML_AREA_POOL:
        out->slot_bytes = (uint64_t)runtime->slot_words[detail.number] * WORD;
        out->state = standings[detail.standing];
        break;
    case OCAML_AREA_LARGE:
        out->state = standings[detail.standing];
        break;
    case OCAML_AREA_CHUNK:
        if (runtime->garbage_color != OCAML_NO_COLOR) {
            bool is_swept = heap_range_end(area->range).raw <= runtime->garbage_from.raw;
            out->state = standings[is_swept ? OCAML_SWEPT : OCAML_UNSWEPT];
        }
        break;
    case OCAML_AREA_MINOR:
        out->state =
            string_pool_format(&heap->names, "domain %u", runtime->domains.items[detail.number].id);
        break;
    case OCAML_AREA_STATIC:
        ocaml_unit_name(&runtime->units.items[detail.number], name, sizeof name);
        out->state = string_pool_intern(&heap->names, name);
        break;
    }
}

const struct backend backend_ocaml = {
    .header_offset = WORD,
    .recognize = ocaml_recognize,
    .release = release,
    .is_settled = ocaml_is_settled,
    .find_areas = ocaml_find_areas,
    .find_objects = ocaml_find_objects,
    .find_roots = ocaml_find_roots,
    .find_externals = ocaml_find_externals,
    .scan = ocaml_scan,
    .measure = ocaml_measure,
    .find_texts = ocaml_find_texts,
    .resolve = ocaml_resolve,
    .name_types = ocaml_name_types,
    .describe = ocaml_describe,
    .field = ocaml_describe_field,
    .describe_root = ocaml_describe_root,
    .name_frame = ocaml_name_native_frame,
    .check = ocaml_check,
    .prepare_sift = ocaml_prepare_sift,
    .sift = ocaml_sift,
    .describe_block = describe_block,
};
