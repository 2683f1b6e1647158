#include "pages.h"

#include "check/pages.h"
#include "page/format.h"
#include "page/value.h"

#include <heap/check.h>
#include <heap/regions.h>
#include <support/text.h>

#include <inttypes.h>
#include <string.h>

enum {
    /* More regions in a row from one site than this are shown as one. */
    MAX_UNFOLDED = 8
};

static const struct column region_columns[] = {
    {"thread", "thread", FORMAT_TEXT},
    {"depth", "depth", FORMAT_TEXT},
    {"objects", "objects", FORMAT_COUNT},
    {"bytes", "held", FORMAT_BYTES},
    {"reachable_bytes", "reachable", FORMAT_BYTES},
    {"heap_bytes", "heap kept", FORMAT_BYTES},
    {"site", "begun at", FORMAT_TEXT},
    {0},
};

static const struct column local_columns[] = {
    {"address", "address", FORMAT_TEXT}, {"type", "type", FORMAT_TEXT},
    {"bytes", "bytes", FORMAT_BYTES},    {"use", "use", FORMAT_TEXT},
    {"preview", "value", FORMAT_TEXT},   {0},
};

static json_t *value_region(const struct heap_region *region) {
    return json_pack("{so so so so so so so so so}", "depth", value_count(region->depth), "site",
                     value_text(region->site), "serial", value_count(region->serial), "objects",
                     value_count(region->held.objects), "bytes", value_count(region->held.bytes),
                     "reachable_objects", value_count(region->reachable.objects), "reachable_bytes",
                     value_count(region->reachable.bytes), "heap_objects",
                     value_count(region->kept_alive.objects), "heap_bytes",
                     value_count(region->kept_alive.bytes));
}

static bool thread_row(const struct table *table, size_t index, struct row *row,
                       struct heap_error *error) {
    struct heap_regions all;
    if (!heap_regions(table->heap, &all, error)) {
        return false;
    }
    const struct heap_local_stack *stack = &all.stacks[index];
    json_t *regions = json_array();
    for (size_t i = stack->first_region; i < stack->first_region + stack->region_count; i++) {
        regions = value_append(regions, value_region(&all.regions[i]));
    }
    row->values = json_pack(
        "{si so sb so so so so}", "id", (int)stack->thread, "regions", regions, "checking",
        stack->is_checking, "regions_begun", value_count(stack->regions_begun), "allocated_bytes",
        value_count(stack->allocated_bytes), "high_water_bytes",
        value_count(stack->high_water_bytes), "resident_bytes", value_count(stack->resident_bytes));
    return row->values || heap_fail_memory(error);
}

static void add_region_row(struct page *page, const struct heap_regions *all, size_t first,
                           size_t count) {
    struct heap_region sum = heap_regions_sum(all, first, count);
    json_t *values = value_region(&sum);
    if (json_object_set_new(values, "thread", json_integer(sum.thread)) != 0 ||
        (count > 1 && json_object_set_new(values, "depth",
                                          json_sprintf("%" PRIu64 "-%" PRIu64, sum.depth,
                                                       sum.depth + count - 1)) != 0)) {
        page->out_of_memory = true;
    }
    enum tone tone = heap_region_is_mostly_dead(&sum) ? TONE_WARNING : TONE_PLAIN;
    page_add_row(page, (struct row){values, tone, {.kind = LINK_REGION, .index = first}});
}

static void add_region_rows(struct page *page, const struct heap_regions *all) {
    page_add_table(page,
                   (struct table){.columns = region_columns, .if_empty = "No region is open."});
    for (size_t first = 0; first < all->region_count;) {
        size_t count = heap_regions_alike(all, first);
        count = count > MAX_UNFOLDED ? count : 1;
        add_region_row(page, all, first, count);
        first += count;
    }
}

static bool add_findings(struct page *page, struct heap *heap, struct heap_error *error) {
    const struct heap_check *check = heap_check(heap, error);
    for (size_t i = 0; check && i < check->finding_count; i++) {
        const struct heap_finding *finding = &check->findings[i];
        if (!text_starts_with(finding->rule->name, "region-")) {
            continue;
        }
        bool is_error = finding->severity == HEAP_SEVERITY_ERROR;
        page_add_line(page, is_error ? TONE_BAD : TONE_WARNING, link_to_finding(finding), "%s: %s",
                      finding->rule->name, finding->message);
    }
    return check != NULL;
}

bool page_regions(struct page *page, struct heap *heap, struct heap_error *error) {
    struct heap_regions all;
    if (!heap_regions(heap, &all, error)) {
        return false;
    }
    page_set_title(page, "regions");
    page_add_facts(page, json_pack("{ss}", "state", heap_state_name(heap_info(heap).state)));
    page_add_table(page, (struct table){.key = "threads",
                                        .row_count = all.stack_count,
                                        .source = thread_row,
                                        .heap = heap});
    if (strcmp(heap_info(heap).runtime, "hrt") != 0) {
        page_add_line(page, TONE_PLAIN, NO_LINK, "This runtime has no regions.");
        return true;
    }
    if (heap_info(heap).state == HEAP_TORN) {
        page_add_line(
            page, TONE_WARNING, NO_LINK,
            "Parts of this heap are missing or damaged, so regions and locals may be too.");
    }
    add_region_rows(page, &all);
    if (!add_findings(page, heap, error)) {
        return false;
    }
    for (size_t i = 0; i < all.stack_count; i++) {
        const struct heap_local_stack *stack = &all.stacks[i];
        page_add_line(
            page, TONE_DIM, NO_LINK, "Thread %d: regions begun %s, allocated %s, high water %s%s.",
            (int)stack->thread, format_count(stack->regions_begun).text,
            format_bytes(stack->allocated_bytes).text, format_bytes(stack->high_water_bytes).text,
            stack->is_checking ? ", checking" : "");
    }
    return true;
}

static bool local_row(const struct table *table, size_t index, struct row *row,
                      struct heap_error *error) {
    heap_id local = heap_region_object(table->heap, (uintptr_t)table->context, index);
    bool reachable = heap_local_is_reachable(table->heap, local);
    row->values = value_object(table->heap, local, error);
    row->tone = reachable ? TONE_PLAIN : TONE_DIM;
    row->link = link_to_object(local);
    return row->values &&
           value_extend(row->values, json_pack("{ss}", "use", reachable ? "live" : "dead"), error);
}

bool page_region(struct page *page, struct heap *heap, size_t index, struct heap_error *error) {
    struct heap_regions all;
    if (!heap_regions(heap, &all, error)) {
        return false;
    }
    if (index >= all.region_count) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "that region is no longer open");
    }
    const struct heap_region *region = &all.regions[index];
    page_set_title(page, "region %s", region->site);
    page_add_facts(page, value_region(region));
    page_add_line(page, TONE_STRONG, NO_LINK, "Region %" PRIu64 " of thread %d: %s", region->serial,
                  (int)region->thread, region->site);
    page_add_line(page, TONE_PLAIN, NO_LINK,
                  "It holds %s, of which %s is reachable, and keeps %s of the heap alive.",
                  format_bytes(region->held.bytes).text, format_bytes(region->reachable.bytes).text,
                  format_bytes(region->kept_alive.bytes).text);
    page_add_table(page, (struct table){
                             .key = "locals",
                             .columns = local_columns,
                             .if_empty = "It has no locals.",
                             .row_count = region->held.objects,
                             .source = local_row,
                             .heap = heap,
                             .context = (void *)(uintptr_t)index,
                         });
    return true;
}
