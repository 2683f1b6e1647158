/*
 * What each region holds, uses and keeps alive. To the collector every local is a root, so this
 * needs a trace of its own: first from all the other roots, never passing from a local to the heap,
 * and then from each region's locals in turn, to whatever in the heap is still unmarked.
 */
#include "regions.h"

#include "core/edges.h"
#include "view.h"

#include <dump/threads.h>
#include <heap/regions.h>
#include <support/bits.h>
#include <support/map.h>

enum {
    LARGE_REGION_BYTES = 256 * 1024,
    LARGE_REGION_OBJECTS = 100,
    DEAD_BYTES_PER_LIVE = 4,
    PROGRESS_ROUNDS = 1 << 12,
};

/* Locals with consecutive ids. A region has one for each arena that it reaches into. */
struct stretch {
    heap_id first;
    heap_id end;
};

struct usage {
    VECTOR(struct heap_local_stack) stacks;
    VECTOR(struct heap_region) regions;
    VECTOR(size_t) first_stretches; /* of each region */
    VECTOR(struct stretch) stretches;
    uint64_t *is_local; /* a bit for each object */
    uint64_t *is_marked;
};

/* Carries its address, since finding that from the id would double the time of a trace. */
struct pending {
    struct object_ref ref;
    heap_id id;
};

struct tracer {
    struct heap *heap;
    struct usage *usage;
    VECTOR(struct pending) pending;
    const struct extent *extent;
    struct edge_walk walk;
    uint64_t rounds;
    uint64_t scanned;
};

static void release_usage(void *data) {
    struct usage *usage = data;
    free(usage->stacks.items);
    free(usage->regions.items);
    free(usage->first_stretches.items);
    free(usage->stretches.items);
    pages_free(usage->is_local);
    pages_free(usage->is_marked);
    free(usage);
}

static void add_held(const struct heap *heap, struct stretch stretch, struct heap_amount *held) {
    struct index_cursor cursor = index_cursor(&heap->index, stretch.first, stretch.end, false);
    struct object_ref objects[SCAN_OBJECTS];
    heap_id ids[SCAN_OBJECTS];
    for (size_t count; (count = index_cursor_next(&cursor, objects, ids)) > 0;) {
        heap_add_measured(heap, objects, count, held);
    }
}

static bool add_stretches(const struct heap *heap, struct usage *usage,
                          const struct decode_arena *arenas, uint64_t start, uint64_t end,
                          struct heap_amount *held) {
    int first = decode_arena_of(arenas, start);
    int last = decode_arena_of(arenas, end);
    for (int i = first; i >= 0 && i <= last; i++) {
        struct stretch stretch = {
            index_count_below(&heap->index, heap_addr_of(i == first ? start : arenas[i].base)),
            index_count_below(&heap->index, heap_addr_of(i == last ? end : arenas[i].top)),
        };
        if (stretch.first < stretch.end) {
            add_held(heap, stretch, held);
            if (!vector_push(&usage->stretches, stretch)) {
                return false;
            }
        }
    }
    return true;
}

static bool add_region(struct heap *heap, struct usage *usage, const struct hrt_local_stack *stack,
                       uint32_t depth) {
    const struct decode_locals *locals = &stack->locals;
    struct heap_region region = {
        .thread = stack->thread,
        .depth = depth,
        .serial = depth == 0 ? 0 : stack->regions[depth - 1].serial,
        .site = hrt_regions_site_of(heap, stack, depth),
        .frame = heap_addr_of(depth == 0 ? 0 : stack->regions[depth - 1].frame),
    };
    uint64_t start = depth == 0 ? locals->arenas[0].base : stack->regions[depth - 1].mark;
    uint64_t end = depth == locals->depth ? locals->cursor : stack->regions[depth].mark;
    size_t first_stretch = usage->stretches.count;
    if (!region.site || !add_stretches(heap, usage, locals->arenas, start, end, &region.held)) {
        return false;
    }
    return (depth == 0 && region.held.objects == 0) ||
           (vector_push(&usage->first_stretches, first_stretch) &&
            vector_push(&usage->regions, region));
}

