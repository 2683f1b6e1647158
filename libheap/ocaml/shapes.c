/* Recognises the standard library's containers by the invariants of their records. */
#include "names.h"

#include <support/pages.h>

enum {
    EMPTY = 1, /* [], Empty and Nil */
    MAX_TREE_HEIGHT = 96,
};

const struct ocaml_shape_names ocaml_shape_names[OCAML_SHAPE_COUNT] = {
    [OCAML_SHAPE_LIST] = {"list?", {"head", "tail"}},
    [OCAML_SHAPE_ARRAY] = {"array?", {NULL}},
    [OCAML_SHAPE_HASHTBL] = {"Hashtbl?", {"size", "data", "seed", "initial_size"}},
    [OCAML_SHAPE_BUCKETS] = {"Hashtbl buckets?", {NULL}},
    [OCAML_SHAPE_BINDING] = {"Hashtbl binding?", {"key", "data", "next"}},
    [OCAML_SHAPE_MAP] = {"Map?", {"left", "key", "data", "right", "height"}},
    [OCAML_SHAPE_SET] = {"Set?", {"left", "element", "right", "height"}},
    [OCAML_SHAPE_QUEUE] = {"Queue?", {"length", "first", "last"}},
    [OCAML_SHAPE_QUEUE_CELL] = {"Queue cell?", {"content", "next"}},
    [OCAML_SHAPE_BUFFER_4] = {"Buffer?", {"buffer", "position", "length", "initial_buffer"}},
    [OCAML_SHAPE_BUFFER_5] = {"Buffer?", {"inner", "position", "initial_buffer"}},
};

static bool peek_record(const struct heap *heap, uint64_t value, uint64_t size,
                        struct ocaml_block *out) {
    return ocaml_peek(heap, value, out) && out->tag == 0 && out->size == size;
}

/* A field's integer, or -1 if it is negative or a pointer. */
static int64_t count_in(const struct ocaml_block *block, uint64_t index) {
    uint64_t value = ocaml_field(block, index);
    return decode_ocaml_is_int(value) && decode_ocaml_int(value) >= 0 ? decode_ocaml_int(value)
                                                                      : -1;
}

/* Two more cells are enough to tell a list from nested pairs, as a rule. */
static bool is_list(const struct heap *heap, const struct ocaml_block *block) {
    struct ocaml_block cell = *block;
    for (int i = 0; i < 2 && ocaml_field(&cell, 1) != EMPTY; i++) {
        if (!peek_record(heap, ocaml_field(&cell, 1), 2, &cell)) {
            return false;
        }
    }
    return true;
}

static bool is_power_of_two(uint64_t number) {
    return number > 0 && (number & (number - 1)) == 0;
}

static bool is_hashtbl(const struct heap *heap, const struct ocaml_block *block,
                       struct ocaml_block *buckets) {
    /* A traversal negates the initial size while it runs. */
    uint64_t initial = ocaml_field(block, 3);
    uint64_t initial_size = (uint64_t)llabs(decode_ocaml_int(initial));
    return decode_ocaml_is_int(initial) && initial_size >= 16 && is_power_of_two(initial_size) &&
           count_in(block, 0) >= 0 && count_in(block, 2) >= 0 &&
           ocaml_peek(heap, ocaml_field(block, 1), buckets) && buckets->tag == 0 &&
           is_power_of_two(buckets->size) && buckets->size >= initial_size;
}

static bool is_queue(const struct heap *heap, const struct ocaml_block *block) {
    struct ocaml_block first;
    struct ocaml_block last;
    return count_in(block, 0) > 0 && peek_record(heap, ocaml_field(block, 2), 2, &last) &&
           ocaml_field(&last, 1) == EMPTY && peek_record(heap, ocaml_field(block, 1), 2, &first) &&
           (count_in(block, 0) == 1) == (first.address.raw == last.address.raw);
}

/* -1 if `value` is no tree with nodes of this size. */
static int64_t height_of(const struct heap *heap, uint64_t value, uint64_t size) {
    struct ocaml_block node;
    if (value == EMPTY) {
        return 0;
    }
    return peek_record(heap, value, size, &node) ? count_in(&node, size - 1) : -1;
}

static bool is_tree(const struct heap *heap, const struct ocaml_block *block) {
    int64_t height = count_in(block, block->size - 1);
    if (height < 1 || height > MAX_TREE_HEIGHT) {
        return false;
    }
    int64_t left = height_of(heap, ocaml_field(block, 0), block->size);
    int64_t right =
        left < 0 ? -1 : height_of(heap, ocaml_field(block, block->size - 2), block->size);
    return right >= 0 && height == 1 + (left > right ? left : right) && llabs(left - right) <= 2;
}

static int64_t length_of_string(const struct heap *heap, uint64_t value) {
    struct ocaml_block string;
    bool is_string = ocaml_peek(heap, value, &string) && string.tag == DECODE_OCAML_STRING &&
                     !ocaml_form_problem(ocaml_of(heap), &string);
    return is_string ? (int64_t)ocaml_string_length(&string) : -1;
}

/* `storage` starts with the bytes, and has their length in the field `length`. */
static bool is_buffer(const struct heap *heap, const struct ocaml_block *block,
                      const struct ocaml_block *storage, uint64_t length) {
    return count_in(block, 1) >= 0 && count_in(block, 1) <= count_in(storage, length) &&
           length_of_string(heap, ocaml_field(storage, 0)) == count_in(storage, length) &&
           length_of_string(heap, ocaml_field(block, block->size - 1)) > 0;
}

