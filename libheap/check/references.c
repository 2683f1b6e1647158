/* References that lead to no object. The trace has found their holders; this says what is wrong. */
#include "findings.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

enum {
    MIN_UNFILLED_FIELDS = 4,
    /* Past this many, another error would change nothing but the time taken. */
    MAX_DIAGNOSED_ERRORS = 100000,
};

/* The errors in one object, of which the first few are kept. */
struct broken_fields {
    struct diagnosis first[MIN_UNFILLED_FIELDS - 1];
    uint64_t count;
    uint64_t last_field;
    bool all_alike;
};

static bool is_broken(const struct heap *heap, heap_addr target) {
    const struct extent *extent;
    enum resolution resolution = RESOLUTION_HARMLESS;
    if (index_find(&heap->index, target, &extent) == INDEX_NOWHERE) {
        heap_locate_indirect(heap, &target, &extent, &resolution);
    }
    return resolution == RESOLUTION_BROKEN;
}

/* Addresses and small integers read as tiny doubles, and most other junk as huge ones. */
static bool is_likely_double(const struct heap *heap, uint64_t word) {
    double magnitude = fabs(decode_double(word));
    return heap->index.word_shift == 3 && magnitude > 1e-12 && magnitude < 1e15;
}

static void diagnose_outside(struct checker *checker, struct diagnosis *diagnosis) {
    const struct heap_field *value = diagnosis->value;
    const char *text = check_describe_text(checker, value->raw);
    diagnosis->rule = RULE_WILD_POINTER;
    if (text) {
        diagnosis->message = check_text(checker, "points outside the heap and %s", text);
        diagnosis->cause = "a string overran its buffer";
    } else if (is_likely_double(checker->heap, value->raw)) {
        diagnosis->rule = RULE_TRACED_FLOAT;
        diagnosis->message = check_text(checker, "is declared a pointer but reads as the double %g",
                                        decode_double(value->raw));
        diagnosis->cause = "the header or its pfbits describe a float as a pointer";
    } else {
        diagnosis->message = check_text(checker, "points outside the heap, to %s",
                                        check_describe_address(checker, value->target));
        diagnosis->cause = "a stray write, or a C pointer or integer stored as a reference";
    }
}

static void diagnose(struct checker *checker, struct diagnosis *diagnosis) {
    struct heap *heap = checker->heap;
    heap_addr target = diagnosis->value->target;
    if (!index_area_at(&heap->index, target)) {
        diagnose_outside(checker, diagnosis);
        return;
    }
    const char *where = check_describe_address(checker, target);
    if (target.raw % (1U << heap->index.word_shift) != 0) {
        diagnosis->rule = RULE_MISALIGNED_POINTER;
        diagnosis->message = check_text(checker, "is misaligned, and points %s%s",
                                        isdigit(*where) ? "" : "to ", where);
        diagnosis->cause = "a tag that the slot's scheme does not have, or byte arithmetic";
    } else if (heap_object_at(heap, target) != HEAP_NO_OBJECT) {
        diagnosis->rule = RULE_INTERIOR_POINTER;
        diagnosis->message =
            check_text(checker, "points %s%s", isdigit(*where) ? "" : "to ", where);
        diagnosis->cause = "a pointer to a field, or a stale one whose memory has been reused";
    } else {
        diagnosis->rule = RULE_DANGLING_POINTER;
        diagnosis->message = check_text(checker, "points to %s", where);
        diagnosis->cause = "a reference was kept across a collection without a root";
    }
}

void check_diagnose_swallowed(struct checker *checker, struct diagnosis *diagnosis) {
    heap_addr target = diagnosis->value->target;
    /* What covers its header is to blame: its fields may already have passed for a next object. */
    struct heap *heap = checker->heap;
    heap_id swallower = heap_object_at(heap, heap_addr_minus(target, heap->backend->header_offset));
    swallower = swallower == HEAP_NO_OBJECT ? heap_object_at(heap, target) : swallower;
    diagnosis->rule = RULE_HEADER;
    diagnosis->origin = heap_object_address(heap, swallower);
    diagnosis->message = check_text(
        checker, "its size takes in another object, at %#" PRIx64 ", which is still referred to",
        target.raw);
    diagnosis->cause = "a stray write changed its size";
}

