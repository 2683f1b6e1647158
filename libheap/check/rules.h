/* The rules of both runtimes. Findings of equal severity are listed in this order. */
#ifndef CHECK_RULES_H
#define CHECK_RULES_H

#include <heap/check.h>

enum rule {
    RULE_METADATA,
    RULE_HEADER,
    RULE_CONTENTS,
    RULE_STRUCT_LAYOUT,
    RULE_FORWARDING,
    RULE_REGION_STACK,
    RULE_REGION_END,
    RULE_REGION_ESCAPE,
    RULE_REGION_ORDER,
    RULE_REGION_DANGLING,
    RULE_UNFILLED,
    RULE_TRACED_FLOAT,
    RULE_NULL_VALUE,
    RULE_WILD_POINTER,
    RULE_MISALIGNED_POINTER,
    RULE_INTERIOR_POINTER,
    RULE_DANGLING_POINTER,
    RULE_EPHEMERON,
    RULE_MISSED_BARRIER,
    RULE_REMEMBERED_SET,
    RULE_UNMARKED_LINE,
    RULE_STALE_LINE,
    RULE_PIN,
    RULE_UNTRACED_POINTER,
    RULE_REGION_UNENDED,
    RULE_FOREIGN_POINTER,
    RULE_COUNT,
};

extern const struct heap_rule check_rules[RULE_COUNT];

/* heap_check, without the rules whose bits are set in `omitted`. */
const struct heap_check *check_omitting(struct heap *heap, uint64_t omitted,
                                        struct heap_error *error);

#endif