/* The runtime adds to its statistics only when a region ends. */
static void count_open_regions(const struct usage *usage, struct heap_local_stack *stack) {
    uint64_t in_use = 0;
    for (size_t i = 0; i < stack->region_count; i++) {
        in_use += usage->regions.items[stack->first_region + i].held.bytes;
    }
    stack->allocated_bytes += in_use;
    stack->high_water_bytes = in_use > stack->high_water_bytes ? in_use : stack->high_water_bytes;
}

static bool add_stack(struct heap *heap, struct usage *usage, const struct hrt_local_stack *stack) {
    struct heap_local_stack summary = {
        .thread = stack->thread,
        .first_region = usage->regions.count,
        .is_checking = stack->locals.checking != 0,
        .regions_begun = stack->locals.last_serial,
        .allocated_bytes = stack->locals.ended_bytes,
        .high_water_bytes = stack->locals.high_water,
    };
    for (uint64_t depth = 0; depth <= stack->locals.depth; depth++) {
        if (!add_region(heap, usage, stack, (uint32_t)depth)) {
            return false;
        }
    }
    for (int i = 0; i < DECODE_MAX_ARENAS; i++) {
        summary.resident_bytes += stack->locals.arenas[i].resident;
    }
    summary.region_count = usage->regions.count - summary.first_region;
    count_open_regions(usage, &summary);
    return vector_push(&usage->stacks, summary);
}

static bool list_regions(struct heap *heap, struct usage *usage) {
    const struct hrt_regions *regions = &hrt_view_of(heap)->regions;
    for (size_t i = 0; i < regions->stacks.count; i++) {
        if (!add_stack(heap, usage, &regions->stacks.items[i])) {
            return false;
        }
    }
    usage->is_local = bits_allocate(heap->index.object_count);
    usage->is_marked = bits_allocate(heap->index.object_count);
    if (!usage->is_local || !usage->is_marked) {
        return false;
    }
    for (size_t i = 0; i < usage->stretches.count; i++) {
        struct stretch stretch = usage->stretches.items[i];
        for (heap_id local = stretch.first; local < stretch.end; local++) {
            bits_set(usage->is_local, local);
        }
    }
    return vector_push(&usage->first_stretches, usage->stretches.count);
}

/* `address` is the reference that led to `object`: mostly its start, but not always. */
static bool mark(struct tracer *tracer, heap_id object, heap_addr address) {
    if (object == HEAP_NO_OBJECT || bits_test(tracer->usage->is_marked, object)) {
        return true;
    }
    bits_set(tracer->usage->is_marked, object);
    const struct index *index = &tracer->heap->index;
    struct pending pending = {.id = object};
    pending.ref = index_find(index, address, &tracer->extent) == INDEX_NOWHERE
                      ? index_ref(index, object)
                      : index_ref_in(tracer->extent, address);
    __builtin_prefetch(pending.ref.bytes);
    return vector_push(&tracer->pending, pending);
}

/* Follows the edges of the walk's batch: those of the first trace, or else those to the heap. */
static bool follow_edges(struct tracer *tracer, bool is_first_trace) {
    const uint64_t *is_local = tracer->usage->is_local;
    while (edge_walk_next(&tracer->walk)) {
        for (size_t i = 0; i < tracer->walk.edge_count; i++) {
            struct edge edge = tracer->walk.edges[i];
            bool follows = bits_test(is_local, edge.to)
                               ? is_first_trace
                               : !is_first_trace || !bits_test(is_local, edge.from);
            if (follows && !mark(tracer, edge.to, tracer->walk.batch.targets[i])) {
                return false;
            }
        }
    }
    return true;
}