/* The bit that says whether a block is part of a container, and the word that it is in. */
static uint64_t *member_word(const struct heap *heap, const struct ocaml_block *block,
                             uint64_t *bit) {
    struct ocaml_names *names = ocaml_of(heap)->names;
    uint64_t position = index_find(&heap->index, block->address, &names->extent);
    *bit = UINT64_C(1) << position % 64;
    return &names->members[position / 64];
}

/* False if it was marked already, which ends a walk round a cycle. */
static bool mark_member(const struct heap *heap, const struct ocaml_block *block) {
    uint64_t bit;
    uint64_t *word = member_word(heap, block, &bit);
    bool is_new = (*word & bit) == 0;
    *word |= bit;
    return is_new;
}

static void mark_chain(const struct heap *heap, uint64_t link, uint64_t size) {
    struct ocaml_block cell;
    while (peek_record(heap, link, size, &cell) && mark_member(heap, &cell)) {
        link = ocaml_field(&cell, size - 1);
    }
}

static void mark_parts(const struct heap *heap, const struct ocaml_block *block) {
    enum {
        PREFETCH_DISTANCE = 16
    };
    struct ocaml_block buckets;
    if (block->size == 3 && is_queue(heap, block)) {
        mark_chain(heap, ocaml_field(block, 1), 2);
    } else if (block->size == 4 && is_hashtbl(heap, block, &buckets) &&
               mark_member(heap, &buckets)) {
        for (uint64_t i = 0; i < buckets.size; i++) {
            const struct extent *extent = ocaml_of(heap)->names->extent;
            heap_addr ahead = {ocaml_field(&buckets, (i + PREFETCH_DISTANCE) % buckets.size)};
            if (heap_range_contains(extent->range, ahead)) {
                __builtin_prefetch(index_ref_in(extent, ahead).bytes);
            }
            mark_chain(heap, ocaml_field(&buckets, i), 3);
        }
    }
}

/* A binding looks like any triple and a queue's cell like a list's, so their owners must tell. */
static void find_members(const struct heap *heap) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    struct index_cursor cursor = index_cursor(&heap->index, 0, heap->index.object_count, false);
    struct object_ref objects[SCAN_OBJECTS];
    heap_id ids[SCAN_OBJECTS];
    for (size_t count; (count = index_cursor_next(&cursor, objects, ids)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            struct ocaml_block block = ocaml_block_of(runtime, objects[i]);
            if (block.tag == 0 && block.size - 3 < 2 && count_in(&block, 0) >= 0) {
                mark_parts(heap, &block);
            }
        }
    }
}

static bool is_member(const struct heap *heap, const struct ocaml_block *block) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    if (!runtime->names->members) {
        runtime->names->members = pages_allocate(heap->index.word_count, sizeof(uint64_t));
        if (!runtime->names->members) {
            runtime->out_of_memory = true;
            return false;
        }
        find_members(heap);
    }
    uint64_t bit;
    const uint64_t *word = member_word(heap, block, &bit);
    return (*word & bit) != 0;
}

static enum ocaml_shape shape_of_three(const struct heap *heap, const struct ocaml_block *block) {
    struct ocaml_block inner;
    uint64_t last = ocaml_field(block, 2);
    if ((last == EMPTY || !decode_ocaml_is_int(last)) && is_member(heap, block)) {
        return OCAML_SHAPE_BINDING;
    }
    if (decode_ocaml_is_int(last)) {
        return OCAML_SHAPE_NONE;
    }
    if (is_queue(heap, block)) {
        return OCAML_SHAPE_QUEUE;
    }
    bool is_buffer_5 = count_in(block, 1) >= 0 &&
                       peek_record(heap, ocaml_field(block, 0), 2, &inner) &&
                       is_buffer(heap, block, &inner, 1);
    return is_buffer_5 ? OCAML_SHAPE_BUFFER_5 : OCAML_SHAPE_NONE;
}

static enum ocaml_shape shape_of_four(const struct heap *heap, const struct ocaml_block *block) {
    struct ocaml_block buckets;
    if (is_hashtbl(heap, block, &buckets)) {
        return OCAML_SHAPE_HASHTBL;
    }
    if (is_tree(heap, block)) {
        return OCAML_SHAPE_SET;
    }
    return is_buffer(heap, block, block, 2) ? OCAML_SHAPE_BUFFER_4 : OCAML_SHAPE_NONE;
}

enum ocaml_shape ocaml_shape_of(struct heap *heap, const struct ocaml_block *block) {
    switch (block->size) {
    case 2:
        if (!is_list(heap, block)) {
            return OCAML_SHAPE_NONE;
        }
        return is_member(heap, block) ? OCAML_SHAPE_QUEUE_CELL : OCAML_SHAPE_LIST;
    case 3:
        return shape_of_three(heap, block);
    case 4:
        return shape_of_four(heap, block);
    case 5:
        return is_tree(heap, block) ? OCAML_SHAPE_MAP : OCAML_SHAPE_NONE;
    default:
        break;
    }
    if (block->size >= 16 && is_power_of_two(block->size) && is_member(heap, block)) {
        return OCAML_SHAPE_BUCKETS;
    }
    return block->size > OCAML_MAX_RECORD_FIELDS ? OCAML_SHAPE_ARRAY : OCAML_SHAPE_NONE;
}
