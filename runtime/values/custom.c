#include "custom.h"

#include <hrt/alloc.h>
#include <hrt/finalizers.h>

static void finalize(void *object, void *type) {
    ((const struct hrt_type *)type)->ops->finalize(object);
}

bool hrt_custom_adopt(struct hrt_mutator *mutator, void *object, size_t external_bytes) {
    const struct hrt_type *type = hrt_type_of(object);
    bool has_finalize = type->ops->finalize;
    if ((!has_finalize && external_bytes == 0) ||
        hrt_destructor_add(mutator, object, has_finalize ? finalize : NULL, (void *)(uintptr_t)type,
                           external_bytes)) {
        return true;
    }
    if (has_finalize) {
        type->ops->finalize(object);
    }
    return false;
}

void *hrt_custom_alloc(struct hrt_mutator *mutator, const struct hrt_type *type,
                       size_t external_bytes) {
    void *object = hrt_alloc(mutator, type);
    return object && hrt_custom_adopt(mutator, object, external_bytes) ? object : NULL;
}
