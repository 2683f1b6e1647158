/* Backtraces, with each region and root placed at the frame that it belongs to. */
#include "core/model.h"

#include <dump/debug.h>
#include <dump/ranges.h>
#include <dump/threads.h>
#include <heap/native.h>
#include <heap/regions.h>

enum {
    FRAME_LIMIT = 1 << 20, /* more than a default stack can hold */
    INLINE_LIMIT = 64,
};

struct backtrace {
    VECTOR(struct heap_frame) frames;
    VECTOR(struct heap_holding) holdings;
};

struct backtraces {
    struct heap_thread *threads;
    struct backtrace *items;
    size_t count;
};

/* The stack memory of a frame that is not inlined. */
struct frame_memory {
    struct heap_range range;
    size_t thread;
    size_t frame;
};

struct builder {
    struct heap *heap;
    struct backtraces *all;
    VECTOR(struct frame_memory) memory;
    struct map thread_by_id; /* to its index */
};

static void release_backtraces(void *data) {
    struct backtraces *all = data;
    for (size_t i = 0; i < all->count; i++) {
        free(all->items[i].frames.items);
        free(all->items[i].holdings.items);
    }
    free(all->items);
    free(all->threads);
    free(all);
}

static bool add_located_frames(struct heap *heap, const struct dump_frame *native,
                               struct backtrace *trace) {
    const struct dump *dump = heap->dump;
    struct dump_location locations[INLINE_LIMIT] = {0};
    heap_addr site = dump_frame_site(native);
    size_t count = dump_locate(dump, site, locations, INLINE_LIMIT) ?: 1;
    const struct dump_module *module = dump_module_at(dump, site);
    for (size_t i = 0; i < count; i++) {
        struct heap_frame frame = {
            .pc = native->registers.pc,
            .function = locations[i].function,
            .name = locations[i].function,
            .file = locations[i].file,
            .line = locations[i].line,
            .is_inlined = i + 1 < count,
            .module = module ? module->path : NULL,
        };
        if ((heap->backend->name_frame && !heap->backend->name_frame(heap, site, &frame)) ||
            !vector_push(&trace->frames, frame)) {
            return false;
        }
    }
    return true;
}

/* A deep recursion visits few sites many times. `seen` gives the first frame of each, plus 1. */
static bool add_frames(struct heap *heap, const struct dump_frame *native, struct map *seen,
                       struct backtrace *trace) {
    uint64_t *first = map_insert(seen, dump_frame_site(native).raw);
    if (!first || !vector_reserve(&trace->frames, INLINE_LIMIT)) {
        return false;
    }
    if (*first == 0) {
        *first = trace->frames.count + 1;
        return add_located_frames(heap, native, trace);
    }
    const struct heap_frame *known = &trace->frames.items[*first - 1];
    do {
        trace->frames.items[trace->frames.count++] = *known;
    } while ((known++)->is_inlined);
    return true;
}

static bool unwind_thread(struct builder *builder, const struct dump_thread *native, size_t index) {
    const struct dump *dump = builder->heap->dump;
    struct backtrace *trace = &builder->all->items[index];
    CLEANUP(map_deinit) struct map seen = {0};
    struct dump_frame frame = dump_frame_innermost(native);
    enum dump_unwind_result result = frame.registers.known ? DUMP_UNWOUND : DUMP_UNWIND_LOST;
    while (result == DUMP_UNWOUND && trace->frames.count < FRAME_LIMIT) {
        if (!add_frames(builder->heap, &frame, &seen, trace)) {
            return false;
        }
        heap_addr bottom = frame.registers.sp;
        result = dump_unwind(dump, &frame);
        heap_addr top = frame.registers.sp;
        struct frame_memory memory = {
            {bottom, top.raw - bottom.raw}, index, trace->frames.count - 1};
        /* Where the stack changes, as for a signal or an OCaml fiber, the two bound nothing. */
        bool is_one_stack =
            top.raw > bottom.raw &&
            dump_segment_at(dump, bottom) == dump_segment_at(dump, heap_addr_minus(top, 1));
        if (is_one_stack && !vector_push(&builder->memory, memory)) {
            return false;
        }
    }
    builder->all->threads[index].id = native->id;
    builder->all->threads[index].is_complete = result == DUMP_UNWIND_OUTERMOST;
    return true;
}

static const struct frame_memory *frame_holding(const struct builder *builder, heap_addr address) {
    return dump_find(&builder->memory, address);
}

static bool place_root(struct builder *builder, size_t index) {
    const struct root *root = &builder->heap->roots.items[index];
    const struct backend *backend = builder->heap->backend;
    bool lies_elsewhere = root->kind == HEAP_ROOT_STACK && backend->frame_of_root;
    const struct frame_memory *memory =
        frame_holding(builder, lies_elsewhere ? backend->frame_of_root(root) : root->slot);
    const uint64_t *owner = map_find(&builder->thread_by_id, (uint64_t)root->thread);
    if (!memory &&
        !(owner && (root->kind == HEAP_ROOT_STACK || root->kind == HEAP_ROOT_REGISTER))) {
        return true;
    }
    struct backtrace *trace = &builder->all->items[memory ? memory->thread : *owner];
    struct heap_holding holding = {trace->frames.count, HEAP_HOLDING_ROOT, index};
    if (memory) {
        holding.frame = memory->frame;
    } else if (root->kind == HEAP_ROOT_REGISTER) {
        holding.frame = 0;
    }
    return vector_push(&trace->holdings, holding);
}

