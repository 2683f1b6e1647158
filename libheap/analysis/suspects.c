/*
 * Goes down the dominator tree through its large objects. Memory accumulates where much of it is
 * left once the large objects below are taken away. A chain or a tree counts as one object, and so
 * do the small objects of one type that nothing dominates.
 */
#include "chains.h"
#include "pace.h"
#include "parts.h"

#include <support/bits.h>

enum {
    LARGE_DIVISOR = 20,       /* an object is large if it retains a twentieth of the heap */
    MANY_ALIKE = 3,           /* so many large siblings are the elements of their holder */
    LARGEST_TREE_NODE = 4096, /* bytes */
    MOST_CANDIDATES = 1024,   /* past which a descent is through some structure we do not know */
    NO_CANDIDATE = 0,
};

struct candidate {
    enum heap_suspect_kind kind;
    uint32_t number;
    uint16_t parent;
    bool is_element; /* or lies under one, so that its memory is its parent's */
    uint8_t rank;    /* from 1 if its memory is a suspect's; otherwise 0 */
    uint64_t count;  /* of its cells or members, or else of its large nodes */
    uint64_t bytes;  /* without the candidates under it */
};

struct crowd {
    struct heap_amount retained;
    uint64_t members_seen;
    uint16_t candidate;
};

struct hunt {
    struct heap *heap;
    struct dominators *tree;
    const struct labels *types;
    uint64_t threshold;
    struct pace pace;
    VECTOR(struct candidate) candidates; /* each after its parent */
    struct crowd *crowds;                /* by type */
    /* By number. */
    uint64_t *is_folded;
    uint64_t *is_static;
    uint16_t *owners; /* the candidate of each large object, and then the rank of everything */
};

static void hunt_deinit(struct hunt *hunt) {
    free(hunt->candidates.items);
    free(hunt->crowds);
    pages_free(hunt->is_folded);
    pages_free(hunt->is_static);
    pages_free(hunt->owners);
}

static void mark_static_data(const struct hunt *hunt) {
    const struct index *index = &hunt->heap->index;
    for (size_t i = 0; i < index->areas.count; i++) {
        struct id_range immortal = objects_immortal_in(hunt->heap, &index->areas.items[i]);
        for (heap_id object = immortal.first; object < immortal.end; object++) {
            bits_set(hunt->is_static, hunt->tree->numbers[object]);
        }
    }
}

static inline bool is_large(const struct hunt *hunt, uint32_t number) {
    return dominators_retained_at(hunt->tree, number) >= hunt->threshold &&
           dominators_is_object(hunt->tree, number);
}

/* The crowd that a small object is in, or NULL. */
static inline struct crowd *crowd_of(const struct hunt *hunt, uint32_t number) {
    bool is_member = hunt->tree->above[number] == 0 && !bits_test(hunt->is_static, number) &&
                     dominators_is_object(hunt->tree, number);
    return is_member ? &hunt->crowds[hunt->types->by_number[number]] : NULL;
}

/* Whether a large object that heads no chain is one more node of a tree. */
static bool is_node_of(const struct hunt *hunt, const struct candidate *above, uint32_t number) {
    return above->kind == HEAP_SUSPECT_OBJECT &&
           hunt->types->by_number[number] == hunt->types->by_number[above->number] &&
           heap_object_bytes(hunt->heap, hunt->tree->nodes[number].vertex) <= LARGEST_TREE_NODE;
}

static bool add_large(struct hunt *hunt, uint32_t number, struct heap_error *error) {
    uint16_t parent = hunt->owners[hunt->tree->above[number]];
    hunt->owners[number] = parent;
    if (bits_test(hunt->is_folded, number) ||
        (parent != NO_CANDIDATE && hunt->candidates.count >= MOST_CANDIDATES)) {
        return true;
    }
    struct candidate candidate = {
        .number = number,
        .parent = parent,
        .bytes = dominators_retained_at(hunt->tree, number),
    };
    if (!chains_follow(hunt->heap, hunt->tree, hunt->tree->nodes[number].vertex, hunt->is_folded,
                       &candidate.count, error)) {
        return false;
    }
    if (candidate.count == 1 && is_node_of(hunt, &hunt->candidates.items[parent], number)) {
        hunt->candidates.items[parent].count++;
        return true;
    }
    candidate.kind = candidate.count > 1 ? HEAP_SUSPECT_CHAIN : HEAP_SUSPECT_OBJECT;
    hunt->owners[number] = (uint16_t)hunt->candidates.count;
    return vector_push(&hunt->candidates, candidate) || heap_fail_memory(error);
}

