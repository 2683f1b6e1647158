#include "owners.h"

#include "objects.h"

#include <heap/path.h>

enum {
    NAMES_SPELLED_OUT = 2
};

/* NULL when out of memory. */
static const char *add_name(struct heap *heap, const char *names, uint64_t earlier,
                            const char *name) {
    if (earlier == 0) {
        return name;
    }
    if (earlier > NAMES_SPELLED_OUT) {
        return names;
    }
    return earlier < NAMES_SPELLED_OUT ? string_pool_format(&heap->names, "%s, %s", names, name)
                                       : string_pool_format(&heap->names, "%s and others", names);
}

bool owners_init(struct owners *owners, struct heap *heap, struct heap_error *error) {
    *owners = (struct owners){
        .heap = heap,
        .shared = string_pool_intern(&heap->names, "(shared by several roots)"),
        .static_data = string_pool_intern(&heap->names, HEAP_STATIC_DATA),
    };
    CLEANUP(map_deinit) struct map name_counts = {0};
    bool has_memory = owners->shared && owners->static_data;
    for (size_t i = 0; has_memory && i < heap->roots.count; i++) {
        heap_id object = heap_referent(heap, heap->roots.items[i].target);
        struct heap_root root;
        if (object == HEAP_NO_OBJECT) {
            continue;
        }
        if (!heap_root(heap, i, &root, error)) {
            return false;
        }
        uint64_t *names = map_insert(&owners->by_object, object);
        uint64_t *count = map_insert(&name_counts, object);
        has_memory = names && count;
        if (has_memory && *names != (uintptr_t)root.name) {
            *names =
                (uintptr_t)add_name(heap, (const char *)(uintptr_t)*names, (*count)++, root.name);
            has_memory = *names != 0;
        }
    }
    return has_memory || heap_fail_memory(error);
}

void owners_deinit(struct owners *owners) {
    map_deinit(&owners->by_object);
}

const char *owners_name(const struct owners *owners, heap_id vertex) {
    const struct heap *heap = owners->heap;
    const uint64_t *name = map_find(&owners->by_object, vertex);
    if (name) {
        return (const char *)(uintptr_t)*name;
    }
    bool is_static = vertex < heap->index.object_count && heap->immortal_spaces != 0 &&
                     objects_is_immortal(heap, heap_object_address(heap, vertex));
    return is_static ? owners->static_data : owners->shared;
}
