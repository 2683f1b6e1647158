#include "check.h"

#include <support/pages.h>

static void release(void *state) {
    struct hrt_view *view = state;
    hrt_types_deinit(&view->types);
    hrt_regions_deinit(&view->regions);
    for (size_t i = 0; i < view->copies.count; i++) {
        free(view->copies.items[i]);
    }
    free(view->copies.items);
    free(view->mutators.items);
    free(view->runs.items);
    pages_free(view->young_lines);
    free(view->forwardings.items);
    free(view->ephemerons.items);
    free(view->mismarked_blocks.items);
    free(view->contradictions.items);
    free(view->pinned.items);
    map_deinit(&view->uncertain_areas);
    map_deinit(&view->site_names);
    map_deinit(&view->function_names);
    free(view);
}

const struct backend backend_hrt = {
    .recognize = hrt_view_recognize,
    .release = release,
    .is_settled = hrt_view_is_settled,
    .find_areas = hrt_view_find_areas,
    .find_objects = hrt_view_find_objects,
    .find_roots = hrt_view_find_roots,
    .find_externals = hrt_view_find_externals,
    .scan = hrt_view_scan,
    .measure = hrt_view_measure,
    .find_texts = hrt_view_find_texts,
    .resolve = hrt_view_resolve,
    .name_types = hrt_view_name_types,
    .name_sites = hrt_view_name_sites,
    .describe = hrt_view_describe,
    .field = hrt_view_field,
    .describe_root = hrt_view_describe_root,
    .frame_of_root = hrt_view_frame_of_root,
    .check = hrt_check_heap,
    .prepare_sift = hrt_view_prepare_sift,
    .sift = hrt_view_sift,
    .describe_block = hrt_view_describe_block,
};