/* Marks all that is pending and what it leads to. `found` is NULL in the first trace. */
static bool drain(struct tracer *tracer, struct heap_amount *found, struct heap_error *error) {
    struct heap *heap = tracer->heap;
    while (tracer->pending.count > 0) {
        if (++tracer->rounds % PROGRESS_ROUNDS == 0 &&
            !heap_report_progress(heap, "tracing regions", tracer->scanned,
                                  heap->index.object_count, error)) {
            return false;
        }
        size_t count = tracer->pending.count < SCAN_OBJECTS ? tracer->pending.count : SCAN_OBJECTS;
        tracer->pending.count -= count;
        tracer->scanned += count;
        for (size_t i = 0; i < count; i++) {
            struct pending pending = tracer->pending.items[tracer->pending.count + i];
            tracer->walk.batch.objects[i] = pending.ref;
            tracer->walk.ids[i] = pending.id;
        }
        edge_walk_start(&tracer->walk, count);
        if (found) {
            heap_add_measured(heap, tracer->walk.batch.objects, count, found);
        }
        if (!follow_edges(tracer, !found)) {
            return heap_fail_memory(error);
        }
    }
    return true;
}

static bool mark_if_local(struct tracer *tracer, uint64_t word) {
    heap_addr address = heap_addr_of(word);
    return !hrt_regions_stack_at(&hrt_view_of(tracer->heap)->regions, address) ||
           mark(tracer, heap_object_at(tracer->heap, address), address);
}

/* A local needs no root, so C code may hold one anywhere. */
static bool mark_native_frames(struct tracer *tracer, const struct dump_thread *thread) {
    const struct dump *dump = tracer->heap->dump;
    for (unsigned i = 0; i < DUMP_REGISTER_LIMIT; i++) {
        if (dump_register_known(&thread->registers, i) &&
            !mark_if_local(tracer, thread->registers.values[i])) {
            return false;
        }
    }
    struct heap_range stack = dump_thread_stack(dump, thread);
    uint64_t word_size = dump_info(dump)->machine.word_size;
    for (uint64_t offset = -stack.start.raw % word_size; offset < stack.size; offset += word_size) {
        uint64_t word;
        if (dump_read_word(dump, heap_addr_plus(stack.start, offset), &word) &&
            !mark_if_local(tracer, word)) {
            return false;
        }
    }
    return true;
}

static bool mark_roots(struct tracer *tracer) {
    const struct heap *heap = tracer->heap;
    for (size_t i = 0; i < heap->roots.count; i++) {
        const struct root *root = &heap->roots.items[i];
        if (root->kind != HEAP_ROOT_REGION && root->target.raw != 0 &&
            !mark(tracer, heap_referent(heap, root->target), root->target)) {
            return false;
        }
    }
    size_t count;
    const struct dump_thread *threads = dump_threads(heap->dump, &count);
    for (size_t i = 0; i < count; i++) {
        if (!mark_native_frames(tracer, &threads[i])) {
            return false;
        }
    }
    return true;
}

/* Adds the walk's batch of locals to the region's figures. `dead` counts them by type. */
static bool count_locals(struct tracer *tracer, size_t count, struct heap_region *region,
                         struct map *dead) {
    struct heap *heap = tracer->heap;
    uint64_t bytes[SCAN_OBJECTS];
    const char *types[SCAN_OBJECTS];
    heap->backend->measure(heap, tracer->walk.batch.objects, count, bytes);
    if (!heap->backend->name_types(heap, tracer->walk.batch.objects, count, types)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (bits_test(tracer->usage->is_marked, tracer->walk.ids[i])) {
            region->reachable.objects++;
            region->reachable.bytes += bytes[i];
            continue;
        }
        uint64_t *of_type = map_insert(dead, (uintptr_t)types[i]);
        if (!of_type) {
            return false;
        }
        if (++*of_type > region->commonest_count) {
            region->commonest_count = *of_type;
            region->commonest_type = types[i];
        }
    }
    return true;
}

static bool measure_region(struct tracer *tracer, size_t index, struct heap_error *error) {
    const struct usage *usage = tracer->usage;
    struct heap_region *region = &usage->regions.items[index];
    CLEANUP(map_deinit) struct map dead = {0};
    for (size_t i = usage->first_stretches.items[index];
         i < usage->first_stretches.items[index + 1]; i++) {
        struct stretch stretch = usage->stretches.items[i];
        struct index_cursor cursor =
            index_cursor(&tracer->heap->index, stretch.first, stretch.end, false);
        size_t count;
        while ((count = index_cursor_next(&cursor, tracer->walk.batch.objects, tracer->walk.ids))) {
            edge_walk_start(&tracer->walk, count);
            if (!count_locals(tracer, count, region, &dead) || !follow_edges(tracer, false)) {
                return heap_fail_memory(error);
            }
        }
    }
    return drain(tracer, &region->kept_alive, error);
}

