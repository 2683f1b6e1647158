/* Finds the objects: survivors by their start bits, and the rest by walking their headers. */
#include "headers.h"

#include <dump/ranges.h>
#include <support/parallel.h>

#include <endian.h>

enum {
    GRANULES_PER_BLOCK = DECODE_BLOCK_BYTES / DECODE_GRANULE,
    START_WORDS = GRANULES_PER_BLOCK / 64,
    PROGRESS_AREAS = 1024,
    PREFETCH_BYTES = 2048,
};

/* One thread's share of the areas, and what it has found. Offsets are from the start of `area`. */
struct walk {
    struct heap *heap;
    const struct hrt_view *view;
    const struct area *area;
    const struct area *end;
    struct heap_error *error; /* for the caller's thread, which reports progress; else NULL */
    bool is_cancelled;
    bool is_guessing; /* past a published cursor, where stale headers may lie */

    struct heap_amount found[HRT_SPACE_COUNT];
    VECTOR(struct damage) damage;
    VECTOR(struct hrt_forwarding) forwardings;
    VECTOR(heap_addr) ephemerons;
    VECTOR(heap_addr) mismarked_blocks;
    VECTOR(heap_addr) uncertain_areas;
    const char *missing_table;
    bool lacks_memory;
} __attribute__((aligned(128)));

static heap_addr address_at(const struct walk *walk, uint64_t offset) {
    return heap_addr_plus(walk->area->range.start, offset);
}

static void mark_uncertain(struct walk *walk) {
    walk->lacks_memory |= !vector_push(&walk->uncertain_areas, walk->area->range.start);
}

static void add_damage(struct walk *walk, uint64_t offset, uint64_t end, const char *reason) {
    struct damage damage = {
        .address = address_at(walk, offset),
        .raw = decode_word(walk->view->machine, walk->area->saved.bytes + offset),
        .object = address_at(walk, offset),
        .skipped_bytes = end - offset,
        .reason = reason,
    };
    /* A sweep rebuilds the very tables that led here. */
    if (walk->view->phase != DECODE_PHASE_SWEEPING) {
        walk->lacks_memory |= !vector_push(&walk->damage, damage);
    }
}

static inline void add_object(struct walk *walk, uint64_t offset, uint64_t size) {
    index_add_object(&walk->heap->index, walk->area, address_at(walk, offset));
    walk->found[walk->area->space].objects++;
    walk->found[walk->area->space].bytes += size;
}

/* Takes whatever is at `offset` and ends by `end`. Returns its size, or 0 and the problem. */
static uint64_t take(struct walk *walk, uint64_t offset, uint64_t end, unsigned color,
                     const char **problem) {
    const struct hrt_view *view = walk->view;
    struct object_ref object = {address_at(walk, offset), walk->area->saved.bytes + offset};
    uint64_t size;
    *problem = hrt_headers_problem(view, object.address, object.bytes, &size, end - offset);
    if (*problem) {
        struct hrt_forwarding forwarding = {.original = object.address};
        if (walk->is_guessing ||
            !hrt_headers_forwarded(walk->heap, object.address, &forwarding.copy, &size) ||
            size > end - offset) {
            return 0;
        }
        walk->lacks_memory |= !vector_push(&walk->forwardings, forwarding);
        return size;
    }
    if (view->phase == DECODE_PHASE_RUNNING &&
        decode_header_color(decode_word(view->machine, object.bytes)) != color) {
        *problem = color == DECODE_COLOR_OLD ? "it survived a collection, but is colored young"
                                             : "it is colored old, but has survived no collection";
        return 0;
    }
    if (!index_has_object(&walk->heap->index, walk->area, object.address)) {
        add_object(walk, offset, size);
        if (hrt_view_type_of(view, object)->kind == DECODE_TYPE_EPHEMERON &&
            walk->area->space != HRT_SPACE_LOCAL) {
            walk->lacks_memory |= !vector_push(&walk->ephemerons, object.address);
        }
    }
    return size;
}

struct sizer {
    const struct hrt_types *types;
    unsigned color;
    uint64_t first; /* the last header that it was asked about */
    uint64_t size;
};

/*
 * The size of the sound object of a common kind whose header is `first`, or else 0. Neighbours are
 * often alike, and then finding the next need not wait for this one's type.
 */
