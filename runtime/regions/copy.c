/* Copies a local structure to the heap. Locals do not move when that collects, but copies do. */
#include "regions.h"

#include "values/assembly.h"
#include "values/block.h"
#include "values/sharing.h"

#include <hrt/barrier.h>
#include <hrt/modes.h>
#include <hrt/regions.h>

/* The pending stack has a local and then its copy. The shared one has copies, by rank. */
struct copier {
    struct sharing sharing;
    struct assembly assembly;
};

/* Its copy, which is blank and pending if it is new. NULL when out of memory. */
DECODE_INLINE void *copy_of(struct copier *copier, const void *local) {
    struct assembly *assembly = &copier->assembly;
    size_t rank;
    bool is_shared = copier->sharing.count > 0 && hrt_sharing_rank(&copier->sharing, local, &rank);
    if (is_shared && assembly->shared.base[rank] != 0) {
        return (void *)assembly->shared.base[rank];
    }
    const struct hrt_type *type = &info_of(local)->type;
    void *copy = assembly_alloc(assembly, type, type->element_words == 0 ? 0 : hrt_length(local));
    if (is_shared) {
        assembly->shared.base[rank] = (uintptr_t)copy;
    }
    bool is_pending = copy && assembly_push(assembly, &assembly->pending, local) &&
                      assembly_push(assembly, &assembly->pending, copy);
    return is_pending ? copy : NULL;
}

static bool fill_in(struct copier *copier, hrt_handle copy, const hrt_word *local) {
    const struct hrt_type_info *info = info_of(local);
    size_t bytes = info->type.element_words == 0 ? info->type.bytes : hrt_size_of(local);
    for (size_t index = info->type.header_words; index < bytes / sizeof *local; index++) {
        int scheme = hrt_scheme_at(info, index);
        uintptr_t word = local[index];
        const void *target = scheme == HRT_UNTRACED ? NULL : hrt_target(hrt_schemes[scheme], word);
        if (!target) {
            ((hrt_word *)hrt_get(copy))[index] = word;
            continue;
        }
        target = hrt_in_heap(target) ? target : copy_of(copier, target);
        if (!target) {
            return false;
        }
        heap_addr address = heap_addr_of((uintptr_t)target);
        hrt_store(copier->assembly.mutator, hrt_get(copy), (hrt_word *)hrt_get(copy) + index,
                  (uintptr_t)decode_retarget(hrt_schemes[scheme], word, address));
    }
    return true;
}

static bool copy_all(struct copier *copier, const void *local, hrt_handle result) {
    struct assembly *assembly = &copier->assembly;
    struct word_stack *pending = &assembly->pending;
    if (!hrt_sharing_find(&copier->sharing, local, pending)) {
        return false;
    }
    for (size_t rank = 0; rank < copier->sharing.count; rank++) {
        if (!assembly_push(assembly, &assembly->shared, NULL)) {
            return false;
        }
    }
    hrt_set(result, copy_of(copier, local));
    hrt_handle copy = hrt_push(assembly->mutator, NULL);
    bool sound = hrt_get(result) != NULL;
    while (sound && pending->top != pending->base) {
        hrt_set_tagged(copy, pending->top[-1]);
        pending->top -= 2;
        sound = fill_in(copier, copy, (const hrt_word *)pending->top[0]);
    }
    return sound;
}

void *hrt_copy_to_heap(struct hrt_mutator *mutator, void *object) {
    if (!object || hrt_in_heap(object)) {
        return object;
    }
    if (mutator->locals.shared.checking && !hrt_regions_check_use(mutator, object)) {
        return NULL;
    }
    struct copier copier; /* not zeroed whole, as most of it is stacks */
    hrt_sharing_init(&copier.sharing, object, SHARING_AMONG_LOCALS);
    assembly_init(&copier.assembly, mutator, "hrt_copy_to_heap");
    hrt_handle result = hrt_push(mutator, NULL);
    bool complete = copy_all(&copier, object, result);
    hrt_assembly_release(&copier.assembly);
    hrt_sharing_release(&copier.sharing);
    void *copy = hrt_pop(mutator, result);
    return complete ? copy : NULL;
}
