/* The work left to do in a traversal. Small jobs never reach malloc. */
#ifndef VALUES_WORD_STACK_H
#define VALUES_WORD_STACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

struct word_stack {
    uintptr_t *base;
    uintptr_t *top;
    uintptr_t *end;
    uintptr_t initial[256];
};

static inline void word_stack_init(struct word_stack *stack) {
    stack->base = stack->initial;
    stack->top = stack->initial;
    stack->end = stack->initial + sizeof stack->initial / sizeof *stack->initial;
}

static inline void word_stack_release(struct word_stack *stack) {
    if (stack->base != stack->initial) {
        free(stack->base);
    }
}

static inline size_t word_stack_count(const struct word_stack *stack) {
    return (size_t)(stack->top - stack->base);
}

bool hrt_word_stack_grow(struct word_stack *stack, size_t extra);

/* Makes room for `extra` more words. False when out of memory. */
static inline bool word_stack_reserve(struct word_stack *stack, size_t extra) {
    return __builtin_expect((size_t)(stack->end - stack->top) >= extra, 1) ||
           hrt_word_stack_grow(stack, extra);
}

#endif