static inline uint64_t common_size(struct sizer *sizer, uint64_t first) {
    if (first == sizer->first) {
        return sizer->size;
    }
    const struct hrt_type_view *type = hrt_types_of(sizer->types, first);
    uint64_t size = type->is_plain ? type->fixed_bytes : hrt_types_short_size(first);
    bool is_sound = (first & type->first_mask) == type->header[0] &&
                    decode_header_color(first) == sizer->color &&
                    (type->is_plain || (type->is_short_array && size >= type->fixed_bytes));
    sizer->first = first;
    sizer->size = is_sound ? size : 0;
    return sizer->size;
}

/* The length of the padding, or of the poison that an ended region leaves, at `offset`. */
static uint64_t gap_at(const struct walk *walk, uint64_t offset, uint64_t end) {
    const uint8_t *bytes = walk->area->saved.bytes + offset;
    if (walk->area->space == HRT_SPACE_LOCAL &&
        decode_u64(walk->view->machine, bytes) == HRT_POISON_WORD) {
        return DECODE_GRANULE;
    }
    return hrt_headers_padding(walk->view, bytes, end - offset);
}

/* The first place after a bad header where a sound one lies. */
static uint64_t resynchronise(const struct walk *walk, uint64_t offset, uint64_t end) {
    for (offset += DECODE_GRANULE; offset < end; offset += DECODE_GRANULE) {
        const uint8_t *bytes = walk->area->saved.bytes + offset;
        uint64_t size;
        if (!hrt_headers_problem(walk->view, address_at(walk, offset), bytes, &size,
                                 end - offset)) {
            break;
        }
    }
    return offset;
}

static uint64_t saved_bytes(const struct walk *walk) {
    return walk->area->saved.size - walk->area->saved.size % DECODE_GRANULE;
}

/* Takes objects from `offset` on while they are of common kinds. Returns where it stopped. */
static uint64_t take_common_run(struct walk *walk, uint64_t offset, uint64_t end) {
    const struct decode_machine machine = walk->view->machine;
    struct sizer sizer = {&walk->view->types, DECODE_COLOR_YOUNG, .size = 0};
    const struct area area = *walk->area;
    struct index index = walk->heap->index;
    const uint64_t start = offset;
    uint64_t count = 0;
    for (; offset < end; count++) {
        __builtin_prefetch(area.saved.bytes + offset + PREFETCH_BYTES);
        heap_addr address = heap_addr_plus(area.range.start, offset);
        uint64_t size = common_size(&sizer, decode_word(machine, area.saved.bytes + offset));
        if (size == 0 || size > end - offset || index_has_object(&index, &area, address)) {
            break;
        }
        index_add_object(&index, &area, address);
        offset += size;
    }
    walk->found[area.space].objects += count;
    walk->found[area.space].bytes += offset - start;
    return offset;
}

/* Objects that lie end to end. Where they only may, the first bad header ends the walk. */
static void walk_run(struct walk *walk, uint64_t offset, uint64_t end) {
    bool certain = !walk->is_guessing;
    if (end > saved_bytes(walk)) {
        end = saved_bytes(walk);
        certain = false;
    }
    while ((offset = take_common_run(walk, offset, end)) < end) {
        const char *problem = NULL;
        uint64_t size = take(walk, offset, end, DECODE_COLOR_YOUNG, &problem);
        size = size != 0 ? size : gap_at(walk, offset, end);
        if (size == 0 && !certain) {
            return;
        }
        if (size == 0) {
            size = resynchronise(walk, offset, end) - offset;
            add_damage(walk, offset, offset + size, problem);
        }
        offset += size;
    }
}

static bool read_start_bits(const struct walk *walk, heap_addr table, void *bits, size_t size) {
    uint64_t granule =
        (walk->area->range.start.raw - walk->view->reservation.start.raw) / DECODE_GRANULE;
    return hrt_view_side_table(walk->heap, heap_addr_plus(table, granule / 8), bits, size);
}

/* Stores the offsets of a block's survivors in order, and counts them. */
static size_t list_survivors(struct walk *walk, uint16_t offsets[static GRANULES_PER_BLOCK]) {
    uint64_t starts[START_WORDS];
    uint64_t marks[START_WORDS] = {0};
    bool is_saved = read_start_bits(walk, walk->view->starts, starts, sizeof starts);
    if (walk->view->phase != DECODE_PHASE_RUNNING) {
        is_saved &= read_start_bits(walk, walk->view->marks, marks, sizeof marks);
    }
    if (!is_saved) {
        mark_uncertain(walk);
        walk->missing_table = "object starts";
    }
    size_t count = 0;
    for (unsigned word = 0; word < START_WORDS; word++) {
        for (uint64_t bits = le64toh(starts[word] | marks[word]); bits != 0; bits &= bits - 1) {
            unsigned granule = word * 64 + (unsigned)__builtin_ctzll(bits);
            offsets[count++] = (uint16_t)(granule * DECODE_GRANULE);
        }
    }
    return count;
}

