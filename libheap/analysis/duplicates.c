#include "objects.h"
#include "pace.h"

#include <heap/leaks.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* What is known of one text, packed into a value of the map. */
union copies {
    uint64_t packed;
    struct {
        heap_id first;
        uint32_t count;
    };
};

enum type_verdict {
    TYPE_UNSEEN,
    TYPE_HAS_CONTENTS,
    TYPE_HAS_NONE,
};

struct census {
    struct heap *heap;
    struct map verdicts; /* by type, so that other objects need not be described */
    struct map by_hash;
};

static void census_deinit(struct census *census) {
    map_deinit(&census->verdicts);
    map_deinit(&census->by_hash);
}

static bool has_text(struct heap *heap, heap_id object, const uint8_t *text, uint64_t size) {
    struct object_ref ref = index_ref(&heap->index, object);
    struct heap_object description;
    objects_describe(heap, ref, &description);
    return description.contents.size == size &&
           memcmp(objects_contents(ref, &description), text, size) == 0;
}

/* False when out of memory. */
static bool count_text(struct census *census, heap_id object, const uint8_t *text, uint64_t size) {
    for (uint64_t key = XXH3_64bits(text, size);; key++) {
        uint64_t *packed = map_insert(&census->by_hash, key);
        if (!packed) {
            return false;
        }
        union copies copies = {.packed = *packed};
        if (copies.count == 0 || has_text(census->heap, copies.first, text, size)) {
            copies.first = copies.count == 0 ? object : copies.first;
            copies.count++;
            *packed = copies.packed;
            return true;
        }
    }
}

static bool count_object(struct census *census, heap_id object, struct object_ref ref,
                         const char *type) {
    uint64_t *verdict = map_insert(&census->verdicts, (uintptr_t)type);
    if (!verdict || *verdict == TYPE_HAS_NONE) {
        return verdict != NULL;
    }
    struct heap_object description;
    objects_describe(census->heap, ref, &description);
    if (*verdict == TYPE_UNSEEN) {
        *verdict = description.is_text || description.contents.size > 0 ? TYPE_HAS_CONTENTS
                                                                        : TYPE_HAS_NONE;
    }
    return !description.is_text || objects_is_immortal(census->heap, ref.address) ||
           count_text(census, object, objects_contents(ref, &description),
                      description.contents.size);
}

static bool outranks(const struct heap_duplicate *left, const struct heap_duplicate *right) {
    return left->wasted_bytes != right->wasted_bytes ? left->wasted_bytes > right->wasted_bytes
                                                     : left->object < right->object;
}

static void rank(const struct heap *heap, union copies copies, struct heap_duplicates *out) {
    if (copies.count < 2) {
        return;
    }
    struct heap_duplicate duplicate = {
        .object = copies.first,
        .copies = copies.count,
        .wasted_bytes = heap_object_bytes(heap, copies.first) * (copies.count - 1),
    };
    out->wasted_bytes += duplicate.wasted_bytes;
    size_t place = out->count;
    out->count += out->count < HEAP_MAX_DUPLICATES;
    for (; place > 0 && outranks(&duplicate, &out->items[place - 1]); place--) {
        if (place < HEAP_MAX_DUPLICATES) {
            out->items[place] = out->items[place - 1];
        }
    }
    if (place < HEAP_MAX_DUPLICATES) {
        out->items[place] = duplicate;
    }
}

bool heap_duplicate_strings(struct heap *heap, struct heap_duplicates *out,
                            struct heap_error *error) {
    *out = (struct heap_duplicates){0};
    if (!heap_trace(heap, error)) {
        return false;
    }
    CLEANUP(census_deinit) struct census census = {.heap = heap};
    struct pace pace = pace_start(heap, "comparing strings", heap->index.object_count);
    struct index_cursor cursor = index_cursor(&heap->index, 0, heap->index.object_count, true);
    struct object_batch batch;
    while (objects_load_next(heap, &cursor, &batch)) {
        if (!objects_name_types(heap, &batch, error) || !pace_advance(&pace, batch.count, error)) {
            return false;
        }
        for (size_t i = 0; i < batch.count; i++) {
            if (!count_object(&census, batch.ids[i], batch.refs[i], batch.types[i])) {
                return heap_fail_memory(error);
            }
        }
    }
    rank(heap, (union copies){.packed = census.by_hash.zero_key_value}, out);
    for (size_t i = 0; i < census.by_hash.capacity; i++) {
        rank(heap, (union copies){.packed = census.by_hash.entries[i].value}, out);
    }
    return true;
}
