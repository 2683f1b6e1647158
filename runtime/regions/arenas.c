/*
 * The memory of a local stack. Arenas start at 4 KiB and each is four times the last. A large one
 * is only reserved, and is opened and given back a step at a time, so neither the resident set nor
 * a core file is much larger than what the stack holds.
 */
#include "stack.h"

#include <sys/mman.h>

enum {
    FIRST_ARENA_BYTES = 4096,
    STEP_BYTES = 2 << 20, /* a huge page */
    END_GAP = 8,          /* keeps the cursor off an arena's end */
    BASE_ALLOWANCE = 2 * STEP_BYTES,
    REVIEW_REGIONS = 1 << 14,
};

static uint64_t smaller(uint64_t left, uint64_t right) {
    return left < right ? left : right;
}

static uint64_t whole_steps(uint64_t bytes) {
    return (bytes + STEP_BYTES - 1) & ~(uint64_t)(STEP_BYTES - 1);
}

static char *memory_at(uint64_t address) {
    return (char *)(uintptr_t)address;
}

static uint64_t arena_size(const struct hrt_locals *locals, int index) {
    uint64_t most = locals->max_bytes + (locals->shared.checking ? QUARANTINE_TOTAL_BYTES : 0);
    return smaller((uint64_t)FIRST_ARENA_BYTES << (2 * index), whole_steps(most + END_GAP));
}

static bool map_arena(struct decode_arena *arena, uint64_t size) {
    size_t slack = size < STEP_BYTES ? 0 : STEP_BYTES;
    if (size > SIZE_MAX - slack) {
        return false;
    }
    char *start = mmap(NULL, (size_t)size + slack, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
        return false;
    }
    if (slack != 0) {
        size_t before = -(uintptr_t)start % STEP_BYTES;
        if (before != 0) {
            munmap(start, before);
        }
        start += before;
        munmap(start + size, slack - before);
        madvise(start, (size_t)size, MADV_DONTDUMP);
        madvise(start, (size_t)size, MADV_HUGEPAGE);
    }
    arena->size = size;
    arena->top = (uintptr_t)start;
    arena->resident = slack == 0 ? size : 0;
    hrt_order_stores();
    arena->base = (uintptr_t)start;
    return true;
}

void hrt_arenas_deinit(struct hrt_locals *locals) {
    locals->shared.cursor = 0;
    hrt_order_stores();
    for (int i = 0; i < DECODE_MAX_ARENAS; i++) {
        if (locals->shared.arenas[i].base != 0) {
            munmap(memory_at(locals->shared.arenas[i].base), (size_t)locals->shared.arenas[i].size);
        }
    }
}

uint64_t hrt_arenas_bytes_below(const struct hrt_locals *locals, uint64_t address) {
    const struct decode_arena *arenas = locals->shared.arenas;
    int last = decode_arena_of(arenas, address);
    uint64_t bytes = 0;
    for (int i = 0; i <= last; i++) {
        bytes += (i == last ? address : arenas[i].top) - arenas[i].base;
    }
    return bytes;
}

void hrt_arenas_each_run(const struct hrt_locals *locals, uint64_t start, uint64_t end,
                         void (*visit)(void *context, char *start, char *end), void *context) {
    const struct decode_arena *arenas = locals->shared.arenas;
    int first = decode_arena_of(arenas, start);
    int last = decode_arena_of(arenas, end);
    for (int i = first; i >= 0 && i <= last; i++) {
        uint64_t from = i == first ? start : arenas[i].base;
        uint64_t to = i == last ? end : arenas[i].top;
        if (from < to) {
            visit(context, memory_at(from), memory_at(to));
        }
    }
}

static uint64_t bytes_allowed(const struct hrt_locals *locals) {
    return locals->max_bytes - hrt_locals_in_use(locals);
}

/* The window ends with the step that holds the next `bytes`, so that the peak can be followed. */
static void open_window(struct hrt_locals *locals, uint64_t bytes) {
    const struct decode_arena *arena = &locals->shared.arenas[locals->arena];
    uint64_t offset = locals->shared.cursor - arena->base;
    uint64_t end = smaller(whole_steps(offset + bytes), arena->resident);
    end = smaller(smaller(end, arena->size - END_GAP), offset + bytes_allowed(locals));
    locals->limit = arena->base + end;
    locals->floor = arena->base + offset - offset % STEP_BYTES;
    if (locals->shared.checking) {
        locals->floor = UINT64_MAX;
    }
    if (locals->bias + locals->limit > locals->recent_peak) {
        locals->recent_peak = locals->bias + locals->limit;
    }
}

