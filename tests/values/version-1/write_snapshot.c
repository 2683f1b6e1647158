/*
 * Writes sample.core, with something in each table of the descriptor. The samples beside this file
 * came from it, linked statically, stripped and run with an empty environment, and then through xz.
 * They stand for released versions: when a format changes, add new ones and keep these.
 */
#include "values/sample.h"

#include <stdlib.h>

enum {
    LARGE_LENGTH = 2100
};

static struct vector *all;
static spot_ref tagged;

static void put(size_t index, const void *object) {
    HRT_SET(sample.mutator, all, items[index], item_ref(object, 0));
}

static void *cons(enum hrt_mode mode, intptr_t number, void *tail) {
    return HRT_MAKE_IN(sample.mutator, mode, sample.cell, struct cell,
                       .head = item_immediate(number, 1), .tail = tail);
}

static bool fill_heap(struct heap_error *error) {
    struct hrt_mutator *mutator = sample.mutator;
    struct hrt_root_spec root = {.name = "tagged", .slots = &tagged, .count = 1};
    const struct hrt_type *weak = hrt_weak_type_register("weak", error);
    if (!weak || !hrt_scheme_register(spot_ref_scheme, &root.scheme, error) ||
        !hrt_root_register(&root) || !hrt_root_add("all", &all)) {
        return false;
    }
    all = hrt_alloc_array(mutator, sample.vector, 6);
    tagged = spot_ref_ref(
        HRT_MAKE(mutator, sample.spot, struct spot, .pick = choice_immediate(-9, 14)), 37);
    put(0, HRT_MAKE(mutator, sample.mixed, struct mixed, .value = item_immediate(-300, 1),
                    .weight = 0.5, .serial = INT64_C(1) << 40));
    put(1, hrt_text_new(mutator, sample.text, "version one", 11));
    put(2, hrt_alloc_array(mutator, sample.reals, LARGE_LENGTH));
    put(3, sample_buffer("bytes"));
    put(4, HRT_MAKE(mutator, weak, struct hrt_weak, .target = all));
    bool pinned = hrt_pin(cons(HRT_HEAP, 1, NULL));
    hrt_collect(mutator, HRT_MAJOR);
    put(5, cons(HRT_HEAP, 2, NULL)); /* young, so the store is remembered */
    cons(HRT_HEAP, 3, NULL);         /* garbage */
    hrt_push(mutator, cons(HRT_HEAP, 4, NULL));
    return pinned;
}

int main(void) {
    struct heap_error error = {.message = "out of memory"};
    sample_start(&(struct hrt_options){
        .max_heap = 8 << 20, .shadow_stack = 64 << 10, .no_huge_pages = true});
    bool written = fill_heap(&error);
    hrt_region_begin_at(sample.mutator, hrt_site_at("outer", "sample.c", 1));
    void *local = cons(HRT_LOCAL, 5, cons(HRT_HEAP, 6, NULL));
    hrt_region ended = hrt_region_begin_at(sample.mutator, hrt_site_at("ended", "sample.c", 2));
    cons(HRT_LOCAL, 7, NULL);
    hrt_region_end_at(sample.mutator, ended, ended.site);
    hrt_region_begin_at(sample.mutator, hrt_site_at("inner", "sample.c", 3));
    hrt_push(sample.mutator, cons(HRT_LOCAL, 8, cons(HRT_LOCAL, 9, local)));
    if (!written || !hrt_snapshot("sample.core", &error)) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