/* Notes the block for the validator unless exactly the lines that were `covered` are marked. */
static void compare_line_marks(struct walk *walk, const bool *covered) {
    uint8_t marks[DECODE_LINES_PER_BLOCK];
    if (!hrt_view_line_marks(walk->heap, walk->area->range.start, marks)) {
        walk->missing_table = "line marks";
        return;
    }
    bool differs = false;
    for (size_t line = 0; line < DECODE_LINES_PER_BLOCK; line++) {
        differs |= (marks[line] != 0) != covered[line];
    }
    if (differs) {
        walk->lacks_memory |= !vector_push(&walk->mismarked_blocks, walk->area->range.start);
    }
}

static inline void cover_lines(bool *covered, uint64_t offset, uint64_t size) {
    uint64_t last = (offset + size - 1) / DECODE_LINE_BYTES;
    covered[offset / DECODE_LINE_BYTES] = true;
    covered[last] = true;
    for (uint64_t line = offset / DECODE_LINE_BYTES + 1; line < last; line++) {
        covered[line] = true;
    }
}

/* Takes survivors from `offsets` on while they are of common kinds. Returns how many it took. */
static size_t take_common_survivors(struct walk *walk, const uint16_t *offsets, size_t count,
                                    bool *covered) {
    const struct decode_machine machine = walk->view->machine;
    const struct area area = *walk->area;
    struct index index = walk->heap->index;
    struct sizer sizer = {&walk->view->types, DECODE_COLOR_OLD, .size = 0};
    uint64_t bytes = 0;
    uint64_t stretch = offsets[0]; /* where the objects that lie end to end began */
    uint64_t end = stretch;
    size_t taken = 0;
    for (; taken < count; taken++) {
        uint64_t offset = offsets[taken];
        __builtin_prefetch(area.saved.bytes + offset + PREFETCH_BYTES);
        uint64_t size = common_size(&sizer, decode_word(machine, area.saved.bytes + offset));
        if (size == 0 || offset + size > offsets[taken + 1]) {
            break;
        }
        index_add_object(&index, &area, heap_addr_plus(area.range.start, offset));
        if (offset != end) {
            cover_lines(covered, stretch, end - stretch);
            bytes += end - stretch;
            stretch = offset;
        }
        end = offset + size;
    }
    if (taken > 0) {
        cover_lines(covered, stretch, end - stretch);
    }
    walk->found[HRT_SPACE_IMMIX].objects += taken;
    walk->found[HRT_SPACE_IMMIX].bytes += bytes + end - stretch;
    return taken;
}

static void walk_survivors(struct walk *walk) {
    uint16_t offsets[GRANULES_PER_BLOCK + 1];
    bool covered[DECODE_LINES_PER_BLOCK] = {0};
    size_t count = list_survivors(walk, offsets);
    uint64_t saved = saved_bytes(walk);
    while (count > 0 && offsets[count - 1] >= saved) {
        count--;
    }
    offsets[count] = (uint16_t)saved;
    for (size_t i = 0; (i += take_common_survivors(walk, offsets + i, count - i, covered)) < count;
         i++) {
        const char *problem = NULL;
        uint64_t size = take(walk, offsets[i], offsets[i + 1], DECODE_COLOR_OLD, &problem);
        if (size != 0) {
            cover_lines(covered, offsets[i], size);
        } else if (i + 1 < count || saved == DECODE_BLOCK_BYTES) {
            add_damage(walk, offsets[i], offsets[i + 1], problem);
        }
    }
    compare_line_marks(walk, covered);
}

static void walk_block(struct walk *walk) {
    const struct hrt_view *view = walk->view;
    walk_survivors(walk);
    struct heap_range block = walk->area->range;
    for (size_t i = dump_search(&view->runs, block.start);
         i < view->runs.count && heap_range_contains(block, view->runs.items[i].range.start); i++) {
        const struct hrt_run *run = &view->runs.items[i];
        uint64_t start = run->range.start.raw - block.start.raw;
        walk_run(walk, start, start + run->used);
        if (run->has_open_tail) {
            walk->is_guessing = true;
            walk_run(walk, start + run->used, start + run->range.size);
            walk->is_guessing = false;
        }
    }
}

