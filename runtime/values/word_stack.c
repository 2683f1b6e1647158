#include "word_stack.h"

#include <string.h>

bool hrt_word_stack_grow(struct word_stack *stack, size_t extra) {
    size_t count = word_stack_count(stack);
    size_t capacity = 2 * (count + extra);
    bool is_initial = stack->base == stack->initial;
    uintptr_t *words = reallocarray(is_initial ? NULL : stack->base, capacity, sizeof *words);
    if (!words) {
        return false;
    }
    if (is_initial) {
        memcpy(words, stack->initial, count * sizeof *words);
    }
    stack->base = words;
    stack->top = words + count;
    stack->end = words + capacity;
    return true;
}
