#include "rules.h"

enum {
    AT_REST = 1 << HEAP_QUIESCENT | 1 << HEAP_MUTATING,
    /* What is missing from a torn view is never blamed, so the rest can still be judged. */
    BETWEEN_COLLECTIONS = AT_REST | 1 << HEAP_TORN,
    ALWAYS = BETWEEN_COLLECTIONS | 1 << HEAP_COLLECTING,
};

const struct heap_rule check_rules[RULE_COUNT] = {
    [RULE_METADATA] = {"metadata", HEAP_SEVERITY_ERROR, BETWEEN_COLLECTIONS,
                       "The runtime's own tables and lists agree with each other"},
    [RULE_HEADER] = {"header", HEAP_SEVERITY_ERROR, ALWAYS,
                     "Every object starts with a header that fits its type and its place"},
    [RULE_CONTENTS] = {"contents", HEAP_SEVERITY_ERROR, ALWAYS,
                       "Strings, closures and custom blocks have the form that their tag promises"},
    [RULE_STRUCT_LAYOUT] = {"struct-layout", HEAP_SEVERITY_ERROR, ALWAYS,
                            "A type's pfbits agree with the members of the C struct that it names"},
    [RULE_FORWARDING] = {"forwarding", HEAP_SEVERITY_ERROR, BETWEEN_COLLECTIONS,
                         "No object is forwarded outside a collection"},
    [RULE_REGION_STACK] = {"region-stack", HEAP_SEVERITY_ERROR, ALWAYS,
                           "Each thread's regions lie in order within its local stack"},
    [RULE_REGION_END] = {"region-end", HEAP_SEVERITY_ERROR, ALWAYS,
                         "Regions end once, innermost first, on the thread that began them"},
    [RULE_REGION_ESCAPE] = {"region-escape", HEAP_SEVERITY_ERROR, BETWEEN_COLLECTIONS,
                            "Nothing in the heap refers to a local"},
    [RULE_REGION_ORDER] = {"region-order", HEAP_SEVERITY_ERROR, BETWEEN_COLLECTIONS,
                           "No local refers into a younger region, or into another thread's"},
    [RULE_REGION_DANGLING] = {"region-dangling", HEAP_SEVERITY_ERROR, BETWEEN_COLLECTIONS,
                              "Nothing refers to a local whose region has ended"},
    [RULE_UNFILLED] = {"unfilled", HEAP_SEVERITY_ERROR, ALWAYS,
                       "An object is filled in before it becomes reachable"},
    [RULE_TRACED_FLOAT] = {"traced-float", HEAP_SEVERITY_ERROR, ALWAYS,
                           "No traced slot holds a bare double"},
    [RULE_NULL_VALUE] = {"null-value", HEAP_SEVERITY_ERROR, ALWAYS,
                         "On OCaml 5, no root or field holds NULL"},
    [RULE_WILD_POINTER] = {"wild-pointer", HEAP_SEVERITY_ERROR, ALWAYS,
                           "References point into the heap"},
    [RULE_MISALIGNED_POINTER] = {"misaligned-pointer", HEAP_SEVERITY_ERROR, ALWAYS,
                                 "References are aligned as their tag scheme demands"},
    [RULE_INTERIOR_POINTER] = {"interior-pointer", HEAP_SEVERITY_ERROR, ALWAYS,
                               "References point at the start of an object"},
    [RULE_DANGLING_POINTER] = {"dangling-pointer", HEAP_SEVERITY_ERROR, ALWAYS,
                               "No reference points at freed or vacated memory"},
    [RULE_EPHEMERON] = {"ephemeron", HEAP_SEVERITY_ERROR, BETWEEN_COLLECTIONS,
                        "An ephemeron whose keys are alive still has its data"},
    [RULE_MISSED_BARRIER] = {"missed-barrier", HEAP_SEVERITY_ERROR, BETWEEN_COLLECTIONS,
                             "Every reference from an old object to a young one is remembered"},
    [RULE_REMEMBERED_SET] = {"remembered-set", HEAP_SEVERITY_ERROR, BETWEEN_COLLECTIONS,
                             "Every entry of a remembered set is a slot of an old object"},
    [RULE_UNMARKED_LINE] = {"unmarked-line", HEAP_SEVERITY_ERROR, BETWEEN_COLLECTIONS,
                            "Every line under a live survivor is marked"},
    [RULE_STALE_LINE] = {"stale-line", HEAP_SEVERITY_ERROR, BETWEEN_COLLECTIONS,
                         "Every marked line has a survivor on it"},
    [RULE_PIN] = {"pin", HEAP_SEVERITY_ERROR, BETWEEN_COLLECTIONS,
                  "Every pin holds an object that has not moved"},
    [RULE_UNTRACED_POINTER] = {"untraced-pointer", HEAP_SEVERITY_WARNING, AT_REST,
                               "No untraced slot holds the only pointer to an object"},
    [RULE_REGION_UNENDED] = {"region-unended", HEAP_SEVERITY_WARNING, AT_REST,
                             "No open region keeps growing with locals that nothing uses"},
    [RULE_FOREIGN_POINTER] = {"foreign-pointer", HEAP_SEVERITY_NOTE, ALWAYS,
                              "No value is NULL or points outside the heap, which OCaml 4 allows"},
};

const struct heap_rule *heap_rule_at(size_t index) {
    return index < RULE_COUNT ? &check_rules[index] : NULL;
}

const char *heap_severity_name(enum heap_severity severity) {
    static const char *const names[] = {"error", "warning", "note"};
    return names[severity];
}

const char *heap_verdict_name(enum heap_verdict verdict) {
    static const char *const names[] = {"clean", "corrupt", "inconclusive"};
    return names[verdict];
}