static bool measure_regions(struct heap *heap, struct usage *usage, struct heap_error *error) {
    if (usage->stretches.count == 0) {
        return true;
    }
    /* Only the heap's own trace can tell which ephemerons hold their data. */
    if (heap->ephemerons.count > 0 && !heap_trace(heap, error)) {
        return false;
    }
    struct tracer tracer = {.heap = heap, .usage = usage, .extent = heap->index.extents.items};
    edge_walk_init(&tracer.walk, heap);
    bool done = (mark_roots(&tracer) || heap_fail_memory(error)) && drain(&tracer, NULL, error);
    for (size_t i = 0; done && i < usage->regions.count; i++) {
        done = measure_region(&tracer, i, error);
    }
    free(tracer.pending.items);
    return done;
}

static bool read_regions(struct heap *heap, bool is_traced, struct heap_regions *out,
                         struct heap_error *error) {
    struct attachment *attachment =
        &heap->attachments[is_traced ? ATTACHMENT_REGIONS : ATTACHMENT_UNTRACED_REGIONS];
    if (!attachment->data) {
        struct usage *usage = calloc(1, sizeof *usage);
        if (!usage) {
            return heap_fail_memory(error);
        }
        if (heap->backend == &backend_hrt &&
            !((list_regions(heap, usage) || heap_fail_memory(error)) &&
              (!is_traced || measure_regions(heap, usage, error)))) {
            release_usage(usage);
            return false;
        }
        *attachment = (struct attachment){usage, release_usage};
    }
    const struct usage *usage = attachment->data;
    *out = (struct heap_regions){usage->stacks.items, usage->stacks.count, usage->regions.items,
                                 usage->regions.count};
    return true;
}

bool heap_regions(struct heap *heap, struct heap_regions *out, struct heap_error *error) {
    return read_regions(heap, true, out, error);
}

bool heap_regions_untraced(struct heap *heap, struct heap_regions *out, struct heap_error *error) {
    return read_regions(heap, false, out, error);
}

size_t heap_regions_alike(const struct heap_regions *all, size_t first) {
    const struct heap_region *regions = all->regions;
    size_t end = first + 1;
    while (end < all->region_count && regions[end].site == regions[first].site &&
           regions[end].thread == regions[first].thread) {
        end++;
    }
    return end - first;
}

struct heap_region heap_regions_sum(const struct heap_regions *all, size_t first, size_t count) {
    struct heap_region sum = all->regions[first];
    for (size_t i = first + 1; i < first + count; i++) {
        const struct heap_region *region = &all->regions[i];
        heap_amount_add(&sum.held, region->held);
        heap_amount_add(&sum.reachable, region->reachable);
        heap_amount_add(&sum.kept_alive, region->kept_alive);
        sum.commonest_type = sum.commonest_type ? sum.commonest_type : region->commonest_type;
        if (region->commonest_type == sum.commonest_type) {
            sum.commonest_count += region->commonest_count;
        }
    }
    return sum;
}

bool heap_region_is_mostly_dead(const struct heap_region *region) {
    return region->held.bytes >= LARGE_REGION_BYTES &&
           region->held.objects >= LARGE_REGION_OBJECTS &&
           region->held.bytes - region->reachable.bytes >=
               DEAD_BYTES_PER_LIVE * region->reachable.bytes;
}

heap_id heap_region_object(const struct heap *heap, size_t region, uint64_t index) {
    const struct usage *usage = heap->attachments[ATTACHMENT_REGIONS].data;
    const struct stretch *stretch = &usage->stretches.items[usage->first_stretches.items[region]];
    while (index >= stretch->end - stretch->first) {
        index -= stretch->end - stretch->first;
        stretch++;
    }
    return stretch->first + (heap_id)index;
}

bool heap_local_is_reachable(const struct heap *heap, heap_id local) {
    const struct usage *usage = heap->attachments[ATTACHMENT_REGIONS].data;
    return bits_test(usage->is_marked, local);
}
