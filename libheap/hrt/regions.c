/* Reads the local stacks, trusting nothing in them. */
#include "regions.h"

#include "view.h"

enum {
    MAX_HISTORY = 1 << 16
};

#define MAX_ARENA_BYTES (UINT64_C(1) << 48)

/* Every record of decode/regions.h is made of 64-bit numbers, but for three fields. */
static void read_numbers(struct decode_machine machine, const uint8_t *bytes, size_t size,
                         void *out) {
    for (size_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
        uint64_t number = decode_u64(machine, bytes + offset);
        memcpy((char *)out + offset, &number, sizeof number);
    }
}

/* Copies a table into `*out`, which stays NULL if that is empty or was not saved. */
static bool read_table(struct heap *heap, const char *name, uint64_t address, uint64_t count,
                       size_t record_size, void **out, struct heap_error *error) {
    struct hrt_table table;
    if (!hrt_view_table(heap, name, heap_addr_of(address), count, record_size, &table, error)) {
        return false;
    }
    if (table.count == 0) {
        return true;
    }
    *out = calloc(table.count, record_size);
    if (!*out) {
        return heap_fail_memory(error);
    }
    read_numbers(hrt_view_of(heap)->machine, table.bytes, table.count * record_size, *out);
    return true;
}

static void note_damage(struct hrt_local_stack *stack, const char *damage) {
    stack->damage = stack->damage ? stack->damage : damage;
}

static void mend_arenas(struct hrt_local_stack *stack) {
    struct decode_locals *locals = &stack->locals;
    for (int i = 0; i < DECODE_MAX_ARENAS; i++) {
        struct decode_arena *arena = &locals->arenas[i];
        if (arena->base != 0 &&
            (arena->base % DECODE_GRANULE != 0 || arena->size > MAX_ARENA_BYTES ||
             arena->base + arena->size < arena->base || arena->resident > arena->size ||
             arena->top - arena->base >= arena->size || arena->top % DECODE_GRANULE != 0)) {
            note_damage(stack, "an arena's bounds are impossible");
            arena->base = 0;
        }
        if (arena->base == 0) {
            *arena = (struct decode_arena){0};
        }
    }
    int last = decode_arena_of(locals->arenas, locals->cursor);
    if (last < 0 || locals->cursor % DECODE_GRANULE != 0) {
        note_damage(stack, "its cursor is misaligned or in no arena");
        last = -1;
    }
    for (int i = last < 0 ? 0 : last; i < DECODE_MAX_ARENAS; i++) {
        locals->arenas[i].top = i == last ? locals->cursor : locals->arenas[i].base;
    }
}

static void mend_regions(struct hrt_local_stack *stack) {
    struct decode_locals *locals = &stack->locals;
    uint64_t top = decode_local_height(locals->arenas, locals->cursor);
    uint64_t floor = 1;
    uint64_t serial = 0;
    for (uint32_t i = 0; i < locals->depth; i++) {
        const struct decode_region *region = &stack->regions[i];
        uint64_t height = decode_local_height(locals->arenas, region->mark);
        if (height < floor || height > top) {
            note_damage(stack, "a region starts below an older one, or above the cursor");
            locals->depth = i;
        } else if (region->serial <= serial || region->serial > locals->last_serial) {
            note_damage(stack, "its regions' serial numbers are out of order");
            locals->depth = i;
        }
        floor = height;
        serial = region->serial;
    }
}

static bool read_tables(struct heap *heap, struct hrt_local_stack *stack,
                        struct heap_error *error) {
    struct decode_locals *locals = &stack->locals;
    if (locals->depth > locals->last_serial) {
        note_damage(stack, "more regions are open than were ever begun");
        locals->depth = 0;
    }
    if (locals->ended_mask >= MAX_HISTORY) {
        note_damage(stack, "its history has an impossible length");
        locals->ended_count = 0;
    }
    void *regions = NULL;
    void *ended = NULL;
    bool read = read_table(heap, "region stack", locals->regions, locals->depth,
                           sizeof *stack->regions, &regions, error) &&
                read_table(heap, "history of regions", locals->ended,
                           locals->ended_count == 0 ? 0 : locals->ended_mask + 1,
                           sizeof *stack->ended, &ended, error);
    stack->regions = regions;
    stack->ended = ended;
    locals->depth = regions ? locals->depth : 0;
    locals->ended_count = ended ? locals->ended_count : 0;
    return read;
}

