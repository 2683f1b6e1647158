#include "assembly.h"

#include <hrt/roots.h>

static bool add_root(const struct assembly *assembly, struct word_stack *stack) {
    struct hrt_root_spec root = {.name = assembly->name, .slots = stack->base, .end = &stack->top};
    return hrt_root_register(&root);
}

static bool add_roots(struct assembly *assembly) {
    if (!add_root(assembly, &assembly->pending)) {
        return false;
    }
    assembly->is_rooted = add_root(assembly, &assembly->shared);
    if (!assembly->is_rooted) {
        hrt_root_remove(assembly->pending.base);
    }
    return assembly->is_rooted;
}

static void remove_roots(struct assembly *assembly) {
    if (assembly->is_rooted) {
        hrt_root_remove(assembly->shared.base);
        hrt_root_remove(assembly->pending.base);
        assembly->is_rooted = false;
    }
}

void hrt_assembly_release(struct assembly *assembly) {
    remove_roots(assembly);
    word_stack_release(&assembly->pending);
    word_stack_release(&assembly->shared);
}

bool hrt_assembly_grow(struct assembly *assembly, struct word_stack *stack) {
    remove_roots(assembly);
    return hrt_word_stack_grow(stack, 1);
}

/* The inline path of allocation, for any length. NULL if the object does not suit it. */
static void *bump(struct hrt_mutator *mutator, const struct hrt_type *type, size_t length) {
    size_t bytes = hrt_object_size(type, length);
    uintptr_t cursor = mutator->shared.cursor.word;
    if (bytes == 0 || bytes > DECODE_LINE_BYTES || type->alignment != DECODE_GRANULE ||
        cursor + bytes > __atomic_load_n(&mutator->shared.limit.word, __ATOMIC_RELAXED)) {
        return NULL;
    }
    hrt_object_init((void *)cursor, type, length);
    hrt_cursor_save(mutator, (hrt_cursor){cursor + bytes});
    return (void *)cursor;
}

void *hrt_assembly_alloc(struct assembly *assembly, const struct hrt_type *type, size_t length) {
    void *object = bump(assembly->mutator, type, length);
    if (!object && (assembly->is_rooted || add_roots(assembly))) {
        object = hrt_alloc_array(assembly->mutator, type, length);
    }
    return object;
}
