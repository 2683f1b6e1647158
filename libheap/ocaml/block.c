#include "block.h"

#include "domains.h"
#include "spaces.h"
#include "units.h"
#include "variables.h"

void ocaml_read_through_original(const struct ocaml_runtime *runtime, struct ocaml_block *block) {
    const uint64_t *original = map_find(&runtime->originals, block->address.raw);
    if (!original) {
        return;
    }
    struct dump_span span = dump_span(runtime->dump, heap_addr_of(*original));
    if (span.size / WORD >= block->size) {
        block->rest_address = heap_addr_of(*original);
        block->rest_bytes = span.bytes;
    }
}

bool ocaml_block_from(const struct heap *heap, uint64_t value, struct ocaml_block *out) {
    heap_addr target = heap_addr_of(value);
    const struct extent *extent = heap->index.extents.items;
    if (decode_ocaml_is_int(value) || heap_locate(heap, &target, &extent) == INDEX_NOWHERE) {
        return false;
    }
    *out = ocaml_block_of(ocaml_of(heap), index_ref_in(extent, target));
    return true;
}

static const char *closure_problem(const struct ocaml_runtime *runtime,
                                   const struct ocaml_block *block) {
    if (block->size < 2) {
        return "is too short for a closure";
    }
    uint64_t info = ocaml_field(block, 1);
    uint64_t start = decode_ocaml_closure_environment(info);
    bool has_start = runtime->series >= OCAML_4_12;
    if (!decode_ocaml_is_int(info) || (has_start && (start < 2 || start > block->size))) {
        return "is a closure whose second word does not give the start of its environment";
    }
    return NULL;
}

static const char *string_problem(const struct ocaml_block *block) {
    uint64_t last = block->size == 0 ? UINT64_MAX : ocaml_field(block, block->size - 1);
    uint64_t padding = last >> 56;
    /* Only the count is checked: C code often writes its own terminator over the zeros before. */
    return padding < WORD ? NULL : "is a string whose last byte is no count of padding";
}

const char *ocaml_form_problem(const struct ocaml_runtime *runtime,
                               const struct ocaml_block *block) {
    switch (block->tag) {
    case DECODE_OCAML_CLOSURE:
        return closure_problem(runtime, block);
    case DECODE_OCAML_STRING:
        return string_problem(block);
    case DECODE_OCAML_DOUBLE:
        return block->size == 1 ? NULL : "is a float of more than one word";
    case DECODE_OCAML_CUSTOM:
        if (block->size == 0 || ocaml_field(block, 0) == 0 || ocaml_field(block, 0) % WORD != 0) {
            return "is a custom block that does not start with a pointer to its operations";
        }
        return NULL;
    default:
        return NULL;
    }
}

const struct ocaml_slot *ocaml_suspended_slots(const struct ocaml_runtime *runtime,
                                               const struct ocaml_block *block, size_t *count) {
    const uint64_t *run = block->tag == DECODE_OCAML_CONTINUATION
                              ? map_find(&runtime->suspended_run, block->address.raw)
                              : NULL;
    *count = run ? (uint32_t)*run : 0;
    return run ? runtime->suspended.items + (*run >> 32) : NULL;
}

/* Whether `address` lies within `allocations` of the largest size from the newest block. */
static bool is_newest(const struct ocaml_runtime *runtime, heap_addr address,
                      uint64_t allocations) {
    const struct ocaml_domain *domain = ocaml_domain_holding(runtime, address);
    return domain && domain->is_allocating &&
           address.raw - domain->young.raw <= allocations * OCAML_MAX_YOUNG_WORDS * WORD;
}

bool ocaml_may_be_unfilled(const struct ocaml_runtime *runtime, const struct ocaml_block *block,
                           uint64_t index) {
    /* The collector keeps field 0 of the block that it is promoting in a register. */
    bool is_copy = block->rest_bytes != block->bytes;
    return (is_copy && index == 0) || is_newest(runtime, block->address, 1);
}

bool ocaml_is_safe_guess(const struct heap *heap, uint64_t value) {
    struct ocaml_block block;
    return ocaml_block_from(heap, value, &block) &&
           !ocaml_is_condemned(ocaml_of(heap), block.address, ocaml_word(block.bytes - WORD));
}