static void walk_large(struct walk *walk) {
    if (walk->area->saved.size < walk->area->range.size) {
        return;
    }
    uint8_t starts;
    unsigned color = DECODE_COLOR_YOUNG;
    if (!read_start_bits(walk, walk->view->starts, &starts, sizeof starts)) {
        color = decode_header_color(decode_word(walk->view->machine, walk->area->saved.bytes));
    } else if (starts & 1) {
        color = DECODE_COLOR_OLD;
    }
    const char *problem;
    if (take(walk, 0, walk->area->range.size, color, &problem) == 0) {
        add_damage(walk, 0, walk->area->range.size, problem);
    }
}

static int compare_forwardings(const void *left, const void *right) {
    const struct hrt_forwarding *a = left;
    const struct hrt_forwarding *b = right;
    return COMPARE(a->original.raw, b->original.raw);
}

heap_addr hrt_view_copy_of(const struct hrt_view *view, heap_addr original) {
    struct hrt_forwarding key = {.original = original};
    const struct hrt_forwarding *found =
        view->forwardings.count == 0
            ? NULL
            : bsearch(&key, view->forwardings.items, view->forwardings.count, sizeof key,
                      compare_forwardings);
    return found ? found->copy : heap_addr_of(0);
}

static void walk_areas(void *argument) {
    struct walk *walk = argument;
    const struct area *first = walk->area;
    for (; walk->area < walk->end && !walk->lacks_memory; walk->area++) {
        const struct area *area = walk->area;
        if (walk->error && (area - first) % PROGRESS_AREAS == 0 &&
            !heap_report_progress(walk->heap, "finding objects", (uint64_t)(area - first),
                                  (uint64_t)(walk->end - first), walk->error)) {
            walk->is_cancelled = true;
            return;
        }
        if (area->space == HRT_SPACE_IMMIX) {
            walk_block(walk);
        } else if (area->space == HRT_SPACE_LARGE) {
            walk_large(walk);
        } else if (area->range.start.raw % DECODE_GRANULE == 0) {
            walk_run(walk, 0, area->range.size - area->range.size % DECODE_GRANULE);
        }
        if (area->saved.size < area->range.size) {
            mark_uncertain(walk);
        }
    }
}

/* Moves the items of one of a walk's vectors to the end of `to`. */
#define MOVE_ITEMS(view, to, from)                                                                 \
    do {                                                                                           \
        for (size_t item = 0; item < (from).count; item++) {                                       \
            (view)->lacks_memory |= !vector_push(&(to), (from).items[item]);                       \
        }                                                                                          \
        free((from).items);                                                                        \
    } while (0)

static void merge_walk(struct heap *heap, struct walk *walk) {
    struct hrt_view *view = hrt_view_of(heap);
    view->lacks_memory |= walk->lacks_memory;
    hrt_view_note_missing(view, walk->missing_table);
    for (size_t space = 0; space < HRT_SPACE_COUNT; space++) {
        heap_amount_add(&heap->spaces[space].all, walk->found[space]);
    }
    MOVE_ITEMS(view, heap->damage, walk->damage);
    MOVE_ITEMS(view, view->forwardings, walk->forwardings);
    MOVE_ITEMS(view, view->ephemerons, walk->ephemerons);
    MOVE_ITEMS(view, view->mismarked_blocks, walk->mismarked_blocks);
    for (size_t i = 0; i < walk->uncertain_areas.count; i++) {
        view->lacks_memory |=
            !map_insert(&view->uncertain_areas, walk->uncertain_areas.items[i].raw);
    }
    free(walk->uncertain_areas.items);
}

bool hrt_view_find_objects(struct heap *heap, struct heap_error *error) {
    struct hrt_view *view = hrt_view_of(heap);
    if (view->is_blind || heap->index.areas.count == 0) {
        return true;
    }
    const struct area *areas = heap->index.areas.items;
    const struct area *end = areas + heap->index.areas.count;
    struct walk low = {.heap = heap, .view = view, .area = areas, .end = end, .error = error};
    struct walk high = {.heap = heap, .view = view, .area = index_split(&heap->index), .end = end};
    if (high.area) {
        low.end = high.area;
        parallel_pair(walk_areas, &low, &high);
    } else {
        walk_areas(&low);
    }
    merge_walk(heap, &low);
    merge_walk(heap, &high);
    vector_sort(&view->forwardings, compare_forwardings);
    return !low.is_cancelled && (!view->lacks_memory || heap_fail_memory(error));
}
