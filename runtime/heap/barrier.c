#include "heap/alloc.h"
#include "heap/types.h"
#include "regions/regions.h"

/* At the first of these a thread asks for a collection. At the second it stops remembering. */
enum {
    REMEMBERED_FOR_COLLECTION = 1024 * 1024,
    MAX_REMEMBERED = 2 * REMEMBERED_FOR_COLLECTION,
};

static __attribute__((noinline)) bool grow_remembered(struct hrt_thread *thread) {
    size_t count = hrt_table_count(&thread->remembered);
    if (count < MAX_REMEMBERED && hrt_table_reserve(&thread->remembered, count + 1)) {
        return true;
    }
    hrt_publish(&hrt_descriptor.remembered_incomplete, 1);
    return false;
}

static __attribute__((noinline)) void remember_and_store(struct hrt_thread *thread, hrt_word *slot,
                                                         uintptr_t value, int scheme) {
    struct decode_table *set = &thread->mutator.shared.remembered;
    size_t count = set->count.word;
    if (count < thread->remembered.capacity || grow_remembered(thread)) {
        struct decode_remembered *entries = hrt_cell_pointer(set->address);
        entries[count] =
            (struct decode_remembered){.slot = {(uintptr_t)slot}, .scheme = (uint32_t)scheme};
        hrt_publish(&set->count, count + 1);
    }
    *slot = value;
    if (count == REMEMBERED_FOR_COLLECTION) {
        thread->wants_collection = true;
        hrt_alloc_restore_limit(thread);
    }
}

DECODE_INLINE void store_in_old(struct hrt_mutator *mutator, hrt_word *slot, uintptr_t value,
                                int index, struct decode_scheme scheme) {
    if (hrt_is_young(hrt_target(scheme, value)) && !hrt_is_young(hrt_target(scheme, *slot))) {
        remember_and_store(hrt_thread_of(mutator), slot, value, index);
    } else {
        *slot = value;
    }
}

/* Every store comes here, and the holder may be a local that is gone, header and all. */
static __attribute__((noinline)) void store_checked(struct hrt_mutator *mutator, hrt_word *holder,
                                                    hrt_word *slot, uintptr_t value) {
    const struct hrt_type_info *info = hrt_type_info_of(*holder);
    int index = info ? hrt_scheme_at(info, (size_t)(slot - holder)) : 0;
    if (index != HRT_UNTRACED) {
        hrt_regions_check_store(mutator, holder, slot, hrt_target(hrt_schemes[index], value));
    }
    if (index != HRT_UNTRACED && hrt_in_heap(holder) && hrt_is_old(holder) &&
        !hrt_heap.options.no_generations) {
        store_in_old(mutator, slot, value, index, hrt_schemes[index]);
    } else {
        *slot = value;
    }
}

void hrt_store_slow(struct hrt_mutator *mutator, void *holder, void *slot, uintptr_t value) {
    hrt_word *words = holder;
    hrt_word *field = slot;
    if (hrt_instrument(options.check_regions)) {
        store_checked(mutator, words, field, value);
        return;
    }
    int index = hrt_scheme_at(hrt_type_info_of(words[0]), (size_t)(field - words));
    if (index == 0) {
        store_in_old(mutator, field, value, 0, (struct decode_scheme)DECODE_LOWTAGGEDREF(0));
    } else if (index != HRT_UNTRACED) {
        store_in_old(mutator, field, value, index, hrt_schemes[index]);
    } else {
        *field = value;
    }
}
