#include "plan.h"

#include "block.h"
#include "wire.h"

static void plan_small_record(const struct hrt_type *type, struct hrt_value_plan *plan) {
    if (type->kind != HRT_RECORD || type->fixed_words > HRT_PLAN_WORDS ||
        type->header_words * sizeof(hrt_word) != sizeof(hrt_header)) {
        return;
    }
    for (size_t index = 0; index < type->field_count; index++) {
        const struct decode_field_record *field = &type->fields[index];
        if (!field_is_traced(field)) {
            continue;
        }
        struct decode_scheme scheme = hrt_schemes[field->scheme];
        if (scheme.kind == DECODE_SCHEME_TAGREF64 || scheme.pattern == 0) {
            return;
        }
        plan->words[field->offset / sizeof(hrt_word) - type->header_words] =
            (struct hrt_plan_word){scheme.pattern, (uintptr_t)decode_tag_mask(scheme)};
    }
    plan->small_words = (uint32_t)type->fixed_words;
}

struct hrt_value_plan hrt_value_plan_of(const struct hrt_type *type) {
    struct hrt_value_plan plan = {
        .signature = hrt_wire_type_signature(type),
        .name_length = strlen(type->name),
        .owns_name = hrt_type_named(type->name) == NULL,
    };
    for (size_t index = 0; index < type->field_count; index++) {
        const struct decode_field_record *field = &type->fields[index];
        bool is_element = type->element_words != 0 && index + 1 == type->field_count;
        if (field_is_structural(type, field) && !is_element) {
            plan.field_count++;
            plan.has_numbers = plan.has_numbers || !field_is_traced(field);
        }
        plan.has_references = plan.has_references || field_is_traced(field);
    }
    plan_small_record(type, &plan);
    return plan;
}
