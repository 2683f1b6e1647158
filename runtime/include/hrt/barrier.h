/*
 * The write barrier. Every store to a pointer or tagged field goes through it, except those that
 * fill in an object before the first safepoint after its allocation. It is not a safepoint.
 */
#ifndef HRT_BARRIER_H
#define HRT_BARRIER_H

#include <hrt/mutator.h>
#include <hrt/types.h>

HEAP_API_BEGIN

void hrt_store_slow(struct hrt_mutator *mutator, void *holder, void *slot, uintptr_t value);

/* Stores `value` in `slot`, which is a field or element of the object `holder`. */
DECODE_INLINE void hrt_store(struct hrt_mutator *mutator, void *holder, void *slot,
                             uintptr_t value) {
    if (*(const hrt_word *)holder & mutator->barrier_mask) {
        hrt_store_slow(mutator, holder, slot, value);
    } else {
        hrt_order_stores();
        *(hrt_word *)slot = value;
    }
}

/*
 * `holder->member = value`, with the same type checking. `value` is evaluated first, so it may
 * allocate if `holder` is read from a root.
 */
#define HRT_SET(mutator, holder, member, value)                                                    \
    do {                                                                                           \
        __typeof__((holder)->member) hrt_new_value = (value);                                      \
        __typeof__(&*(holder)) hrt_holder = (holder);                                              \
        static_assert(sizeof hrt_new_value == sizeof(hrt_word), "the field must be one word");     \
        uintptr_t hrt_new_word;                                                                    \
        memcpy(&hrt_new_word, &hrt_new_value, sizeof hrt_new_word);                                \
        hrt_store(mutator, hrt_holder, &hrt_holder->member, hrt_new_word);                         \
    } while (0)

HEAP_API_END

#endif
