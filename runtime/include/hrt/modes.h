/*
 * Allocation in either mode. With HRT_HEAP each form is the one of hrt/alloc.h or hrt/text.h. With
 * HRT_LOCAL it allocates in the innermost region and is not a safepoint. It then returns NULL at
 * the option local_limit, and for custom, weak and ephemeron types, which need the collector.
 */
#ifndef HRT_MODES_H
#define HRT_MODES_H

#include <hrt/alloc.h>
#include <hrt/text.h>

HEAP_API_BEGIN

enum hrt_mode {
    HRT_HEAP,
    HRT_LOCAL,
};

void *hrt_alloc_array_in(struct hrt_mutator *mutator, enum hrt_mode mode,
                         const struct hrt_type *type, size_t length);

struct hrt_text *hrt_text_new_in(struct hrt_mutator *mutator, enum hrt_mode mode,
                                 const struct hrt_type *type, const char *bytes, size_t length);

DECODE_INLINE void *hrt_alloc_in(struct hrt_mutator *mutator, enum hrt_mode mode,
                                 const struct hrt_type *type) {
    if (mode == HRT_HEAP) {
        return hrt_alloc(mutator, type);
    }
    uint64_t cursor = mutator->locals.shared.cursor;
    if (__builtin_expect(cursor + type->local_reach > mutator->locals.limit, 0)) {
        return hrt_alloc_array_in(mutator, HRT_LOCAL, type, 0);
    }
    void *object = (void *)(uintptr_t)cursor;
    memset(object, 0, type->bytes);
    memcpy(object, type->header, sizeof(hrt_header));
    hrt_order_stores();
    mutator->locals.shared.cursor = cursor + type->bytes;
    return object;
}

/* The slow path of a local HRT_MAKE_IN, which takes the fields from the mutator's `staging`. */
void *hrt_make_local_slow(struct hrt_mutator *mutator, const struct hrt_type *type, size_t size);

/*
 * As with hrt_cursor, generated code can keep the local stack's cursor in a register: load it,
 * allocate with HRT_MAKE_LOCAL_AT, and save it. Until then the runtime does not know of the new
 * locals, so call nothing else of it, and put them in no root or older object.
 */
typedef struct {
    uintptr_t next;
} hrt_local_cursor;

DECODE_INLINE hrt_local_cursor hrt_local_cursor_load(const struct hrt_mutator *mutator) {
    hrt_local_cursor cursor = {(uintptr_t)mutator->locals.shared.cursor};
    return cursor;
}

DECODE_INLINE void hrt_local_cursor_save(struct hrt_mutator *mutator, hrt_local_cursor cursor) {
    hrt_order_stores();
    mutator->locals.shared.cursor = cursor.next;
}

DECODE_INLINE void *hrt_make_local_at(struct hrt_mutator *mutator, hrt_local_cursor *cursor,
                                      const struct hrt_type *type, const void *model, size_t size) {
    void *object = (void *)cursor->next;
    if (__builtin_expect(cursor->next + type->local_reach <= mutator->locals.limit, 1)) {
        cursor->next = hrt_object_fill(object, type, model, size);
        return object;
    }
    hrt_copy_fields(mutator->staging, model, size);
    hrt_local_cursor_save(mutator, *cursor);
    object = hrt_make_local_slow(mutator, type, size);
    *cursor = hrt_local_cursor_load(mutator);
    return object;
}

DECODE_INLINE void *hrt_make_in(struct hrt_mutator *mutator, enum hrt_mode mode,
                                const struct hrt_type *type, const void *model, size_t size) {
    if (mode == HRT_HEAP) {
        return hrt_make(mutator, type, model, size);
    }
    hrt_local_cursor cursor = hrt_local_cursor_load(mutator);
    void *object = hrt_make_local_at(mutator, &cursor, type, model, size);
    hrt_local_cursor_save(mutator, cursor);
    return object;
}

#define HRT_MAKE_IN(mutator, mode, type, c_type, ...)                                              \
    ((c_type *)hrt_make_in(mutator, mode, type, &(c_type){__VA_ARGS__}, HRT_MAKE_SIZE(c_type)))

#define HRT_MAKE_LOCAL_AT(mutator, cursor, type, c_type, ...)                                      \
    ((c_type *)hrt_make_local_at(mutator, cursor, type, &(c_type){__VA_ARGS__},                    \
                                 HRT_MAKE_SIZE(c_type)))

/*
 * Copies to the heap `object` and the locals that it leads to, keeping their sharing and cycles. A
 * heap object or NULL is returned as it is. NULL when memory has run out. A safepoint.
 */
void *hrt_copy_to_heap(struct hrt_mutator *mutator, void *object);

HEAP_API_END

#endif
