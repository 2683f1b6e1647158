#include "rules.h"

#include "domains.h"
#include "names.h"
#include "spaces.h"
#include "tiling.h"
#include "units.h"
#include "variables.h"

#include "core/edges.h"

#include <inttypes.h>

static const char without_root[] = "C code kept a value across an allocation without CAMLparam, "
                                   "CAMLlocal or a global root";

static void refine_outside(const struct ocaml_runtime *runtime, struct diagnosis *diagnosis) {
    bool is_null = diagnosis->value->raw == 0;
    if (!ocaml_is_5(runtime)) {
        diagnosis->rule = RULE_FOREIGN_POINTER;
        diagnosis->message = is_null ? "is NULL" : diagnosis->message;
        diagnosis->cause = "C code stores its own pointers as values, which OCaml 5 forbids";
    } else if (is_null) {
        diagnosis->rule = RULE_NULL_VALUE;
        diagnosis->message = "is NULL, and OCaml 5 would read a header before it";
        diagnosis->cause = "a root or field was left as 0 rather than Val_unit";
    } else if (diagnosis->rule == RULE_TRACED_FLOAT) {
        diagnosis->cause = "an unboxed float was stored in a block that is not a float array";
    } else if (dump_span(runtime->dump, diagnosis->value->target).size > 0) {
        diagnosis->cause =
            "C memory used as a value, which OCaml 5 forbids, or a block since freed";
    }
}

/* Whether the walk of a chunk took a zero before `block` for a fragment, just after a block. */
static bool follows_zero(struct heap *heap, heap_addr block) {
    heap_addr header = heap_addr_minus(block, WORD);
    return heap_object_at(heap, header) == HEAP_NO_OBJECT &&
           heap_object_at(heap, heap_addr_minus(header, 1)) != HEAP_NO_OBJECT &&
           ocaml_probe(ocaml_of(heap), header, 0).raw == 0;
}

/* After a zeroed header, fields pass for the headers of blocks, to which nothing refers. */
static heap_addr origin_of_false_blocks(struct heap *heap, heap_id last, heap_addr fallback) {
    enum {
        MAX_FALSE_BLOCKS = 1024
    };
    for (heap_id id = last;
         id != HEAP_NO_OBJECT && last - id < MAX_FALSE_BLOCKS && !heap_is_reachable(heap, id);
         id--) {
        heap_addr field = heap_addr_minus(heap_object_address(heap, id), WORD);
        if (follows_zero(heap, field) && index_area_at(&heap->index, field)) {
            return field;
        }
    }
    return fallback;
}

/* Where blocks lie end to end, a header of another size passes for sound, and misleads the walk. */
static bool refine_misled(struct heap *heap, struct checker *checker, struct diagnosis *diagnosis) {
    heap_addr target = diagnosis->value->target;
    const struct area *area = index_area_at(&heap->index, target);
    bool is_chunk = area && ocaml_area_of(area).kind == OCAML_AREA_CHUNK;
    if (!area || (!is_chunk && area->space != OCAML_MINOR) || target.raw % WORD != 0) {
        return false;
    }
    heap_addr wiped = target;
    heap_id around = heap_object_at(heap, target);
    if (around != HEAP_NO_OBJECT && ocaml_is_likely_block(ocaml_of(heap), area, target)) {
        check_diagnose_swallowed(checker, diagnosis);
        wiped = origin_of_false_blocks(heap, around, target);
    }
    if (is_chunk && follows_zero(heap, wiped)) {
        diagnosis->rule = RULE_HEADER;
        diagnosis->origin = wiped;
        diagnosis->message = check_text(checker, "the header of %#" PRIx64 " is zero", wiped.raw);
        diagnosis->cause = "a write overran the end of the block before it";
    }
    return diagnosis->rule == RULE_HEADER;
}

static void refine(struct heap *heap, struct checker *checker, struct diagnosis *diagnosis) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    heap_addr target = diagnosis->value->target;
    const struct ocaml_domain *domain = ocaml_domain_holding(runtime, target);
    if (!index_area_at(&heap->index, target)) {
        refine_outside(runtime, diagnosis);
    } else if (refine_misled(heap, checker, diagnosis)) {
        return;
    } else if (domain && target.raw <= domain->young.raw && target.raw % WORD == 0) {
        diagnosis->message = "points into the vacated part of the minor heap";
        diagnosis->cause = "C code kept a value across an allocation without a root, or stored it "
                           "without caml_modify";
    } else if (diagnosis->rule == RULE_DANGLING_POINTER) {
        diagnosis->cause = without_root;
    } else if (diagnosis->rule == RULE_MISALIGNED_POINTER) {
        diagnosis->cause = "an exception result or an untagged integer was used as a value";
    }
}

