#include "pages.h"

#include "cli/invocation.h"

#include <heap/regions.h>

#include <inttypes.h>

static bool build_locals(struct page *page, struct heap *heap, const struct invocation *invocation,
                         struct heap_error *error) {
    uint64_t depth = 0;
    uint64_t thread = 0;
    struct heap_regions all;
    if (!invocation_count(invocation, "depth", &depth, error) ||
        !invocation_count(invocation, "thread", &thread, error) ||
        !heap_regions(heap, &all, error)) {
        return false;
    }
    size_t found = all.region_count;
    for (size_t i = 0; i < all.region_count; i++) {
        const struct heap_region *region = &all.regions[i];
        if (region->depth != depth || (thread != 0 && (uint64_t)region->thread != thread)) {
            continue;
        }
        if (found != all.region_count) {
            return heap_fail(error, HEAP_ERROR_ARGUMENT,
                             "several threads have a region at that depth; choose with --thread");
        }
        found = i;
    }
    if (found == all.region_count) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "no region is open at depth %" PRIu64 "%s",
                         depth, thread != 0 ? " on that thread" : "");
    }
    return page_region(page, heap, found, error);
}

static bool build_regions(struct page *page, struct heap *heap, const struct invocation *invocation,
                          struct heap_error *error) {
    if (invocation_value(invocation, "depth")) {
        return build_locals(page, heap, invocation, error);
    }
    if (invocation_value(invocation, "thread")) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "--thread needs --depth");
    }
    return page_regions(page, heap, error);
}

static const struct command command_regions = {
    .name = "regions",
    .operands = "TARGET",
    .summary = "Each thread's open regions and what they hold",
    .details = "For each region: where it began, the bytes that it holds, those of them that are "
               "still reachable, and the heap that only locals keep alive.",
    .options =
        (const struct command_option[]){
            {"depth", 0, "N", "list the locals of the region at this depth"},
            {"thread", 0, "ID", "the thread whose region --depth means"},
            {0},
        },
    .targets = TARGET_ONE,
    .build = build_regions,
};

const struct command *const region_commands[] = {&command_regions, NULL};