/* An infix header's size is its distance from the start of the closure. */
static bool leave_infix(uint64_t header, heap_addr *target) {
    if (decode_ocaml_tag(header) != DECODE_OCAML_INFIX || decode_ocaml_wosize(header) == 0) {
        return false;
    }
    *target = heap_addr_minus(*target, decode_ocaml_wosize(header) * WORD);
    return true;
}

static bool follow_promotion(const struct ocaml_runtime *runtime, heap_addr *target) {
    const struct ocaml_domain *domain = ocaml_domain_holding(runtime, *target);
    uint64_t header;
    if (!runtime->is_collecting || !domain ||
        (target->raw <= domain->young.raw && !domain->is_vacated) ||
        !dump_read_word(runtime->dump, heap_addr_minus(*target, WORD), &header) || header != 0) {
        return false;
    }
    *target = ocaml_probe(runtime, *target, 0);
    return true;
}

static bool find_block(const struct heap *heap, heap_addr address, struct ocaml_block *out) {
    const struct extent *extent = heap->index.extents.items;
    if (index_find(&heap->index, address, &extent) == INDEX_NOWHERE) {
        return false;
    }
    *out = ocaml_block_as_stored(index_ref_in(extent, address));
    return true;
}

/* The word before `target`, as it will be once the collector has finished any copy it lies in. */
static uint64_t word_before(const struct heap *heap, heap_addr target) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    uint32_t below = runtime->originals.count > 0 ? index_count_below(&heap->index, target) : 0;
    if (below > 0) {
        struct ocaml_block block = ocaml_block_of(runtime, index_ref(&heap->index, below - 1));
        uint64_t index = (target.raw - block.address.raw) / WORD - 1;
        if (index < block.size) {
            return ocaml_field(&block, index);
        }
    }
    return ocaml_probe(runtime, heap_addr_minus(target, WORD), 0).raw;
}

static enum resolution resolve_inside(const struct heap *heap, const struct area *area,
                                      heap_addr *target) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    heap_addr moved = *target;
    bool is_infix = leave_infix(word_before(heap, moved), &moved);
    uint64_t inner_words = (target->raw - moved.raw) / WORD;
    bool is_promoted = follow_promotion(runtime, &moved);
    struct ocaml_block block;
    if ((is_infix || is_promoted) && find_block(heap, moved, &block) &&
        (!is_infix || (block.tag == DECODE_OCAML_CLOSURE && inner_words < block.size))) {
        *target = moved;
        return RESOLUTION_MOVED;
    }
    /* A block that is saved only in part is not indexed, and starts who knows where. */
    bool is_cut = area->saved.size < area->range.size;
    return is_cut || is_newest(runtime, *target, 2) ? RESOLUTION_HARMLESS : RESOLUTION_BROKEN;
}

/* Empty arrays, and data that C code has given the header of a static block. */
static enum resolution resolve_outside(const struct ocaml_runtime *runtime, heap_addr target) {
    heap_addr header_address = heap_addr_minus(target, WORD);
    uint64_t header;
    if (!dump_read_word(runtime->dump, header_address, &header)) {
        return ocaml_is_unsaved(runtime, header_address) ? RESOLUTION_HARMLESS : RESOLUTION_BROKEN;
    }
    uint64_t room = dump_span(runtime->dump, header_address).size / WORD;
    bool is_static =
        decode_ocaml_color(header) == OCAML_UNMARKABLE && decode_ocaml_wosize(header) < room;
    return is_static || runtime->has_lost_areas ? RESOLUTION_HARMLESS : RESOLUTION_BROKEN;
}

enum resolution ocaml_resolve(const struct heap *heap, heap_addr *target) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    /* Before 4.12 a closure does not say which of its words are code pointers. */
    if (runtime->series < OCAML_4_12 && ocaml_unit_with_code(runtime, *target)) {
        return RESOLUTION_HARMLESS;
    }
    if (target->raw == 0 || target->raw % WORD != 0) {
        return RESOLUTION_BROKEN;
    }
    const struct area *area = index_area_at(&heap->index, *target);
    return area ? resolve_inside(heap, area, target) : resolve_outside(runtime, *target);
}
