/* What the structural operations work out about a type once, when it is registered. */
#ifndef VALUES_PLAN_H
#define VALUES_PLAN_H

#include <hrt/types.h>

struct hrt_value_plan {
    uint32_t signature;    /* of its kind and fields, for the serialized format */
    uint32_t number_count; /* of the fields before any elements that are structural but untraced */
    uint32_t traced_count; /* likewise */
    bool owns_name;        /* no earlier type has it */
};

/* For a complete type that is not yet published. */
struct hrt_value_plan hrt_value_plan_of(const struct hrt_type *type);

#endif