static void report_flaws(const struct ocaml_runtime *runtime, struct checker *checker) {
    /* What depends on a missing word looks broken too. */
    bool has_gaps = dump_info(runtime->dump)->truncated_bytes > 0;
    for (size_t i = 0; i < runtime->flaw_count; i++) {
        has_gaps |= runtime->flaws[i].is_missing;
    }
    for (size_t i = 0; i < runtime->flaw_count; i++) {
        const struct ocaml_flaw *flaw = &runtime->flaws[i];
        if (has_gaps) {
            check_skip(checker, RULE_METADATA, true, "%s could not be found", flaw->what);
        } else {
            check_report(
                checker, RULE_METADATA, check_place_address(flaw->address),
                "a stray write, or C code that returned without CAMLreturn or freed a root",
                "%s cannot be followed at %#" PRIx64, flaw->what, flaw->address.raw);
        }
    }
}

static bool is_code(const struct ocaml_runtime *runtime, heap_addr address) {
    /* A plugin whose file is gone has no units. */
    return ocaml_unit_with_code(runtime, address) || dump_module_at(runtime->dump, address) ||
           ocaml_is_unsaved(runtime, address);
}

static bool has_operations(const struct ocaml_runtime *runtime, const struct ocaml_block *block,
                           heap_addr *last_good) {
    heap_addr operations = heap_addr_of(ocaml_field(block, 0));
    if (operations.raw == last_good->raw) {
        return true;
    }
    char identifier[2];
    bool is_good = ocaml_custom_identifier(runtime, block, identifier, sizeof identifier) ||
                   ocaml_is_unsaved(runtime, operations) ||
                   ocaml_is_unsaved(runtime, ocaml_probe(runtime, operations, 0));
    *last_good = is_good ? operations : *last_good;
    return is_good;
}

static void check_contents(struct heap *heap, struct checker *checker, heap_id object,
                           const struct ocaml_block *block, heap_addr *operations) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    if (block->tag < DECODE_OCAML_CLOSURE || ocaml_may_be_unfilled(runtime, block, 0)) {
        return;
    }
    const char *problem = ocaml_form_problem(runtime, block);
    if (!problem && block->tag == DECODE_OCAML_CLOSURE &&
        !is_code(runtime, heap_addr_of(ocaml_field(block, 0)))) {
        problem = "is a closure whose first word points to no code";
    } else if (!problem && block->tag == DECODE_OCAML_CUSTOM &&
               !has_operations(runtime, block, operations)) {
        problem = "is a custom block whose first word points to no operations";
    }
    if (problem) {
        check_report(checker, RULE_CONTENTS, check_place_object(heap, object),
                     block->tag == DECODE_OCAML_STRING
                         ? "C code wrote past the string's length, or its header was overwritten"
                         : "a stray write to the block or its header",
                     "%s", problem);
    }
}

static bool is_condemned(const struct heap *heap, heap_id object) {
    struct object_ref ref = index_ref(&heap->index, object);
    return ocaml_is_condemned(ocaml_of(heap), ref.address, ocaml_header_of(ref));
}

static void report_condemned(struct checker *checker, struct place place) {
    check_report(checker, RULE_DANGLING_POINTER, place, without_root,
                 "holds %#" PRIx64 ", a block that the collector has found dead and will free",
                 place.word);
}

static void report_condemned_fields(struct heap *heap, struct checker *checker, heap_id holder) {
    struct heap_object object = {0};
    ocaml_describe(heap, index_ref(&heap->index, holder), &object);
    for (uint64_t i = 0; i < object.field_count; i++) {
        struct heap_field field;
        heap_field(heap, holder, i, &field);
        if (field.object != HEAP_NO_OBJECT && is_condemned(heap, field.object)) {
            report_condemned(checker, check_place_field(heap, holder, i));
        }
    }
}

