/*
 * What keeps objects alive: named roots for long-lived variables, a shadow stack for those of a
 * call, and pins. The collector updates roots when objects move. Stores to them need no barrier,
 * and nothing here is a safepoint.
 */
#ifndef HRT_ROOTS_H
#define HRT_ROOTS_H

#include <hrt/mutator.h>
#include <hrt/types.h>

HEAP_API_BEGIN

/* Slots outside the heap. They must hold valid words from now until the root is removed. */
struct hrt_root_spec {
    const char *name; /* copied */
    void *slots;
    size_t count;
    const void *end; /* for a stack, instead of `count`: the address of its top pointer */
    hrt_scheme scheme;
};

/* False if memory has run out. */
bool hrt_root_register(const struct hrt_root_spec *spec);

/* The same for one plain pointer, given the variable's address. */
bool hrt_root_add(const char *name, void *variable);

/* Removes the root whose slots start at this address. False if there is none. */
bool hrt_root_remove(void *slots);

/*
 * Keeps a heap object alive and in place until as many calls of hrt_unpin. False if memory has run
 * out, or if the object was not pinned.
 */
bool hrt_pin(void *object);
bool hrt_unpin(void *object);

/* An entry of the shadow stack, valid until it is popped. */
typedef struct decode_shadow_entry *hrt_handle;

/* Where the next entry will go, for hrt_shadow_unwind after a longjmp or at the end of a scope. */
DECODE_INLINE hrt_handle hrt_shadow_mark(const struct hrt_mutator *mutator) {
    return (hrt_handle)mutator->shared.shadow_top.word;
}

/*
 * A push by code that keeps the mark in a register, and so spares itself the load. The mark is then
 * `mark + 1`. Like the native stack, the shadow stack ends in a guard page.
 */
DECODE_INLINE hrt_handle hrt_push_at(struct hrt_mutator *mutator, hrt_handle mark,
                                     hrt_scheme scheme, uintptr_t value) {
    mark->value.word = value;
    mark->origin = (uintptr_t)__builtin_dwarf_cfa() | (uint64_t)scheme.index
                                                          << DECODE_SHADOW_SCHEME_SHIFT;
    hrt_order_stores();
    mutator->shared.shadow_top.word = (uintptr_t)(mark + 1);
    return mark;
}

DECODE_INLINE hrt_handle hrt_push_tagged(struct hrt_mutator *mutator, hrt_scheme scheme,
                                         uintptr_t value) {
    return hrt_push_at(mutator, hrt_shadow_mark(mutator), scheme, value);
}

DECODE_INLINE hrt_handle hrt_push(struct hrt_mutator *mutator, const void *object) {
    return hrt_push_tagged(mutator, hrt_plain_scheme(), (uintptr_t)object);
}

DECODE_INLINE uintptr_t hrt_get_tagged(hrt_handle handle) {
    return handle->value.word;
}

DECODE_INLINE void *hrt_get(hrt_handle handle) {
    return (void *)hrt_get_tagged(handle);
}

DECODE_INLINE void hrt_set_tagged(hrt_handle handle, uintptr_t value) {
    hrt_order_stores();
    handle->value.word = value;
}

DECODE_INLINE void hrt_set(hrt_handle handle, const void *object) {
    hrt_set_tagged(handle, (uintptr_t)object);
}

/* Drops the entry at `mark`, if there is one, and all newer entries. */
DECODE_INLINE void hrt_shadow_unwind(struct hrt_mutator *mutator, hrt_handle mark) {
    mutator->shared.shadow_top.word = (uintptr_t)mark;
}

/* Drops `handle` and all newer entries, and returns what it held. */
DECODE_INLINE uintptr_t hrt_pop_tagged(struct hrt_mutator *mutator, hrt_handle handle) {
    uintptr_t value = hrt_get_tagged(handle);
    hrt_shadow_unwind(mutator, handle);
    return value;
}

DECODE_INLINE void *hrt_pop(struct hrt_mutator *mutator, hrt_handle handle) {
    return (void *)hrt_pop_tagged(mutator, handle);
}

HEAP_API_END

#endif
