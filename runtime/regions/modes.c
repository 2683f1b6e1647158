/* The slow paths of local allocation. */
#include "stack.h"

#include <hrt/modes.h>

/* A blank object at the cursor, which the inspector sees only once it is published. */
static void *place(struct hrt_locals *locals, const struct hrt_type *type, size_t length,
                   size_t bytes) {
    bool needs_collector =
        type->kind == HRT_CUSTOM || type->kind == HRT_WEAK || type->kind == HRT_EPHEMERON;
    if (needs_collector || bytes == 0 || bytes > SIZE_MAX - type->alignment) {
        return NULL;
    }
    /* A change of arena changes the padding, so leave room for the most there can be. */
    size_t room = bytes + type->alignment - DECODE_GRANULE;
    if (room > locals->limit - locals->shared.cursor && !hrt_arenas_make_room(locals, room)) {
        return NULL;
    }
    char *start = (char *)(uintptr_t)locals->shared.cursor;
    size_t padding = -(uintptr_t)start & (type->alignment - 1);
    if (padding != 0) {
        hrt_padding_init(start, padding);
    }
    hrt_object_init(start + padding, type, length);
    return start + padding;
}

static void *publish(struct hrt_locals *locals, void *object, size_t bytes) {
    if (object) {
        hrt_order_stores();
        locals->shared.cursor = (uintptr_t)object + bytes;
    }
    return object;
}

void *hrt_alloc_array_in(struct hrt_mutator *mutator, enum hrt_mode mode,
                         const struct hrt_type *type, size_t length) {
    if (mode == HRT_HEAP) {
        return hrt_alloc_array(mutator, type, length);
    }
    size_t bytes = hrt_object_size(type, length);
    return publish(&mutator->locals, place(&mutator->locals, type, length, bytes), bytes);
}

void *hrt_make_local_slow(struct hrt_mutator *mutator, const struct hrt_type *type, size_t size) {
    if (size > type->bytes || type->bytes - size >= DECODE_GRANULE) {
        __builtin_trap(); /* this is another type's struct, and would corrupt the stack */
    }
    char *object = place(&mutator->locals, type, 0, type->bytes);
    if (object) {
        size_t header_bytes = type->header_words * sizeof(hrt_word);
        memcpy(object + header_bytes, (char *)mutator->staging + header_bytes, size - header_bytes);
    }
    return publish(&mutator->locals, object, type->bytes);
}

struct hrt_text *hrt_text_new_in(struct hrt_mutator *mutator, enum hrt_mode mode,
                                 const struct hrt_type *type, const char *bytes, size_t length) {
    if (mode == HRT_HEAP) {
        return hrt_text_new(mutator, type, bytes, length);
    }
    size_t size = hrt_object_size(type, hrt_text_words(length));
    struct hrt_text *text = place(&mutator->locals, type, hrt_text_words(length), size);
    if (text) {
        text->length = length;
    }
    if (text && bytes) {
        memcpy(text->bytes, bytes, length);
    }
    return publish(&mutator->locals, text, size);
}