/* Finds the cursor's arena, and opens a window there. */
static void settle(struct hrt_locals *locals) {
    uint64_t cursor = locals->shared.cursor;
    locals->arena = decode_arena_of(locals->shared.arenas, cursor);
    locals->bias = hrt_arenas_bytes_below(locals, cursor) - cursor;
    open_window(locals, 1);
}

bool hrt_arenas_init(struct hrt_locals *locals) {
    if (!map_arena(&locals->shared.arenas[0], FIRST_ARENA_BYTES)) {
        return false;
    }
    locals->shared.cursor = locals->shared.arenas[0].base;
    locals->allowance = BASE_ALLOWANCE;
    settle(locals);
    return true;
}

static void make_resident(struct hrt_locals *locals, struct decode_arena *arena, uint64_t bytes) {
    if (bytes <= arena->resident) {
        return;
    }
    uint64_t growth = whole_steps(bytes) - arena->resident;
    madvise(memory_at(arena->base + arena->resident), (size_t)growth, MADV_DODUMP);
    arena->resident += growth;

    /* Taking back what was given up is a sign of a loop, which should not pay for it again. */
    uint64_t taken_back = smaller(growth, locals->released_bytes);
    locals->released_bytes -= taken_back;
    if (taken_back != 0) {
        locals->allowance += taken_back;
        locals->review_serial = locals->shared.last_serial + REVIEW_REGIONS;
        locals->fast_depth = 0;
    }
}

static bool move_to_later_arena(struct hrt_locals *locals, size_t bytes) {
    struct decode_arena *arenas = locals->shared.arenas;
    int next = locals->arena + 1;
    while (next < DECODE_MAX_ARENAS && arena_size(locals, next) - END_GAP < bytes) {
        arenas[next].top = arenas[next].base;
        next++;
    }
    if (next == DECODE_MAX_ARENAS ||
        (arenas[next].base == 0 && !map_arena(&arenas[next], arena_size(locals, next)))) {
        return false;
    }
    arenas[locals->arena].top = locals->shared.cursor;
    if (locals->quarantine_end == locals->shared.cursor) {
        locals->quarantine_end = arenas[next].base;
    }
    hrt_order_stores();
    locals->shared.cursor = arenas[next].base;
    settle(locals);
    return true;
}

bool hrt_arenas_make_room(struct hrt_locals *locals, size_t bytes) {
    struct decode_arena *arena = &locals->shared.arenas[locals->arena];
    if (bytes > bytes_allowed(locals)) {
        return false;
    }
    if (bytes > arena->base + arena->size - END_GAP - locals->shared.cursor) {
        if (!move_to_later_arena(locals, bytes)) {
            return false;
        }
        arena = &locals->shared.arenas[locals->arena];
    }
    make_resident(locals, arena, locals->shared.cursor - arena->base + bytes);
    open_window(locals, bytes);
    return true;
}

void hrt_arenas_retreat(struct hrt_locals *locals) {
    int previous = locals->arena;
    settle(locals);
    /* Leaving the rest of a small arena unused keeps a loop from crossing its end every time. */
    if (locals->arena < previous && locals->shared.arenas[locals->arena].size < STEP_BYTES &&
        !locals->shared.checking) {
        move_to_later_arena(locals, 0);
    }
    hrt_arenas_trim(locals, locals->allowance);
}

void hrt_arenas_trim(struct hrt_locals *locals, uint64_t allowance) {
    for (int i = locals->arena; i < DECODE_MAX_ARENAS; i++) {
        struct decode_arena *arena = &locals->shared.arenas[i];
        if (arena->size < STEP_BYTES) {
            continue;
        }
        uint64_t used = i == locals->arena ? locals->shared.cursor - arena->base : 0;
        uint64_t kept = smaller(whole_steps(used + allowance), arena->resident);
        uint64_t surplus = arena->resident - kept;
        allowance -= smaller(allowance, kept - used);
        if (surplus != 0) {
            arena->resident = kept;
            madvise(memory_at(arena->base + kept), (size_t)surplus, MADV_DONTNEED);
            madvise(memory_at(arena->base + kept), (size_t)surplus, MADV_DONTDUMP);
            locals->released_bytes += surplus;
        }
    }
    open_window(locals, 1);
}

bool hrt_arenas_need_review(const struct hrt_locals *locals) {
    return locals->allowance > BASE_ALLOWANCE;
}

void hrt_arenas_review(struct hrt_locals *locals) {
    if (locals->shared.last_serial < locals->review_serial) {
        return;
    }
    uint64_t needed = locals->recent_peak - (locals->bias + locals->shared.cursor);
    locals->allowance =
        needed > BASE_ALLOWANCE ? smaller(needed, locals->allowance) : BASE_ALLOWANCE;
    locals->review_serial = locals->shared.last_serial + REVIEW_REGIONS;
    locals->recent_peak = 0;
    hrt_arenas_trim(locals, locals->allowance);
}