/* The trace has reached a dead block. The fault lies with whatever is alive and refers to one. */
static void blame_referrers_of_condemned(struct heap *heap, struct checker *checker) {
    for (size_t i = 0; i < heap->roots.count; i++) {
        heap_id object = heap_referent(heap, heap->roots.items[i].target);
        if (object != HEAP_NO_OBJECT && is_condemned(heap, object)) {
            report_condemned(checker, check_place_root(heap, i));
        }
    }
    struct edge_walk walk;
    edge_walk_init(&walk, heap);
    struct index_cursor cursor = index_cursor(&heap->index, 0, heap->index.object_count, true);
    heap_id blamed = HEAP_NO_OBJECT;
    for (size_t count; (count = index_cursor_next(&cursor, walk.batch.objects, walk.ids)) > 0;) {
        for (edge_walk_start(&walk, count); edge_walk_next(&walk);) {
            for (size_t i = 0; i < walk.edge_count; i++) {
                struct edge edge = walk.edges[i];
                if (edge.from != blamed && is_condemned(heap, edge.to) &&
                    !is_condemned(heap, edge.from)) {
                    report_condemned_fields(heap, checker, edge.from);
                    blamed = edge.from;
                }
            }
        }
    }
}

static void check_flagged(struct heap *heap, struct checker *checker) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    heap_addr operations = {0};
    bool has_condemned = false;
    for (size_t i = 0; i < heap->flagged_holders.count; i++) {
        heap_id object = heap->flagged_holders.items[i];
        struct object_ref ref = index_ref(&heap->index, object);
        struct ocaml_block block = ocaml_block_of(runtime, ref);
        has_condemned |= ocaml_is_condemned(runtime, ref.address, ocaml_header_of(ref));
        check_contents(heap, checker, object, &block, &operations);
    }
    if (has_condemned) {
        blame_referrers_of_condemned(heap, checker);
    }
}

static bool are_keys_alive(struct heap *heap, const struct ephemeron *ephemeron) {
    for (size_t i = 0; i < ephemeron->key_count; i++) {
        heap_id key = heap_referent(heap, heap->ephemeron_keys.items[ephemeron->first_key + i]);
        if (key != HEAP_NO_OBJECT && !heap_is_reachable(heap, key)) {
            return false;
        }
    }
    return true;
}

static void check_ephemeron(struct heap *heap, struct checker *checker,
                            const struct ephemeron *ephemeron) {
    heap_id object = heap_referent(heap, ephemeron->object);
    heap_addr data = ephemeron->data;
    if (heap_referent(heap, data) != HEAP_NO_OBJECT || !heap_is_reachable(heap, object) ||
        ocaml_resolve(heap, &data) != RESOLUTION_BROKEN || !are_keys_alive(heap, ephemeron) ||
        (!ocaml_is_5(ocaml_of(heap)) && !index_area_at(&heap->index, data))) {
        return;
    }
    struct diagnosis diagnosis = {check_place_field(heap, object, OCAML_EPHEMERON_DATA),
                                  .value = &(struct heap_field){.target = data}};
    if (refine_misled(heap, checker, &diagnosis)) {
        check_blame_misleading_header(checker, &diagnosis);
        return;
    }
    const char *keys = "it has no key that can die";
    if (ephemeron->key_count > 0) {
        heap_addr first = heap->ephemeron_keys.items[ephemeron->first_key];
        keys =
            check_text(checker, "its key, %s, is alive%s", check_describe_address(checker, first),
                       ephemeron->key_count > 1 ? " as are the others" : "");
    }
    check_report(checker, RULE_EPHEMERON, diagnosis.place,
                 "the collector, or C code that bypassed caml_ephemeron_set_data, lost the data",
                 "is reachable and %s, but its data %#" PRIx64 " points to %s", keys, data.raw,
                 check_describe_address(checker, data));
}

bool ocaml_check(struct heap *heap, struct checker *checker, struct heap_error *error) {
    const struct ocaml_runtime *runtime = ocaml_of(heap);
    if (runtime->doubt) {
        check_doubt(checker, runtime->doubt);
    } else if (runtime->is_untested) {
        check_doubt(checker, "this version of OCaml is untested, and may have other invariants");
    }
    report_flaws(runtime, checker);
    check_references(checker, refine);
    check_flagged(heap, checker);
    if (runtime->is_collecting) {
        static const enum rule lapsing[] = {RULE_EPHEMERON, RULE_MISSED_BARRIER,
                                            RULE_REMEMBERED_SET};
        for (size_t i = 0; i < COUNT_OF(lapsing); i++) {
            check_skip(checker, lapsing[i], false, "it does not hold during a collection");
        }
        return true;
    }
    for (size_t i = 0; i < heap->ephemerons.count; i++) {
        check_ephemeron(heap, checker, &heap->ephemerons.items[i]);
    }
    return ocaml_check_generations(heap, checker) || heap_fail_memory(error);
}