/* False if there is nothing to report. */
static bool judge(struct checker *checker, check_refine *refine, struct diagnosis *diagnosis) {
    if (check_fold_into_damage(checker, diagnosis->value->target, diagnosis->place)) {
        return false;
    }
    diagnose(checker, diagnosis);
    refine(checker->heap, checker, diagnosis);
    if (diagnosis->rule == RULE_HEADER) {
        check_blame_misleading_header(checker, diagnosis);
    }
    diagnosis->value = NULL;
    return diagnosis->rule != RULE_COUNT && diagnosis->rule != RULE_HEADER;
}

static void report(struct checker *checker, const struct diagnosis *diagnosis) {
    check_report(checker, diagnosis->rule, diagnosis->place, diagnosis->cause,
                 "holds %#" PRIx64 ", which %s", diagnosis->place.word, diagnosis->message);
}

static void report_fields(struct checker *checker, struct broken_fields *broken) {
    struct diagnosis *first = &broken->first[0];
    if (broken->count < MIN_UNFILLED_FIELDS) {
        for (uint64_t i = 0; i < broken->count; i++) {
            report(checker, &broken->first[i]);
        }
        return;
    }
    first->place.folded = broken->count - 1;
    if (broken->all_alike && first->rule != RULE_WILD_POINTER) {
        report(checker, first);
        return;
    }
    check_report(checker, RULE_UNFILLED, first->place,
                 "the object became reachable before it was filled in, or was overwritten",
                 "%" PRIu64 " of the fields from %" PRIu64 " to %" PRIu64
                 " hold no valid reference; the first is %#" PRIx64 ", which %s",
                 broken->count, first->place.field, broken->last_field, first->place.word,
                 first->message);
}

static bool holds_broken_reference(const struct heap *heap, const struct heap_field *field) {
    return (field->kind == HEAP_FIELD_REF || field->kind == HEAP_FIELD_NULL) && !field->is_weak &&
           field->object == HEAP_NO_OBJECT && is_broken(heap, field->target);
}

static void check_holder(struct checker *checker, check_refine *refine, heap_id holder) {
    struct heap *heap = checker->heap;
    struct heap_object object = {0};
    heap->backend->describe(heap, index_ref(&heap->index, holder), &object);
    struct broken_fields broken = {.all_alike = true};
    for (uint64_t i = 0; i < object.field_count; i++) {
        struct heap_field field;
        heap_field(heap, holder, i, &field);
        if (!holds_broken_reference(heap, &field)) {
            continue;
        }
        if (broken.count < MAX_DIAGNOSED_ERRORS / 100) {
            struct diagnosis diagnosis = {check_place_field(heap, holder, i), .value = &field};
            if (!judge(checker, refine, &diagnosis)) {
                continue;
            }
            if (check_rules[diagnosis.rule].severity != HEAP_SEVERITY_ERROR) {
                report(checker, &diagnosis);
                continue;
            }
            if (broken.count < COUNT_OF(broken.first)) {
                broken.first[broken.count] = diagnosis;
            }
            broken.all_alike &= diagnosis.rule == broken.first[0].rule;
        }
        broken.count++;
        broken.last_field = i;
    }
    report_fields(checker, &broken);
}

static void check_root(struct checker *checker, check_refine *refine, size_t index) {
    struct heap *heap = checker->heap;
    const struct root *root = &heap->roots.items[index];
    /* A root with a word but no target holds an immediate. */
    if (root->is_conservative || (root->target.raw == 0 && root->raw != 0) ||
        !is_broken(heap, root->target)) {
        return;
    }
    struct heap_root described;
    struct heap_error error;
    if (!heap_root(heap, index, &described, &error)) {
        checker->lacks_memory = true;
        return;
    }
    struct diagnosis diagnosis = {check_place_root(heap, index), .value = &described.value};
    if (holds_broken_reference(heap, &described.value) && judge(checker, refine, &diagnosis)) {
        report(checker, &diagnosis);
    }
}

static bool has_seen_enough(const struct checker *checker) {
    return checker->error_count >= MAX_DIAGNOSED_ERRORS || checker->lacks_memory;
}

void check_references(struct checker *checker, check_refine *refine) {
    const struct heap *heap = checker->heap;
    for (size_t i = 0; i < heap->roots.count && !has_seen_enough(checker); i++) {
        check_root(checker, refine, i);
        check_discard_text(checker);
    }
    size_t done = 0;
    for (; done < heap->broken_holders.count && !has_seen_enough(checker); done++) {
        check_holder(checker, refine, heap->broken_holders.items[done]);
        check_discard_text(checker);
    }
    checker->unlisted += heap->broken_holders.count - done;
}