static bool find_large(struct hunt *hunt, struct heap_error *error) {
    for (uint32_t number = 1; number < hunt->tree->number_count; number++) {
        struct crowd *crowd = crowd_of(hunt, number);
        if (is_large(hunt, number)) {
            if (!add_large(hunt, number, error)) {
                return false;
            }
        } else if (crowd) {
            crowd->retained.objects++;
            crowd->retained.bytes += dominators_retained_at(hunt->tree, number);
        }
        if (!pace_advance(&hunt->pace, 1, error)) {
            return false;
        }
    }
    return true;
}

static bool has_many_alike(const struct hunt *hunt, const struct candidate *candidate) {
    const uint32_t *types = hunt->types->by_number;
    uint64_t least = dominators_retained_at(hunt->tree, candidate->number) / 2;
    size_t alike = 0;
    for (size_t i = candidate->parent + 1; i < hunt->candidates.count; i++) {
        const struct candidate *other = &hunt->candidates.items[i];
        alike += other->parent == candidate->parent &&
                 types[other->number] == types[candidate->number] &&
                 dominators_retained_at(hunt->tree, other->number) >= least;
    }
    return alike >= MANY_ALIKE;
}

static void set_apart(const struct hunt *hunt) {
    for (size_t i = NO_CANDIDATE + 1; i < hunt->candidates.count; i++) {
        struct candidate *candidate = &hunt->candidates.items[i];
        struct candidate *parent = &hunt->candidates.items[candidate->parent];
        if (candidate->parent != NO_CANDIDATE) {
            candidate->is_element = parent->is_element || has_many_alike(hunt, candidate);
            parent->bytes -= candidate->is_element ? 0 : candidate->bytes;
        }
    }
}

/* False when out of memory. */
static bool add_crowds(struct hunt *hunt) {
    for (size_t type = 0; type < hunt->types->names.count; type++) {
        struct crowd *crowd = &hunt->crowds[type];
        if (crowd->retained.bytes < hunt->threshold) {
            continue;
        }
        crowd->candidate = (uint16_t)hunt->candidates.count;
        struct candidate candidate = {
            .kind = HEAP_SUSPECT_CROWD,
            .count = crowd->retained.objects,
            .bytes = crowd->retained.bytes,
        };
        if (!vector_push(&hunt->candidates, candidate)) {
            return false;
        }
    }
    return true;
}

static bool is_eligible(const struct hunt *hunt, const struct candidate *candidate) {
    bool is_constant =
        candidate->kind != HEAP_SUSPECT_CROWD && bits_test(hunt->is_static, candidate->number) &&
        candidate->bytes ==
            heap_object_bytes(hunt->heap, hunt->tree->nodes[candidate->number].vertex);
    return candidate->bytes >= hunt->threshold && !candidate->is_element && !is_constant;
}

/* Stores the suspects among the candidates, largest first, and returns how many. */
static size_t choose(const struct hunt *hunt, const struct candidate *chosen[HEAP_MAX_SUSPECTS]) {
    struct candidate *candidates = hunt->candidates.items;
    size_t count = 0;
    for (; count < HEAP_MAX_SUSPECTS; count++) {
        struct candidate *best = &candidates[NO_CANDIDATE];
        for (size_t i = NO_CANDIDATE + 1; i < hunt->candidates.count; i++) {
            if (candidates[i].rank == 0 && candidates[i].bytes > best->bytes &&
                is_eligible(hunt, &candidates[i])) {
                best = &candidates[i];
            }
        }
        if (best == &candidates[NO_CANDIDATE]) {
            break;
        }
        best->rank = (uint8_t)(count + 1);
        chosen[count] = best;
    }
    for (size_t i = NO_CANDIDATE + 1; i < hunt->candidates.count; i++) {
        if (candidates[i].is_element) {
            candidates[i].rank = candidates[candidates[i].parent].rank;
        }
    }
    return count;
}

/* The middle member stands for a crowd, since its first and its largest are often odd ones. */
static inline uint16_t rank_of(const struct hunt *hunt, uint32_t number) {
    struct candidate *candidates = hunt->candidates.items;
    struct crowd *crowd = crowd_of(hunt, number);
    if (is_large(hunt, number)) {
        return candidates[hunt->owners[number]].rank;
    }
    if (!crowd) {
        return hunt->owners[hunt->tree->above[number]];
    }
    if (crowd->members_seen++ == crowd->retained.objects / 2) {
        candidates[crowd->candidate].number = number;
    }
    return candidates[crowd->candidate].rank;
}

