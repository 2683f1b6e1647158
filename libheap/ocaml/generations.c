/* The write barrier: a minor collection must be able to find every reference to a young block. */
#include "rules.h"

#include "block.h"
#include "roots.h"
#include "spaces.h"
#include "units.h"
#include "variables.h"

#include <inttypes.h>

static const char bad_entry_cause[] = "caml_modify, Store_field or caml_initialize was used on "
                                      "memory that is not a field of a block";

/* NULL if the collector can safely update the slot. */
static const char *entry_problem(struct heap *heap, heap_addr slot) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    const struct area *area = index_area_at(&heap->index, slot);
    if (!area) {
        bool is_unknown = runtime->has_lost_areas || ocaml_is_unsaved(runtime, slot) ||
                          ocaml_may_be_in_lost_unit(runtime, slot);
        return is_unknown ? NULL : "outside the heap";
    }
    if (area->saved.size < area->range.size || heap->damage.count > 0) {
        return NULL;
    }
    heap_id object = heap_object_at(heap, slot);
    if (object == HEAP_NO_OBJECT || area->space == OCAML_MINOR) {
        return "no field of an old block";
    }
    struct ocaml_block block = ocaml_block_as_stored(index_ref(&heap->index, object));
    bool is_value = slot.raw % WORD == 0 && slot.raw >= block.address.raw &&
                    (slot.raw - block.address.raw) / WORD >= ocaml_first_value(runtime, &block);
    return is_value ? NULL : "no field that holds a value";
}

static void check_entry(struct heap *heap, struct checker *checker, heap_addr entry,
                        heap_addr slot) {
    const char *problem = entry_problem(heap, slot);
    if (problem) {
        check_report(checker, RULE_REMEMBERED_SET, check_place_word(entry, slot.raw),
                     bad_entry_cause, "a remembered set lists %#" PRIx64 ", which is %s: %s",
                     slot.raw, problem, check_describe_address(checker, slot));
    }
}

/* Adds a domain's entries to `slots`. False if they cannot all be read. */
static bool read_remembered(struct heap *heap, struct checker *checker,
                            const struct ocaml_domain *domain, struct map *slots) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    heap_addr table = ocaml_probe(runtime, domain->state, runtime->layout.at[STATE_REMEMBERED]);
    uint64_t first;
    uint64_t end;
    if (!dump_read_word(heap->dump, table, &first) ||
        !dump_read_word(heap->dump, ocaml_member_at(runtime, table, TABLE_NEXT_FREE), &end)) {
        return false;
    }
    struct dump_span span = dump_span(heap->dump, heap_addr_of(first));
    if (end - first > span.size) {
        return false;
    }
    for (uint64_t offset = 0; offset + WORD <= end - first; offset += WORD) {
        heap_addr slot = heap_addr_of(ocaml_word(span.bytes + offset));
        if (!map_find(slots, slot.raw)) {
            ocaml_put(runtime, slots, slot.raw, 1);
            check_entry(heap, checker, heap_addr_of(first + offset), slot);
        }
    }
    return true;
}

static bool is_young_block(const struct heap *heap, uint64_t value) {
    return !decode_ocaml_is_int(value) &&
           heap_range_contains(ocaml_of(heap)->young, heap_addr_of(value)) &&
           heap_referent(heap, heap_addr_of(value)) != HEAP_NO_OBJECT;
}

static void check_holder(struct heap *heap, struct checker *checker, heap_id holder,
                         const struct map *slots) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    struct ocaml_block block = ocaml_block_as_stored(index_ref(&heap->index, holder));
    /* Modules are initialised with plain stores, and the collector scans them as roots. */
    if (index_area_at(&heap->index, block.address)->space != OCAML_MAJOR) {
        return;
    }
    uint64_t first = 0;
    uint64_t count = 0;
    for (uint64_t i = ocaml_first_value(runtime, &block); i < block.size; i++) {
        if (is_young_block(heap, ocaml_field(&block, i)) &&
            !map_find(slots, block.address.raw + i * WORD) && count++ == 0) {
            first = i;
        }
    }
    if (count > 0) {
        struct place place = check_place_field(heap, holder, first);
        place.folded = count - 1;
        check_report(checker, RULE_MISSED_BARRIER, place,
                     "C code assigned to Field() where it needed Store_field or caml_modify",
                     "is old and holds the young block %#" PRIx64
                     ", but the slot is in no remembered set",
                     place.word);
    }
}

static void check_old_roots(struct heap *heap, struct checker *checker, const struct map *slots) {
    for (size_t i = 0; i < heap->roots.count; i++) {
        const struct root *root = &heap->roots.items[i];
        if (root->detail[0] == OCAML_ROOT_C_OLD && is_young_block(heap, root->raw) &&
            !map_find(slots, root->slot.raw)) {
            check_report(checker, RULE_MISSED_BARRIER, check_place_root(heap, i),
                         "it was assigned without caml_modify_generational_global_root",
                         "is listed as old but holds the young block %#" PRIx64, root->raw);
        }
    }
}

/* A C root can be on the old list and on another, and then a minor collection does see it. */
static bool add_young_roots(struct heap *heap, struct map *slots) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    for (size_t i = 0; i < heap->roots.count; i++) {
        const struct root *root = &heap->roots.items[i];
        if (root->detail[0] == OCAML_ROOT_C_GLOBAL) {
            ocaml_put(runtime, slots, root->slot.raw, 1);
        }
    }
    return !runtime->out_of_memory;
}

bool ocaml_check_generations(struct heap *heap, struct checker *checker) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    struct map slots = {0};
    bool is_complete = true;
    for (size_t i = 0; i < runtime->domains.count; i++) {
        is_complete &= read_remembered(heap, checker, &runtime->domains.items[i], &slots);
    }
    if (!is_complete) {
        check_skip(checker, RULE_MISSED_BARRIER, true, "a remembered set could not be read");
    } else if (add_young_roots(heap, &slots)) {
        for (size_t i = 0; i < heap->flagged_holders.count; i++) {
            check_holder(heap, checker, heap->flagged_holders.items[i], &slots);
        }
        check_old_roots(heap, checker, &slots);
    }
    map_deinit(&slots);
    return !runtime->out_of_memory;
}
