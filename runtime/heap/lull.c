#include "heap/lull.h"

#include "heap/roots.h"
#include "heap/types.h"

enum {
    MAX_ROOTS = 256,
    MAX_PENDING = 256,
    MAX_LIVE_BYTES = DECODE_BLOCK_BYTES + DECODE_LARGE_BYTES,
};

bool hrt_lull_is_likely(const struct hrt_mutator *mutator) {
    const struct decode_run *run = hrt_cell_pointer(mutator->shared.run);
    hrt_handle entry = hrt_cell_pointer(mutator->shared.shadow_base);
    hrt_handle end = hrt_shadow_mark(mutator);
    if (!run || (size_t)(end - entry) + mutator->shared.remembered.count.word > MAX_ROOTS) {
        return false;
    }
    for (; entry < end; entry++) {
        const void *object = hrt_target(hrt_shadow_scheme(entry), entry->value.word);
        if (hrt_is_young(object) && (uintptr_t)object - run->start.word >= run->size) {
            return false;
        }
    }
    return true;
}

/* A walk that leaves no marks. It counts a shared object each time, and so errs towards "no". */
static struct {
    hrt_word *pending[MAX_PENDING];
    size_t count;
    size_t bytes;
} walk;

/* NOLINTNEXTLINE(readability-non-const-parameter): a root visitor may write to the slot */
static void reach(hrt_word *slot, struct decode_scheme scheme) {
    hrt_word *object = hrt_target(scheme, *slot);
    if (!hrt_is_young(object)) {
        return;
    }
    if (walk.count < MAX_PENDING) {
        walk.pending[walk.count++] = object;
    } else {
        walk.bytes = MAX_LIVE_BYTES;
    }
}

static void scan(void *object) {
    const struct hrt_type_info *info = hrt_type_info_of(*(hrt_word *)object);
    struct decode_header header = hrt_header_of(object);
    walk.bytes += walk.bytes < MAX_LIVE_BYTES ? hrt_header_bytes(header) : 0;
    size_t end = walk.bytes < MAX_LIVE_BYTES ? header.words + (size_t)header.wosize : 0;
    for (size_t word = header.words; word < end; word++) {
        int scheme = hrt_scheme_at(info, word);
        if (scheme != HRT_UNTRACED) {
            reach((hrt_word *)object + word, hrt_schemes[scheme]);
        }
    }
}

bool hrt_lull_is_certain(void) {
    walk.count = 0;
    walk.bytes = 0;
    hrt_roots_visit(&(struct hrt_root_visitor){reach, scan}, true);
    while (walk.count > 0 && walk.bytes < MAX_LIVE_BYTES) {
        scan(walk.pending[--walk.count]);
    }
    return walk.bytes < MAX_LIVE_BYTES;
}
