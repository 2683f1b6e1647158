/* Strings of bytes, which the inspector shows and searches as text. */
#ifndef HRT_TEXT_H
#define HRT_TEXT_H

#include <hrt/mutator.h>
#include <hrt/types.h>

HEAP_API_BEGIN

/* An object of any type that was registered as HRT_TEXT. */
struct hrt_text {
    hrt_header header;
    uintptr_t length;
    char bytes[]; /* followed by a NUL */
};

/* The elements of a text of `length` bytes, for allocating one in another way. */
static inline size_t hrt_text_words(size_t length) {
    return length / sizeof(uintptr_t) + 1;
}

/*
 * Copies `length` bytes, or leaves zeros if `bytes` is NULL. As this is a safepoint, they must not
 * lie in an object that can move. NULL when memory has run out.
 */
struct hrt_text *hrt_text_new(struct hrt_mutator *mutator, const struct hrt_type *type,
                              const char *bytes, size_t length);

HEAP_API_END

#endif
