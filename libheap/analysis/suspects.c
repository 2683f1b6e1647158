/*
 * Goes down the dominator tree through its large objects. Memory accumulates where much of it is
 * left once the large objects below are taken away. A chain or a tree counts as one object.
 */
#include "bits.h"
#include "chains.h"
#include "parts.h"

enum {
    LARGE_DIVISOR = 20,             /* an object is large if it retains a twentieth of the heap */
    MOST_LARGE = LARGE_DIVISOR + 1, /* that can lie side by side */
    MANY_ALIKE = 3,                 /* so many large siblings are the elements of their holder */
    LARGEST_TREE_NODE = 4096,       /* bytes */
    MOST_EXAMINED = 4096, /* past which a descent is through some structure we do not know */
};

struct large_objects {
    heap_id items[MOST_LARGE];
    size_t count;
};

struct candidate {
    enum heap_suspect_kind kind;
    heap_id object;
    uint64_t count;
    uint64_t bytes;
    struct large_objects apart; /* below it, but examined on their own */
};

struct hunt {
    struct heap *heap;
    struct dominators *tree;
    uint64_t threshold;
    uint64_t *folded;
    struct pace pace;
    id_vector waiting;
    VECTOR(struct candidate) candidates;
};

static void hunt_deinit(struct hunt *hunt) {
    pages_free(hunt->folded);
    free(hunt->waiting.items);
    free(hunt->candidates.items);
}

static const char *type_of(const struct hunt *hunt, heap_id object) {
    return objects_type_of(hunt->heap, index_ref(&hunt->heap->index, object));
}

static bool is_large(const struct hunt *hunt, heap_id object) {
    return dominators_retained(hunt->tree, object) >= hunt->threshold;
}

/* Sets `type` to the object's if two of its children share it and have children of their own. */
static bool find_tree_type(const struct hunt *hunt, heap_id object, const char **type) {
    const struct dominators *tree = hunt->tree;
    const char *own = type_of(hunt, object);
    unsigned alike = 0;
    if (heap_object_bytes(hunt->heap, object) > LARGEST_TREE_NODE) {
        *type = NULL;
        return true;
    }
    for (uint32_t place = dominators_place(tree, object) + 1;
         own && place < dominators_place_after(tree, object);
         place = dominators_place_after(tree, tree->order[place])) {
        heap_id child = tree->order[place];
        if (dominators_subtree_count(tree, child) >
            dominators_subtree_count(tree, object) / LARGE_DIVISOR) {
            const char *child_type = type_of(hunt, child);
            alike += child_type == own;
            own = child_type ? own : NULL;
        }
    }
    *type = alike >= 2 ? own : NULL;
    return own != NULL;
}

/* Finds the large objects that hang from a structure, in the arranged order. */
static bool find_large_below(struct hunt *hunt, heap_id object, struct large_objects *large,
                             struct heap_error *error) {
    const struct dominators *tree = hunt->tree;
    const char *tree_type;
    if (!find_tree_type(hunt, object, &tree_type)) {
        return heap_fail_memory(error);
    }
    for (uint32_t place = dominators_place(tree, object) + 1;
         place < dominators_place_after(tree, object);) {
        heap_id below = tree->order[place];
        bool belongs = false;
        if (is_large(hunt, below)) {
            belongs = bits_test(hunt->folded, tree->numbers[below]) ||
                      (tree_type && type_of(hunt, below) == tree_type);
            if (!belongs && large->count < MOST_LARGE) {
                large->items[large->count++] = below;
            }
        }
        place = belongs ? place + 1 : dominators_place_after(tree, below);
        if (!pace_advance(&hunt->pace, 1, error)) {
            return false;
        }
    }
    return true;
}

static bool set_apart(struct hunt *hunt, const struct large_objects *large,
                      struct candidate *candidate) {
    const char *types[MOST_LARGE];
    for (size_t i = 0; i < large->count; i++) {
        types[i] = type_of(hunt, large->items[i]);
        if (!types[i]) {
            return false;
        }
    }
    for (size_t i = 0; i < large->count; i++) {
        uint64_t retained = dominators_retained(hunt->tree, large->items[i]);
        size_t alike = 0;
        for (size_t k = 0; k < large->count; k++) {
            alike += types[k] == types[i] &&
                     dominators_retained(hunt->tree, large->items[k]) >= retained / 2;
        }
        if (alike < MANY_ALIKE) {
            candidate->apart.items[candidate->apart.count++] = large->items[i];
            candidate->bytes -= retained;
            if (!vector_push(&hunt->waiting, large->items[i])) {
                return false;
            }
        }
    }
    return true;
}

static bool examine(struct hunt *hunt, heap_id object, bool may_descend, struct heap_error *error) {
    struct candidate candidate = {.object = object,
                                  .bytes = dominators_retained(hunt->tree, object)};
    struct large_objects large = {0};
    if (!chains_follow(hunt->heap, hunt->tree, object, hunt->folded, &candidate.count, error) ||
        (may_descend && !find_large_below(hunt, object, &large, error))) {
        return false;
    }
    if (!set_apart(hunt, &large, &candidate)) {
        return heap_fail_memory(error);
    }
    candidate.kind = candidate.count > 1 ? HEAP_SUSPECT_CHAIN : HEAP_SUSPECT_OBJECT;
    bool is_constant = dominators_subtree_count(hunt->tree, object) == 1 &&
                       objects_is_immortal(hunt->heap, heap_object_address(hunt->heap, object));
    return candidate.bytes < hunt->threshold || is_constant ||
           vector_push(&hunt->candidates, candidate) || heap_fail_memory(error);
}

