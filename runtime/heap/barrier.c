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

static inline void remember(struct hrt_thread *thread, void *slot, uint8_t scheme) {
    struct decode_table *set = &thread->mutator.shared.remembered;
    size_t count = set->count.word;
    if (count == thread->remembered.capacity && !grow_remembered(thread)) {
        return;
    }
    struct decode_remembered *entries = hrt_cell_pointer(set->address);
    entries[count] = (struct decode_remembered){.slot = {(uintptr_t)slot}, .scheme = scheme};
    hrt_publish(&set->count, count + 1);
    if (count == REMEMBERED_FOR_COLLECTION) {
        thread->wants_collection = true;
        hrt_alloc_restore_limit(thread);
    }
}

void hrt_store_slow(struct hrt_mutator *mutator, void *holder, void *slot, uintptr_t value) {
    uintptr_t first = *(hrt_word *)holder;
    const struct hrt_type_info *info = hrt_type_info_of(first);
    /* With check_regions the holder may be a local that is gone, header and all. */
    int index = info ? hrt_scheme_at(info, (size_t)((hrt_word *)slot - (hrt_word *)holder)) : 0;
    if (index != HRT_UNTRACED) {
        struct decode_scheme scheme = hrt_schemes[index];
        void *referent = hrt_target(scheme, value);
        if (__builtin_expect(hrt_heap.options.check_regions, 0)) {
            hrt_regions_check_store(mutator, holder, slot, referent);
            first = hrt_in_heap(holder) && !hrt_heap.options.no_generations ? first : 0;
        }
        if (decode_header_color(first) == DECODE_COLOR_OLD && hrt_is_young(referent) &&
            !hrt_is_young(hrt_target(scheme, *(hrt_word *)slot))) {
            remember(hrt_thread_of(mutator), slot, (uint8_t)index);
        }
    }
    *(hrt_word *)slot = value;
}
