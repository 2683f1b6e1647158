/*
 * Allocation in the heap. Each form is a safepoint, and returns NULL when memory has run out,
 * leaving the heap valid. Until the next safepoint, plain assignments may fill in a new object.
 */
#ifndef HRT_ALLOC_H
#define HRT_ALLOC_H

#include <hrt/mutator.h>
#include <hrt/types.h>

HEAP_API_BEGIN

/* An array of `length` elements, all zero like its other fields. */
void *hrt_alloc_array(struct hrt_mutator *mutator, const struct hrt_type *type, size_t length);

/* The slow path of HRT_MAKE, which takes `size` bytes of fields from the mutator's `staging`. */
void *hrt_make_slow(struct hrt_mutator *mutator, const struct hrt_type *type, size_t size);

/* The bytes that an object takes, or 0 if `length` is too great. A record's length is 0. */
size_t hrt_object_size(const struct hrt_type *type, size_t length);

/* Writes the header of such an object at `memory`, and zeroes the rest of it. */
void hrt_object_init(void *memory, const struct hrt_type *type, size_t length);

/* Fills a gap before an aligned object, so that a run can still be walked. */
void hrt_padding_init(void *memory, size_t bytes);

/* How far ahead of the cursor memory is fetched. */
enum {
    HRT_PREFETCH_BYTES = 1536
};

DECODE_INLINE bool hrt_fits(const struct hrt_mutator *mutator, uintptr_t cursor,
                            const struct hrt_type *type) {
    uintptr_t limit = __atomic_load_n(&mutator->shared.limit.word, __ATOMIC_RELAXED);
    return __builtin_expect(cursor + type->reach <= limit, 1);
}

/* A record whose fields are all zero. */
DECODE_INLINE void *hrt_alloc(struct hrt_mutator *mutator, const struct hrt_type *type) {
    uintptr_t cursor = mutator->shared.cursor.word;
    if (!hrt_fits(mutator, cursor, type)) {
        void *object = hrt_alloc_array(mutator, type, 0);
        hrt_order_stores(); /* a tail call would lose the allocation site */
        return object;
    }
    size_t bytes = type->bytes;
    __builtin_prefetch((char *)cursor + HRT_PREFETCH_BYTES, 1);
    memcpy((void *)cursor, type->header, sizeof(hrt_header));
    for (size_t offset = sizeof(hrt_header); offset < bytes; offset += DECODE_GRANULE) {
        memset((char *)cursor + offset, 0, DECODE_GRANULE);
        hrt_order_stores(); /* also keeps this short loop from becoming a call */
    }
    hrt_order_stores();
    mutator->shared.cursor.word = cursor + bytes;
    return (void *)cursor;
}

/*
 * Generated code can keep the cursor in a register: load it, allocate with HRT_MAKE_AT, and save it
 * before any other call that is a safepoint, loading it again afterwards.
 */
typedef struct {
    uintptr_t next;
} hrt_cursor;

DECODE_INLINE hrt_cursor hrt_cursor_load(struct hrt_mutator *mutator) {
    mutator->shared.cursor_may_lag.word = 1;
    hrt_order_stores();
    hrt_cursor cursor = {mutator->shared.cursor.word};
    return cursor;
}

DECODE_INLINE void hrt_cursor_save(struct hrt_mutator *mutator, hrt_cursor cursor) {
    hrt_order_stores();
    mutator->shared.cursor.word = cursor.next;
}

/* A word at a time: as one block, fields that were just computed would go through the stack. */
DECODE_INLINE void hrt_copy_fields(void *object, const void *model, size_t size) {
#pragma GCC unroll 64
    for (size_t offset = sizeof(hrt_header); offset < size; offset += sizeof(hrt_word)) {
        uintptr_t word;
        memcpy(&word, (const char *)model + offset, sizeof word);
        __asm__("" : "+r"(word)); /* nor should they be gathered into a vector */
        memcpy((char *)object + offset, &word, sizeof word);
    }
}

/* Builds a copy of the struct at `model` in memory that has room, and returns the next address. */
DECODE_INLINE uintptr_t hrt_object_fill(void *object, const struct hrt_type *type,
                                        const void *model, size_t size) {
    size_t bytes = (size + DECODE_GRANULE - 1) & ~(size_t)(DECODE_GRANULE - 1);
    if (!object) {
        __builtin_unreachable(); /* spares the caller its test for failure */
    }
    __builtin_prefetch((char *)object + HRT_PREFETCH_BYTES, 1);
    memcpy(object, type->header, sizeof(hrt_header));
    hrt_order_stores();
    hrt_copy_fields(object, model, size);
    memset((char *)object + size, 0, bytes - size);
    return (uintptr_t)object + bytes;
}

/* A copy of the struct at `model`, whose own header is ignored. `size` is the struct's. */
DECODE_INLINE void *hrt_make_at(struct hrt_mutator *mutator, hrt_cursor *cursor,
                                const struct hrt_type *type, const void *model, size_t size) {
    void *object = (void *)cursor->next;
    if (hrt_fits(mutator, cursor->next, type)) {
        cursor->next = hrt_object_fill(object, type, model, size);
        return object;
    }
    hrt_copy_fields(mutator->staging, model, size);
    hrt_cursor_save(mutator, *cursor);
    object = hrt_make_slow(mutator, type, size);
    cursor->next = mutator->shared.cursor.word;
    return object;
}

DECODE_INLINE void *hrt_make(struct hrt_mutator *mutator, const struct hrt_type *type,
                             const void *model, size_t size) {
    hrt_cursor cursor = {mutator->shared.cursor.word};
    void *object = hrt_make_at(mutator, &cursor, type, model, size);
    hrt_cursor_save(mutator, cursor);
    return object;
}

/* A struct's size; fails to compile if the struct is too big for HRT_MAKE. */
#define HRT_MAKE_SIZE(c_type)                                                                      \
    sizeof(char[sizeof(c_type) <= HRT_MAX_MAKE_BYTES ? (int)sizeof(c_type) : -1])

/*
 * The quickest way to make a record, from designated initialisers:
 *
 *     struct pair *pair = HRT_MAKE(mutator, pair_type, struct pair, .next = list, .weight = 1.5);
 *
 * The references among them need no root: they are kept alive and updated if this collects. But an
 * initialiser must not itself allocate.
 */
#define HRT_MAKE(mutator, type, c_type, ...)                                                       \
    ((c_type *)hrt_make(mutator, type, &(c_type){__VA_ARGS__}, HRT_MAKE_SIZE(c_type)))

#define HRT_MAKE_AT(mutator, cursor, type, c_type, ...)                                            \
    ((c_type *)hrt_make_at(mutator, cursor, type, &(c_type){__VA_ARGS__}, HRT_MAKE_SIZE(c_type)))

HEAP_API_END

#endif