/* Sets `type` if the object is a small one at the top of the tree that could be freed. */
static bool find_crowd_type(const struct hunt *hunt, heap_id object, const char **type) {
    struct object_ref ref = index_ref(&hunt->heap->index, object);
    bool is_member = !is_large(hunt, object) && !objects_is_immortal(hunt->heap, ref.address);
    *type = is_member ? objects_type_of(hunt->heap, ref) : NULL;
    return *type || !is_member;
}

static bool join_crowd(struct hunt *hunt, struct map *crowds, heap_id object, const char *type) {
    struct candidate first = {.kind = HEAP_SUSPECT_CROWD, .object = object};
    uint64_t *number = map_insert(crowds, (uintptr_t)type);
    if (number && *number == 0 && vector_push(&hunt->candidates, first)) {
        *number = hunt->candidates.count;
    }
    if (!number || *number == 0) {
        return false;
    }
    struct candidate *crowd = &hunt->candidates.items[*number - 1];
    uint64_t retained = dominators_retained(hunt->tree, object);
    crowd->count++;
    crowd->bytes += retained;
    if (retained > dominators_retained(hunt->tree, crowd->object)) {
        crowd->object = object;
    }
    return true;
}

static bool examine_top(struct hunt *hunt, struct heap_error *error) {
    const struct dominators *tree = hunt->tree;
    CLEANUP(map_deinit) struct map crowds = {0};
    for (uint32_t place = 0; place < tree->count;
         place = dominators_place_after(tree, tree->order[place])) {
        heap_id object = tree->order[place];
        const char *type;
        if (!find_crowd_type(hunt, object, &type) ||
            (type && !join_crowd(hunt, &crowds, object, type)) ||
            (is_large(hunt, object) && !vector_push(&hunt->waiting, object))) {
            return heap_fail_memory(error);
        }
        if (!pace_advance(&hunt->pace, 1, error)) {
            return false;
        }
    }
    return true;
}

static bool add_crowd_parts(const struct hunt *hunt, const struct candidate *crowd,
                            struct parts *parts, struct heap_error *error) {
    const struct dominators *tree = hunt->tree;
    const char *wanted = type_of(hunt, crowd->object);
    for (uint32_t place = 0; place < tree->count;
         place = dominators_place_after(tree, tree->order[place])) {
        const char *type;
        if (!wanted || !find_crowd_type(hunt, tree->order[place], &type)) {
            return heap_fail_memory(error);
        }
        if (type == wanted &&
            !parts_add(parts, place, dominators_place_after(tree, tree->order[place]), error)) {
            return false;
        }
    }
    return true;
}

static bool add_own_parts(const struct dominators *tree, const struct candidate *candidate,
                          struct parts *parts, struct heap_error *error) {
    uint32_t first = dominators_place(tree, candidate->object);
    for (size_t i = 0; i < candidate->apart.count; i++) {
        if (!parts_add(parts, first, dominators_place(tree, candidate->apart.items[i]), error)) {
            return false;
        }
        first = dominators_place_after(tree, candidate->apart.items[i]);
    }
    return parts_add(parts, first, dominators_place_after(tree, candidate->object), error);
}

static bool describe(const struct hunt *hunt, const struct candidate *candidate,
                     struct heap_suspect *out, struct heap_error *error) {
    bool is_crowd = candidate->kind == HEAP_SUSPECT_CROWD;
    *out = (struct heap_suspect){
        .kind = candidate->kind,
        .object = candidate->object,
        .count = candidate->count,
        .retained_bytes =
            is_crowd ? candidate->bytes : dominators_retained(hunt->tree, candidate->object),
    };
    CLEANUP(parts_deinit) struct parts parts = parts_start(hunt->heap, hunt->tree);
    if (is_crowd ? !add_crowd_parts(hunt, candidate, &parts, error)
                 : !add_own_parts(hunt->tree, candidate, &parts, error)) {
        return false;
    }
    parts_finish(&parts, out);
    return true;
}

static int compare_candidates(const void *left_pointer, const void *right_pointer) {
    const struct candidate *left = left_pointer;
    const struct candidate *right = right_pointer;
    int order = COMPARE(right->bytes, left->bytes);
    return order != 0 ? order : COMPARE(left->object, right->object);
}

bool heap_suspects(struct heap *heap, struct heap_suspects *out, struct heap_error *error) {
    out->count = 0;
    struct dominators *tree = dominators_arrange(heap, error);
    if (!tree) {
        return false;
    }
    CLEANUP(hunt_deinit)
    struct hunt hunt = {
        .heap = heap,
        .tree = tree,
        .threshold = dominators_retained_at(tree, 0) / LARGE_DIVISOR + 1,
        .folded = bits_allocate(tree->number_count),
        .pace = pace_start(heap, "looking for suspects", tree->count),
    };
    if (!(hunt.folded || heap_fail_memory(error)) || !examine_top(&hunt, error)) {
        return false;
    }
    for (size_t i = 0; i < hunt.waiting.count; i++) {
        if (!examine(&hunt, hunt.waiting.items[i], i < MOST_EXAMINED, error)) {
            return false;
        }
    }
    vector_sort(&hunt.candidates, compare_candidates);
    for (size_t i = 0; i < hunt.candidates.count && i < HEAP_MAX_SUSPECTS; i++) {
        const struct candidate *candidate = &hunt.candidates.items[i];
        if (candidate->bytes >= hunt.threshold &&
            !describe(&hunt, candidate, &out->items[out->count++], error)) {
            return false;
        }
    }
    return true;
}
