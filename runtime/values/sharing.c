#include "sharing.h"

#include "block.h"

DECODE_INLINE uintptr_t last_byte_of_page(const void *object) {
    return (uintptr_t)object | (SHARING_PAGE_BYTES - 1);
}

DECODE_INLINE size_t group_of(const void *object) {
    return (uintptr_t)object / DECODE_GRANULE / 64 % SHARING_GROUPS;
}

DECODE_INLINE uint64_t bit_of(const void *object) {
    return UINT64_C(1) << ((uintptr_t)object / DECODE_GRANULE % 64);
}

static void page_init(struct sharing_page *page, const void *object, struct sharing_page *next) {
    memset(page->seen, 0, sizeof page->seen);
    memset(page->shared, 0, sizeof page->shared);
    page->next = next;
    page->last_byte = last_byte_of_page(object);
}

void hrt_sharing_init(struct sharing *sharing, const void *root, enum sharing_scope scope) {
    sharing->scope = scope;
    sharing->count = 0;
    sharing->recent = &sharing->first;
    sharing->others = (struct address_map){0};
    page_init(&sharing->first, root, NULL);
}

void hrt_sharing_release(struct sharing *sharing) {
    while (sharing->first.next) {
        struct sharing_page *page = sharing->first.next;
        sharing->first.next = page->next;
        free(page);
    }
    if (sharing->others.entries) {
        free(sharing->others.entries);
    }
}

static struct sharing_page *find_or_add_page(struct sharing *sharing, const void *object) {
    uintptr_t last_byte = last_byte_of_page(object);
    if (last_byte == sharing->first.last_byte) {
        return &sharing->first;
    }
    const uintptr_t *known = hrt_address_map_find(&sharing->others, last_byte);
    if (known) {
        return (struct sharing_page *)*known;
    }
    struct sharing_page *page = malloc(sizeof *page);
    if (!page) {
        return NULL;
    }
    page_init(page, object, sharing->first.next);
    sharing->first.next = page;
    return hrt_address_map_add(&sharing->others, last_byte, (uintptr_t)page) ? page : NULL;
}

/* NULL when out of memory. */
DECODE_INLINE struct sharing_page *page_of(struct sharing *sharing, const void *object) {
    if (__builtin_expect(last_byte_of_page(object) != sharing->recent->last_byte, 0)) {
        sharing->recent = find_or_add_page(sharing, object);
    }
    return sharing->recent;
}

DECODE_INLINE bool reach(struct sharing *sharing, const void *object, struct word_stack *pending) {
    if (!object || (sharing->scope == SHARING_AMONG_LOCALS && hrt_in_heap(object))) {
        return true;
    }
    struct sharing_page *page = page_of(sharing, object);
    if (!page || !word_stack_reserve(pending, 1)) {
        return false;
    }
    size_t group = group_of(object);
    if (page->seen[group] & bit_of(object)) {
        sharing->count += (page->shared[group] & bit_of(object)) == 0;
        page->shared[group] |= bit_of(object);
    } else {
        page->seen[group] |= bit_of(object);
        *pending->top++ = (uintptr_t)object;
    }
    return true;
}

static bool reach_from_block(struct sharing *sharing, const void *object,
                             struct word_stack *pending) {
    struct block block = block_of(object);
    for (const struct decode_field_record *field = block.fields; field != block.element; field++) {
        const char *slot = block.object + field->offset;
        if (field_is_traced(field) &&
            !reach(sharing, hrt_target(hrt_schemes[field->scheme], slot_word(slot)), pending)) {
            return false;
        }
    }
    if (block.length == 0 || !field_is_traced(block.element)) {
        return true;
    }
    struct decode_scheme scheme = hrt_schemes[block.element->scheme];
    const hrt_word *elements = (const hrt_word *)block_element(&block, 0);
    for (size_t index = 0; index < block.length; index++) {
        if (!reach(sharing, hrt_target(scheme, elements[index]), pending)) {
            return false;
        }
    }
    return true;
}

DECODE_INLINE bool reach_from(struct sharing *sharing, const void *object,
                              struct word_stack *pending) {
    const struct hrt_value_plan *plan = &info_of(object)->values;
    if (plan->small_words == 0) {
        return !plan->has_references || reach_from_block(sharing, object, pending);
    }
    for (size_t index = 0; index < plan->small_words; index++) {
        uintptr_t word = plan_payload(object)[index];
        if (plan_word_points(&plan->words[index], word) &&
            !reach(sharing, (const void *)(word & ~plan->words[index].tag_mask), pending)) {
            return false;
        }
    }
    return true;
}

static void assign_ranks(struct sharing *sharing) {
    size_t rank = 0;
    for (struct sharing_page *page = &sharing->first; rank < sharing->count; page = page->next) {
        for (unsigned group = 0; group < SHARING_GROUPS; group++) {
            page->first_rank[group] = rank;
            rank += (size_t)__builtin_popcountll(page->shared[group]);
        }
    }
}

bool hrt_sharing_find(struct sharing *sharing, const void *root, struct word_stack *pending) {
    if (!reach(sharing, root, pending)) {
        return false;
    }
    while (pending->top != pending->base) {
        if (!reach_from(sharing, (const void *)*--pending->top, pending)) {
            return false;
        }
    }
    assign_ranks(sharing);
    return true;
}

bool hrt_sharing_rank(struct sharing *sharing, const void *object, size_t *rank) {
    const struct sharing_page *page = page_of(sharing, object);
    size_t group = group_of(object);
    if (!page || (page->shared[group] & bit_of(object)) == 0) {
        return false;
    }
    uint64_t earlier = page->shared[group] & (bit_of(object) - 1);
    *rank = page->first_rank[group] + (size_t)__builtin_popcountll(earlier);
    return true;
}
