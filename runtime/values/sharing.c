#include "sharing.h"

#include "block.h"

#include <stdlib.h>

static bool turn_to_page(struct sharing *sharing, uintptr_t end) {
    const uintptr_t *known = hrt_address_map_find(&sharing->pages_by_end, end);
    sharing->recent_end = end;
    if (known) {
        sharing->recent = (struct sharing_page *)*known;
        return true;
    }
    sharing->recent = calloc(1, sizeof *sharing->recent);
    if (!sharing->recent) {
        return false;
    }
    sharing->recent->next = sharing->pages;
    sharing->pages = sharing->recent;
    return hrt_address_map_add(&sharing->pages_by_end, end, (uintptr_t)sharing->recent);
}

/* NULL when out of memory. */
DECODE_INLINE struct sharing_group *group_of(struct sharing *sharing, const void *object,
                                             uint64_t *bit) {
    uintptr_t end = (uintptr_t)object | (SHARING_PAGE_BYTES - 1);
    if (__builtin_expect(end != sharing->recent_end, 0) && !turn_to_page(sharing, end)) {
        return NULL;
    }
    uintptr_t granule = (uintptr_t)object / DECODE_GRANULE;
    *bit = UINT64_C(1) << (granule % 64);
    return &sharing->recent->groups[granule / 64 % SHARING_GROUPS];
}

DECODE_INLINE bool reach(struct sharing *sharing, const void *object, struct word_stack *pending) {
    if (!object) {
        return true;
    }
    uint64_t bit;
    struct sharing_group *group = group_of(sharing, object, &bit);
    if (!group || !word_stack_reserve(pending, 1)) {
        return false;
    }
    if (group->seen & bit) {
        sharing->count += (group->shared & bit) == 0;
        group->shared |= bit;
    } else {
        group->seen |= bit;
        *pending->top++ = (uintptr_t)object;
    }
    return true;
}

DECODE_INLINE bool reach_referents(struct sharing *sharing, const void *object,
                                   struct word_stack *pending) {
    struct block block = block_of(object);
    for (const struct decode_field_record *field = block.fields; field != block.element; field++) {
        if (field_is_traced(field) &&
            !reach(sharing,
                   hrt_target(hrt_schemes[field->scheme], slot_word(block.object + field->offset)),
                   pending)) {
            return false;
        }
    }
    if (block.length == 0 || !field_is_traced(block.element)) {
        return true;
    }
    struct decode_scheme scheme = hrt_schemes[block.element->scheme];
    for (size_t index = 0; index < block.length; index++) {
        if (!reach(sharing, hrt_target(scheme, slot_word(block_element(&block, index))), pending)) {
            return false;
        }
    }
    return true;
}

static void assign_ranks(struct sharing *sharing) {
    size_t rank = 0;
    for (struct sharing_page *page = sharing->pages; rank < sharing->count; page = page->next) {
        for (unsigned index = 0; index < SHARING_GROUPS; index++) {
            page->groups[index].first_rank = rank;
            rank += (size_t)__builtin_popcountll(page->groups[index].shared);
        }
    }
}

bool hrt_sharing_find(struct sharing *sharing, const void *root, struct word_stack *pending) {
    if (!reach(sharing, root, pending)) {
        return false;
    }
    while (pending->top != pending->base) {
        if (!reach_referents(sharing, (const void *)*--pending->top, pending)) {
            return false;
        }
    }
    assign_ranks(sharing);
    return true;
}

void hrt_sharing_release(struct sharing *sharing) {
    while (sharing->pages) {
        struct sharing_page *page = sharing->pages;
        sharing->pages = page->next;
        free(page);
    }
    free(sharing->pages_by_end.entries);
}

bool hrt_sharing_rank(struct sharing *sharing, const void *object, size_t *rank) {
    uint64_t bit;
    const struct sharing_group *group = group_of(sharing, object, &bit);
    if (!group || (group->shared & bit) == 0) {
        return false;
    }
    *rank = group->first_rank + (size_t)__builtin_popcountll(group->shared & (bit - 1));
    return true;
}
