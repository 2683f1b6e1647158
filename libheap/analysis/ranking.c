#include "ranking.h"

#include "chains.h"
#include "pace.h"

#include <support/bits.h>

enum {
    DIGIT_BITS = 8,
    DIGIT_VALUES = 1 << DIGIT_BITS,
    FEWEST_CANDIDATES = 1024,
};

struct keyed {
    uint32_t key;
    uint32_t number;
};

static void sort_by_digit(const struct keyed *from, struct keyed *to, size_t count,
                          unsigned shift) {
    size_t places[DIGIT_VALUES] = {0};
    for (size_t i = 0; i < count; i++) {
        places[(from[i].key >> shift) % DIGIT_VALUES]++;
    }
    size_t place = 0;
    for (unsigned digit = DIGIT_VALUES; digit-- > 0;) {
        size_t taken = places[digit];
        places[digit] = place;
        place += taken;
    }
    for (size_t i = 0; i < count; i++) {
        to[places[(from[i].key >> shift) % DIGIT_VALUES]++] = from[i];
    }
}

/* By one half of the retained size. `scratch` has room for twice the count. */
static void sort_by_half(const struct dominators *tree, uint32_t *numbers, size_t count,
                         unsigned half_shift, struct keyed *scratch) {
    struct keyed *current = scratch;
    struct keyed *spare = scratch + count;
    uint32_t varying = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t key = (uint32_t)(dominators_retained_at(tree, numbers[i]) >> half_shift);
        current[i] = (struct keyed){key, numbers[i]};
        varying |= key ^ current[0].key;
    }
    for (unsigned shift = 0; shift < 32; shift += DIGIT_BITS) {
        if ((varying >> shift) % DIGIT_VALUES != 0) {
            struct keyed *sorted = spare;
            sort_by_digit(current, sorted, count, shift);
            spare = current;
            current = sorted;
        }
    }
    for (size_t i = 0; i < count; i++) {
        numbers[i] = current[i].number;
    }
}

static bool sort_by_retained(const struct dominators *tree, uint32_t *numbers, size_t count,
                             struct heap_error *error) {
    AUTO_PAGES struct keyed *scratch = pages_allocate(2 * count, sizeof *scratch);
    if (!scratch) {
        return heap_fail_memory(error);
    }
    sort_by_half(tree, numbers, count, 0, scratch);
    if (tree->retained_high) {
        sort_by_half(tree, numbers, count, 32, scratch);
    }
    return true;
}

bool ranking_publish(const struct dominators *tree, ranked_vector *numbers,
                     struct heap_objects *out, struct heap_error *error) {
    if (!sort_by_retained(tree, numbers->items, numbers->count, error)) {
        return false;
    }
    for (size_t i = 0; i < numbers->count; i++) {
        numbers->items[i] = tree->nodes[numbers->items[i]].vertex;
    }
    *out = (struct heap_objects){.items = TAKE(numbers->items), .count = numbers->count};
    return true;
}

/* The `wanted` largest objects whose numbers are not among the bits `passed`, in order. */
static bool select_largest(const struct dominators *tree, const uint64_t *passed, size_t wanted,
                           ranked_vector *chosen, struct heap_error *error) {
    const struct dominators local = *tree; /* which the stores cannot alias */
    uint64_t least = 0;
    chosen->count = 0;
    for (uint32_t number = 1; number < local.number_count; number++) {
        if (dominators_retained_at(&local, number) < least || bits_test(passed, number) ||
            !dominators_is_object(&local, number)) {
            continue;
        }
        if (!vector_push(chosen, number)) {
            return heap_fail_memory(error);
        }
        if (chosen->count == 2 * wanted) {
            if (!sort_by_retained(tree, chosen->items, chosen->count, error)) {
                return false;
            }
            chosen->count = wanted;
            least = dominators_retained_at(tree, chosen->items[wanted - 1]) + 1;
        }
    }
    bool sorted = sort_by_retained(tree, chosen->items, chosen->count, error);
    chosen->count = chosen->count < wanted ? chosen->count : wanted;
    return sorted;
}

/* A chain's first cell outranks the rest, so they are folded away before their turn comes. */
bool heap_largest(struct heap *heap, size_t limit, struct heap_objects *out,
                  struct heap_error *error) {
    *out = (struct heap_objects){0};
    struct dominators *tree = dominators_of(heap, error);
    if (!tree) {
        return false;
    }
    AUTO_PAGES uint64_t *passed = bits_allocate(tree->number_count);
    AUTO_FREE ranked_vector candidates = {0};
    AUTO_FREE id_vector largest = {0};
    if (!passed) {
        return heap_fail_memory(error);
    }
    struct pace pace = pace_start(heap, "ranking objects", 0);
    size_t wanted = (limit < tree->number_count ? limit : tree->number_count) + FEWEST_CANDIDATES;
    for (bool has_more = true; has_more && largest.count < limit; wanted *= 4) {
        if (!select_largest(tree, passed, wanted, &candidates, error)) {
            return false;
        }
        has_more = candidates.count == wanted;
        for (size_t i = 0; i < candidates.count && largest.count < limit; i++) {
            heap_id object = tree->nodes[candidates.items[i]].vertex;
            uint64_t cells;
            if (bits_test(passed, candidates.items[i])) {
                continue;
            }
            bits_set(passed, candidates.items[i]);
            if (!(vector_push(&largest, object) || heap_fail_memory(error)) ||
                !chains_follow(heap, tree, object, passed, &cells, error) ||
                !pace_advance(&pace, 1, error)) {
                return false;
            }
        }
    }
    *out = (struct heap_objects){.items = TAKE(largest.items), .count = largest.count};
    return true;
}

bool heap_dominated(struct heap *heap, heap_id object, struct heap_objects *out,
                    struct heap_error *error) {
    *out = (struct heap_objects){0};
    struct dominators *tree = dominators_of(heap, error);
    if (!tree) {
        return false;
    }
    AUTO_PAGES uint64_t *folded = bits_allocate(tree->number_count);
    if (!folded) {
        return heap_fail_memory(error);
    }
    uint64_t cells = 1;
    if (object != HEAP_NO_OBJECT && !chains_follow(heap, tree, object, folded, &cells, error)) {
        return false;
    }
    uint32_t parent = object == HEAP_NO_OBJECT ? 0 : tree->numbers[object];
    if (object != HEAP_NO_OBJECT &&
        (parent == 0 || dominators_retained_at(tree, parent) == heap_object_bytes(heap, object))) {
        return true; /* garbage, or a leaf */
    }
    AUTO_FREE ranked_vector children = {0};
    for (uint32_t number = parent + 1; number < tree->number_count; number++) {
        bool is_below =
            tree->above[number] == parent || (cells > 1 && bits_test(folded, tree->above[number]));
        if (is_below && dominators_is_object(tree, number) && !bits_test(folded, number) &&
            !vector_push(&children, number)) {
            return heap_fail_memory(error);
        }
    }
    return ranking_publish(tree, &children, out, error);
}
