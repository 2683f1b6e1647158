/* Strings are compared by 64-bit hashes. Most are unique, and two sets of bits rule those out. */
#include "chunks.h"
#include "dominators.h"

#include <heap/leaks.h>
#include <support/bits.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    BITS_PER_TEXT = 16
};

struct text {
    uint64_t hash;
    heap_id object;
} __attribute__((packed));

/* Padded, so that the two threads share no cache line. */
struct lane {
    _Alignas(64) VECTOR(struct text) texts;
};

/* What is known of one text, packed into a value of the map. */
union copies {
    uint64_t packed;
    struct {
        heap_id first;
        uint32_t count;
    };
};

struct census {
    const struct heap *heap;
    const struct dominators *tree;
    struct map by_hash;
    struct lane lanes[CHUNK_LANES];
};

static void census_deinit(struct census *census) {
    map_deinit(&census->by_hash);
    for (size_t i = 0; i < CHUNK_LANES; i++) {
        free(census->lanes[i].texts.items);
    }
}

static bool hash_chunk(void *context, struct chunk chunk, struct heap_error *error) {
    struct census *census = context;
    const struct heap *heap = census->heap;
    struct index_cursor cursor =
        index_cursor(&heap->index, (heap_id)chunk.first, (heap_id)chunk.end, false);
    struct object_batch batch;
    while (dominators_next_reachable(census->tree, &cursor, &batch)) {
        objects_find_texts(heap, &batch);
        for (size_t i = 0; i < batch.count; i++) {
            struct dump_span contents = batch.texts[i];
            if (!contents.bytes || objects_is_immortal(heap, batch.refs[i].address)) {
                continue;
            }
            struct text text = {XXH3_64bits(contents.bytes, contents.size), batch.ids[i]};
            if (!vector_push(&census->lanes[chunk.lane].texts, text)) {
                return heap_fail_memory(error);
            }
        }
    }
    return true;
}

/* False when out of memory. */
static bool count_copy(struct census *census, struct text text) {
    uint64_t *packed = map_insert(&census->by_hash, text.hash);
    if (packed) {
        union copies copies = {.packed = *packed};
        copies.first = copies.count == 0 || text.object < copies.first ? text.object : copies.first;
        copies.count++;
        *packed = copies.packed;
    }
    return packed != NULL;
}

static bool count_copies(struct census *census, struct heap_error *error) {
    uint64_t total = census->lanes[0].texts.count + census->lanes[1].texts.count;
    int shift = __builtin_clzll(total * BITS_PER_TEXT + 1);
    AUTO_PAGES uint64_t *seen = bits_allocate(UINT64_MAX >> shift);
    AUTO_PAGES uint64_t *seen_again = bits_allocate(UINT64_MAX >> shift);
    if (!seen || !seen_again) {
        return heap_fail_memory(error);
    }
    struct pace pace = pace_start(census->heap, "comparing strings", 2 * total);
    for (const struct lane *lane = census->lanes; lane < census->lanes + CHUNK_LANES; lane++) {
        for (size_t i = 0; i < lane->texts.count; i++) {
            uint64_t bit = lane->texts.items[i].hash >> shift;
            bits_set(bits_test(seen, bit) ? seen_again : seen, bit);
            if (!pace_advance(&pace, 1, error)) {
                return false;
            }
        }
    }
    for (const struct lane *lane = census->lanes; lane < census->lanes + CHUNK_LANES; lane++) {
        for (size_t i = 0; i < lane->texts.count; i++) {
            struct text text = lane->texts.items[i];
            if (bits_test(seen_again, text.hash >> shift) && !count_copy(census, text)) {
                return heap_fail_memory(error);
            }
            if (!pace_advance(&pace, 1, error)) {
                return false;
            }
        }
    }
    return true;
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
    CLEANUP(census_deinit)
    struct census census = {.heap = heap, .tree = dominators_of(heap, error)};
    struct pace pace = pace_start(heap, "reading strings", heap->index.object_count);
    if (!census.tree || !chunks_run(pace, hash_chunk, &census, error) ||
        !count_copies(&census, error)) {
        return false;
    }
    rank(heap, (union copies){.packed = census.by_hash.zero_key_value}, out);
    for (size_t i = 0; i < census.by_hash.capacity; i++) {
        rank(heap, (union copies){.packed = census.by_hash.entries[i].value}, out);
    }
    return true;
}
