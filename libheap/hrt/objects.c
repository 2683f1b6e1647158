/* Finds the objects: survivors by their start bits, and the rest by walking their headers. */
#include "headers.h"

#include <endian.h>

enum {
    GRANULES_PER_BLOCK = DECODE_BLOCK_BYTES / DECODE_GRANULE,
    START_WORDS = GRANULES_PER_BLOCK / 64,
    PROGRESS_AREAS = 1024,
};

/* Offsets are from the start of `area`. Running out of memory is remembered in the view. */
struct walk {
    struct heap *heap;
    struct hrt_view *view;
    const struct area *area;
    struct heap_amount found;
};

static heap_addr address_at(const struct walk *walk, uint64_t offset) {
    return heap_addr_plus(walk->area->range.start, offset);
}

static void mark_uncertain(struct walk *walk) {
    walk->view->lacks_memory |=
        !map_insert(&walk->view->uncertain_areas, walk->area->range.start.raw);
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
        walk->view->lacks_memory |= !vector_push(&walk->heap->damage, damage);
    }
}

static bool is_indexed(const struct walk *walk, uint64_t offset) {
    const struct index *index = &walk->heap->index;
    uint64_t position = walk->area->position + (offset >> index->word_shift);
    return index->words[position / 64].starts >> (position % 64) & 1;
}

static inline void add_object(struct walk *walk, uint64_t offset, uint64_t size) {
    index_add_object(&walk->heap->index, walk->area, address_at(walk, offset));
    walk->found.objects++;
    walk->found.bytes += size;
}

/* Takes whatever is at `offset` and ends by `end`. Returns its size, or 0 and the problem. */
static uint64_t take_any(struct walk *walk, uint64_t offset, uint64_t end, unsigned color,
                         const char **problem) {
    struct hrt_view *view = walk->view;
    struct object_ref object = {address_at(walk, offset), walk->area->saved.bytes + offset};
    uint64_t size;
    *problem = hrt_headers_problem(view, object.address, object.bytes, &size, end - offset);
    if (*problem) {
        struct hrt_forwarding forwarding = {.original = object.address};
        if (!hrt_headers_forwarded(walk->heap, object.address, &forwarding.copy, &size) ||
            size > end - offset) {
            return 0;
        }
        view->lacks_memory |= !vector_push(&view->forwardings, forwarding);
        return size;
    }
    if (view->phase == DECODE_PHASE_RUNNING &&
        decode_header_color(decode_word(view->machine, object.bytes)) != color) {
        *problem = color == DECODE_COLOR_OLD ? "it survived a collection, but is colored young"
                                             : "it is colored old, but has survived no collection";
        return 0;
    }
    if (!is_indexed(walk, offset)) {
        add_object(walk, offset, size);
        if (hrt_view_type_of(view, object)->kind == DECODE_TYPE_EPHEMERON &&
            walk->area->space != HRT_SPACE_LOCAL) {
            view->lacks_memory |= !vector_push(&view->ephemerons, object.address);
        }
    }
    return size;
}

/* The same, with the commonest case kept short. */
static inline uint64_t take(struct walk *walk, uint64_t offset, uint64_t end, unsigned color,
                            const char **problem) {
    const struct hrt_view *view = walk->view;
    uint64_t first = decode_word(view->machine, walk->area->saved.bytes + offset);
    const struct hrt_type_view *type = hrt_types_of(&view->types, first);
    if (type->is_plain && first == decode_header_with_color(type->header[0], color) &&
        type->fixed_bytes <= end - offset && view->phase == DECODE_PHASE_RUNNING) {
        add_object(walk, offset, type->fixed_bytes);
        return type->fixed_bytes;
    }
    return take_any(walk, offset, end, color, problem);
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

/* Objects that lie end to end. Unless they are `certain` to, the first bad header ends the walk. */
static void walk_run(struct walk *walk, uint64_t offset, uint64_t end, bool certain) {
    if (end > saved_bytes(walk)) {
        end = saved_bytes(walk);
        certain = false;
    }
    while (offset < end) {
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
        hrt_view_note_missing(walk->view, "object starts");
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
        hrt_view_note_missing(walk->view, "line marks");
        return;
    }
    bool differs = false;
    for (size_t line = 0; line < DECODE_LINES_PER_BLOCK; line++) {
        differs |= (marks[line] != 0) != covered[line];
    }
    if (differs) {
        walk->view->lacks_memory |=
            !vector_push(&walk->view->mismarked_blocks, walk->area->range.start);
    }
}

static void walk_survivors(struct walk *walk) {
    uint16_t offsets[GRANULES_PER_BLOCK];
    bool covered[DECODE_LINES_PER_BLOCK] = {0};
    size_t count = list_survivors(walk, offsets);
    uint64_t saved = saved_bytes(walk);
    for (size_t i = 0; i < count && offsets[i] < saved; i++) {
        uint64_t offset = offsets[i];
        uint64_t room = i + 1 < count ? offsets[i + 1] : DECODE_BLOCK_BYTES;
        const char *problem = NULL;
        uint64_t size = take(walk, offset, room < saved ? room : saved, DECODE_COLOR_OLD, &problem);
        if (size == 0) {
            if (room <= saved) {
                add_damage(walk, offset, room, problem);
            }
            continue;
        }
        uint64_t last_line = (offset + size - 1) / DECODE_LINE_BYTES;
        covered[last_line] = true;
        for (uint64_t line = offset / DECODE_LINE_BYTES; line < last_line; line++) {
            covered[line] = true;
        }
    }
    compare_line_marks(walk, covered);
}

static void walk_block(struct walk *walk) {
    const struct hrt_view *view = walk->view;
    walk_survivors(walk);
    struct heap_range block = walk->area->range;
    for (size_t i = hrt_view_run_from(view, block.start);
         i < view->runs.count && heap_range_contains(block, view->runs.items[i].range.start); i++) {
        const struct hrt_run *run = &view->runs.items[i];
        uint64_t start = run->range.start.raw - block.start.raw;
        walk_run(walk, start, start + run->used, true);
        if (run->has_open_tail) {
            walk_run(walk, start + run->used, start + run->range.size, false);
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
    if (take_any(walk, 0, walk->area->range.size, color, &problem) == 0) {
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

bool hrt_view_find_objects(struct heap *heap, struct heap_error *error) {
    struct hrt_view *view = hrt_view_of(heap);
    size_t count = view->is_blind ? 0 : heap->index.areas.count;
    for (size_t i = 0; i < count && !view->lacks_memory; i++) {
        if (i % PROGRESS_AREAS == 0 &&
            !heap_report_progress(heap, "finding objects", i, count, error)) {
            return false;
        }
        struct walk walk = {.heap = heap, .view = view, .area = &heap->index.areas.items[i]};
        if (walk.area->space == HRT_SPACE_IMMIX) {
            walk_block(&walk);
        } else if (walk.area->space == HRT_SPACE_LARGE) {
            walk_large(&walk);
        } else if (walk.area->range.start.raw % DECODE_GRANULE == 0) {
            walk_run(&walk, 0, walk.area->range.size - walk.area->range.size % DECODE_GRANULE,
                     true);
        }
        if (walk.area->saved.size < walk.area->range.size) {
            mark_uncertain(&walk);
        }
        heap->spaces[walk.area->space].all.objects += walk.found.objects;
        heap->spaces[walk.area->space].all.bytes += walk.found.bytes;
    }
    vector_sort(&view->forwardings, compare_forwardings);
    return !view->lacks_memory || heap_fail_memory(error);
}
