#include "plan.h"

#include "block.h"
#include "wire.h"

struct hrt_value_plan hrt_value_plan_of(const struct hrt_type *type) {
    struct hrt_value_plan plan = {
        .signature = hrt_wire_type_signature(type),
        .owns_name = hrt_type_named(type->name) == NULL,
    };
    for (size_t index = 0; index + (type->element_words != 0) < type->field_count; index++) {
        const struct decode_field_record *field = &type->fields[index];
        if (field_is_traced(field)) {
            plan.traced_count++;
        } else if (field_is_structural(type, field)) {
            plan.number_count++;
        }
    }
    return plan;
}