/* A site reads "function (file:line)"; a symbol may carry a suffix such as ".isra.0". */
static bool began_in(const char *site, const struct heap_frame *frame) {
    size_t length = strcspn(site, " ");
    return frame->function && strncmp(frame->function, site, length) == 0 &&
           (frame->function[length] == '\0' || frame->function[length] == '.');
}

static unsigned long line_of(const char *site) {
    const char *colon = strrchr(site, ':');
    return colon ? strtoul(colon + 1, NULL, 10) : 0;
}

/* Moves `outer` in to the next call inlined there that `site` lies in, if there is one. */
static bool find_inlined(const struct heap_frame *frames, const char *site, size_t *outer) {
    for (size_t inner = *outer; inner > 0 && frames[inner - 1].is_inlined; inner--) {
        if (began_in(site, &frames[inner - 1])) {
            *outer = inner - 1;
            return true;
        }
    }
    return false;
}

/*
 * A region records its native frame. Its site confirms that the frame has not since been reused,
 * and picks among the calls inlined there: a function that begins one further down its text is
 * still in the same call, and otherwise it has recursed, or looped.
 */
static bool place_regions(const struct builder *builder, const struct heap_regions *regions,
                          const struct heap_local_stack *stack, size_t thread) {
    struct backtrace *trace = &builder->all->items[thread];
    const struct heap_frame *frames = trace->frames.items;
    const struct frame_memory *previous = NULL;
    unsigned long previous_line = 0;
    size_t previous_frame = 0;
    for (size_t i = stack->first_region; i < stack->first_region + stack->region_count; i++) {
        const struct heap_region *region = &regions->regions[i];
        const char *site = region->site ?: "";
        const struct frame_memory *memory =
            frame_holding(builder, heap_addr_minus(region->frame, 1));
        struct heap_holding holding = {trace->frames.count, HEAP_HOLDING_REGION, i};
        if (memory && memory->thread == thread) {
            size_t current = memory == previous ? previous_frame : memory->frame;
            bool fits = began_in(site, &frames[current]);
            bool is_same_call = fits && (memory != previous || line_of(site) > previous_line);
            if (is_same_call || find_inlined(frames, site, &current) || fits) {
                holding.frame = current;
                previous = memory;
                previous_frame = current;
                previous_line = line_of(site);
            }
        }
        if (region->depth > 0 && !vector_push(&trace->holdings, holding)) {
            return false;
        }
    }
    return true;
}

static int compare_holdings(const void *left, const void *right) {
    const struct heap_holding *first = left;
    const struct heap_holding *second = right;
    return COMPARE(first->frame, second->frame)
               ?: COMPARE(first->kind, second->kind) ?: COMPARE(first->index, second->index);
}

static bool build(struct builder *builder, const struct dump_thread *natives,
                  const struct heap_regions *regions) {
    struct backtraces *all = builder->all;
    for (size_t i = 0; i < all->count; i++) {
        uint64_t *index = map_insert(&builder->thread_by_id, (uint64_t)natives[i].id);
        if (!index || !unwind_thread(builder, &natives[i], i)) {
            return false;
        }
        *index = i;
    }
    vector_sort(&builder->memory, dump_compare_ranges);
    for (size_t i = 0; i < builder->heap->roots.count; i++) {
        if (!place_root(builder, i)) {
            return false;
        }
    }
    for (size_t i = 0; i < regions->stack_count; i++) {
        const struct heap_local_stack *stack = &regions->stacks[i];
        const uint64_t *owner = map_find(&builder->thread_by_id, (uint64_t)stack->thread);
        if (owner && !place_regions(builder, regions, stack, *owner)) {
            return false;
        }
    }
    for (size_t i = 0; i < all->count; i++) {
        struct backtrace *trace = &all->items[i];
        vector_sort(&trace->holdings, compare_holdings);
        all->threads[i].frames = trace->frames.items;
        all->threads[i].frame_count = trace->frames.count;
        all->threads[i].holdings = trace->holdings.items;
        all->threads[i].holding_count = trace->holdings.count;
    }
    return !dump_ran_out_of_memory(builder->heap->dump);
}

static struct backtraces *read_backtraces(struct heap *heap, const struct heap_regions *regions) {
    size_t count;
    const struct dump_thread *natives = dump_threads(heap->dump, &count);
    struct backtraces *all = calloc(1, sizeof *all);
    if (!all) {
        return NULL;
    }
    all->threads = calloc(count + 1, sizeof *all->threads);
    all->items = calloc(count + 1, sizeof *all->items);
    all->count = all->items ? count : 0;
    struct builder builder = {.heap = heap, .all = all};
    if (!all->threads || !all->items || !build(&builder, natives, regions)) {
        release_backtraces(TAKE(all));
    }
    free(builder.memory.items);
    map_deinit(&builder.thread_by_id);
    return all;
}

bool heap_threads(struct heap *heap, struct heap_threads *out, struct heap_error *error) {
    struct attachment *attachment = &heap->attachments[ATTACHMENT_THREADS];
    if (!attachment->data) {
        struct heap_regions regions;
        if (!heap_regions_untraced(heap, &regions, error)) {
            return false;
        }
        *attachment = (struct attachment){read_backtraces(heap, &regions), release_backtraces};
    }
    const struct backtraces *all = attachment->data;
    if (!all) {
        return heap_fail_memory(error);
    }
    *out = (struct heap_threads){all->threads, all->count};
    return true;
}