/* `amounts` has a row for each rank, by type. */
static bool count_parts(struct hunt *hunt, struct heap_amount *amounts, struct heap_error *error) {
    const struct dominators *tree = hunt->tree;
    const uint32_t *types = hunt->types->by_number;
    size_t row = hunt->types->names.count;
    for (uint32_t number = 1; number < tree->number_count; number++) {
        uint32_t above = tree->above[number];
        uint64_t retained = dominators_retained_at(tree, number);
        hunt->owners[number] = rank_of(hunt, number);
        struct heap_amount *own = &amounts[hunt->owners[number] * row + types[number]];
        own->objects++;
        own->bytes += retained;
        amounts[hunt->owners[above] * row + types[above]].bytes -= retained;
        if (!pace_advance(&hunt->pace, 1, error)) {
            return false;
        }
    }
    return true;
}

static void find_holders(const struct dominators *tree, uint32_t number,
                         struct heap_suspect *suspect) {
    struct edge_run run = joins_near(&tree->joins, number);
    for (size_t i = 0; i < run.count && suspect->holder_count < HEAP_MAX_HOLDERS; i++) {
        struct edge edge = run.edges[i];
        bool is_new = edge.to == number && edge.from != 0 && edge.from != JOINS_CROWDED;
        for (size_t k = 0; is_new && k < suspect->holder_count; k++) {
            is_new = suspect->holders[k] != tree->nodes[edge.from].vertex;
        }
        if (is_new) {
            suspect->holders[suspect->holder_count++] = tree->nodes[edge.from].vertex;
        }
    }
}

/* `amounts` is the candidate's row. */
static struct heap_suspect describe(const struct hunt *hunt, const struct candidate *candidate,
                                    const struct heap_amount *amounts) {
    const struct dominators *tree = hunt->tree;
    struct heap_suspect suspect = {
        .kind = candidate->kind,
        .object = tree->nodes[candidate->number].vertex,
        .count = candidate->count,
        .retained_bytes = dominators_retained_at(tree, candidate->number),
    };
    if (candidate->kind == HEAP_SUSPECT_CROWD) {
        suspect.retained_bytes = candidate->bytes;
        find_holders(tree, candidate->number, &suspect);
    } else if (candidate->kind == HEAP_SUSPECT_OBJECT) {
        uint64_t nodes = amounts[hunt->types->by_number[candidate->number]].objects;
        bool is_tree = candidate->count >= MANY_ALIKE;
        suspect.kind = is_tree ? HEAP_SUSPECT_TREE : HEAP_SUSPECT_OBJECT;
        suspect.count = is_tree ? nodes : 1;
    }
    parts_describe(&suspect, amounts, hunt->types);
    return suspect;
}

bool heap_suspects(struct heap *heap, struct heap_suspects *out, struct heap_error *error) {
    out->count = 0;
    const struct labels *types = labels_of(heap, HEAP_GROUP_TYPE, error);
    if (!types) {
        return false;
    }
    struct dominators *tree = dominators_of(heap, error);
    CLEANUP(hunt_deinit)
    struct hunt hunt = {
        .heap = heap,
        .tree = tree,
        .types = types,
        .threshold = dominators_retained_at(tree, 0) / LARGE_DIVISOR + 1,
        .pace = pace_start(heap, "looking for suspects", 2 * (uint64_t)tree->number_count),
        .crowds = calloc(types->names.count, sizeof *hunt.crowds),
        .is_folded = bits_allocate(tree->number_count),
        .is_static = bits_allocate(tree->number_count),
        .owners = pages_allocate(tree->number_count, sizeof *hunt.owners),
    };
    AUTO_FREE struct heap_amount *amounts =
        calloc(types->names.count, (HEAP_MAX_SUSPECTS + 1) * sizeof *amounts);
    if (!hunt.crowds || !hunt.is_folded || !hunt.is_static || !hunt.owners || !amounts ||
        !vector_push(&hunt.candidates, (struct candidate){0})) {
        return heap_fail_memory(error);
    }
    mark_static_data(&hunt);
    if (!find_large(&hunt, error)) {
        return false;
    }
    set_apart(&hunt);
    if (!add_crowds(&hunt)) {
        return heap_fail_memory(error);
    }
    const struct candidate *chosen[HEAP_MAX_SUSPECTS];
    size_t count = choose(&hunt, chosen);
    if (!count_parts(&hunt, amounts, error)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        out->items[i] = describe(&hunt, chosen[i], &amounts[(i + 1) * types->names.count]);
    }
    out->count = count;
    return true;
}
