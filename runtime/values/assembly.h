/*
 * A structure being built in the heap, object by object. Each is allocated blank and filled in
 * later through the barrier, so the heap is valid whenever this collects or gives up.
 *
 * The two stacks hold plain pointers. They become roots only when an allocation leaves the inline
 * path, as registering a root costs more than building a small structure.
 */
#ifndef VALUES_ASSEMBLY_H
#define VALUES_ASSEMBLY_H

#include "word_stack.h"

#include <hrt/alloc.h>

struct assembly {
    struct hrt_mutator *mutator;
    const char *name; /* of the roots */
    bool is_rooted;
    struct word_stack pending; /* not yet filled in */
    struct word_stack shared;  /* to be referred to again */
};

static inline void assembly_init(struct assembly *assembly, struct hrt_mutator *mutator,
                                 const char *name) {
    assembly->mutator = mutator;
    assembly->name = name;
    assembly->is_rooted = false;
    word_stack_init(&assembly->pending);
    word_stack_init(&assembly->shared);
}

void hrt_assembly_release(struct assembly *assembly);

bool hrt_assembly_grow(struct assembly *assembly, struct word_stack *stack);
void *hrt_assembly_alloc(struct assembly *assembly, const struct hrt_type *type, size_t length);

/* `stack` is one of the two. False when out of memory. */
DECODE_INLINE bool assembly_push(struct assembly *assembly, struct word_stack *stack,
                                 const void *object) {
    if (__builtin_expect(stack->top == stack->end, 0) && !hrt_assembly_grow(assembly, stack)) {
        return false;
    }
    *stack->top = (uintptr_t)object;
    hrt_order_stores();
    stack->top++;
    return true;
}

/* A blank object, or NULL when out of memory. A safepoint. */
DECODE_INLINE void *assembly_alloc(struct assembly *assembly, const struct hrt_type *type,
                                   size_t length) {
    struct hrt_mutator *mutator = assembly->mutator;
    return length == 0 && hrt_fits(mutator, mutator->shared.cursor.word, type)
               ? hrt_alloc(mutator, type)
               : hrt_assembly_alloc(assembly, type, length);
}

#endif
