/*
 * Weak references and ephemerons are records of a type registered as HRT_WEAK or HRT_EPHEMERON.
 * They are allocated, read and stored to like any other, and may have further, ordinary fields.
 *
 * The first field does not keep its referent alive, and becomes zero in the collection that finds
 * the referent dead, before any finalizer can see it. An ephemeron's second field is kept alive
 * only while the first one's referent is, and becomes zero with it. Neither can be a local.
 */
#ifndef HRT_WEAK_H
#define HRT_WEAK_H

#include <hrt/types.h>

HEAP_API_BEGIN

/* Ready-made forms for plain pointers. */
struct hrt_weak {
    hrt_header header;
    void *target;
};

struct hrt_ephemeron {
    hrt_header header;
    void *key;
    void *value;
};

/* Each registers a type for the struct above, as hrt_type_register does. */
const struct hrt_type *hrt_weak_type_register(const char *name, struct heap_error *error);
const struct hrt_type *hrt_ephemeron_type_register(const char *name, struct heap_error *error);

HEAP_API_END

#endif