static bool add_runs(struct hrt_regions *regions, size_t stack) {
    for (int i = 0; i < DECODE_MAX_ARENAS; i++) {
        const struct decode_arena *arena = &regions->stacks.items[stack].locals.arenas[i];
        if (arena->base == 0) {
            continue;
        }
        struct hrt_local_run run = {{heap_addr_of(arena->base), arena->top - arena->base}, stack};
        if (run.range.size != 0 && !vector_push(&regions->runs, run)) {
            return false;
        }
        if (arena->resident > run.range.size) {
            regions->spare_bytes += arena->resident - run.range.size;
        }
        if (regions->highest == 0 || arena->base < regions->lowest) {
            regions->lowest = arena->base;
        }
        if (arena->base + arena->size > regions->highest) {
            regions->highest = arena->base + arena->size;
        }
    }
    return true;
}

bool hrt_regions_load(struct heap *heap, struct hrt_regions *regions, heap_addr address,
                      pid_t thread, struct heap_error *error) {
    const struct hrt_view *view = hrt_view_of(heap);
    struct hrt_table record;
    if (!hrt_view_table(heap, "local stack", address, address.raw != 0,
                        sizeof(struct decode_locals), &record, error)) {
        return false;
    }
    if (record.count == 0 || decode_u64(view->machine, record.bytes) == 0) {
        return true;
    }
    if (!vector_push(&regions->stacks, (struct hrt_local_stack){.thread = thread})) {
        return heap_fail_memory(error);
    }
    struct hrt_local_stack *stack = &regions->stacks.items[regions->stacks.count - 1];
    stack->address = address;
    read_numbers(view->machine, record.bytes, sizeof stack->locals, &stack->locals);
    stack->locals.depth = HRT_U32(view, record.bytes, decode_locals, depth);
    stack->locals.ended_mask = HRT_U32(view, record.bytes, decode_locals, ended_mask);
    stack->locals.checking = HRT_U32(view, record.bytes, decode_locals, checking);
    mend_arenas(stack);
    if (!read_tables(heap, stack, error)) {
        return false;
    }
    mend_regions(stack);
    return add_runs(regions, regions->stacks.count - 1) || heap_fail_memory(error);
}

void hrt_regions_deinit(struct hrt_regions *regions) {
    for (size_t i = 0; i < regions->stacks.count; i++) {
        free(regions->stacks.items[i].regions);
        free(regions->stacks.items[i].ended);
    }
    free(regions->stacks.items);
    free(regions->runs.items);
}

const struct hrt_local_stack *hrt_regions_stack_at(const struct hrt_regions *regions,
                                                   heap_addr address) {
    if (address.raw < regions->lowest || address.raw >= regions->highest) {
        return NULL;
    }
    for (size_t i = 0; i < regions->stacks.count; i++) {
        if (decode_arena_of(regions->stacks.items[i].locals.arenas, address.raw) >= 0) {
            return &regions->stacks.items[i];
        }
    }
    return NULL;
}

const char *hrt_regions_site_of(struct heap *heap, const struct hrt_local_stack *stack,
                                uint32_t depth) {
    if (depth == 0) {
        return hrt_view_name(heap, heap_addr_of(0), "outside any region");
    }
    return hrt_view_name(heap, heap_addr_of(stack->regions[depth - 1].site), "an unknown site");
}

const char *hrt_regions_site_at(struct heap *heap, heap_addr address) {
    const struct hrt_local_stack *stack =
        hrt_regions_stack_at(&hrt_view_of(heap)->regions, address);
    uint32_t depth = stack ? decode_depth_of(&stack->locals, stack->regions, address.raw) : 0;
    return hrt_regions_site_of(heap, stack, depth);
}
