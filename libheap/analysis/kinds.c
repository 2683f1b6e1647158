#include "kinds.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MOST_KINDS = 1 << 18 /* past which a heap is too tangled for new paths to be told apart */
};

void kinds_deinit(struct kinds *kinds) {
    free(kinds->all.items);
    map_deinit(&kinds->by_key);
    string_pool_deinit(&kinds->names);
}

static uint64_t key_of(const struct kind *kind) {
    uintptr_t parts[] = {kind->parent, (uintptr_t)kind->label, (uintptr_t)kind->type,
                         (uintptr_t)kind->site};
    return XXH3_64bits(parts, sizeof parts);
}

static uint32_t find_or_add(struct kinds *kinds, struct kind kind) {
    uint64_t *number = map_insert(&kinds->by_key, key_of(&kind));
    kind.depth = kind.parent == KIND_NONE ? 1 : kinds->all.items[kind.parent].depth + 1;
    if (kind.parent != KIND_NONE) {
        kind.variable = kinds->all.items[kind.parent].variable;
    }
    if (number && *number == 0 && vector_push(&kinds->all, kind)) {
        *number = kinds->all.count;
    }
    return number ? (uint32_t)*number - 1 : KIND_NONE;
}

static void add_loop(struct kind *kind, const char *label) {
    for (size_t i = 0; i < KIND_MAX_LOOPS; i++) {
        if (!kind->loops[i] || kind->loops[i] == label) {
            kind->loops[i] = label;
            return;
        }
    }
}

/* The kind on the path to `wanted` that the same link has already led to, if there is one. */
static uint32_t earlier_round(const struct kinds *kinds, const struct kind *wanted) {
    const struct kind *all = kinds->all.items;
    for (uint32_t kind = wanted->parent; all[kind].parent != KIND_NONE; kind = all[kind].parent) {
        if (all[kind].label == wanted->label && all[kind].type == wanted->type &&
            all[all[kind].parent].type == all[wanted->parent].type &&
            all[all[kind].parent].label == all[wanted->parent].label) {
            return kind;
        }
    }
    return KIND_NONE;
}

static uint32_t follow(struct kinds *kinds, struct kind wanted) {
    const struct kind *all = kinds->all.items;
    bool is_loop = all[wanted.parent].type == wanted.type;
    uint32_t again = is_loop ? wanted.parent : earlier_round(kinds, &wanted);
    const char *label = wanted.label;
    if (again != KIND_NONE) {
        wanted.parent = all[again].parent;
        wanted.label = all[again].label;
    } else if (!map_find(&kinds->by_key, key_of(&wanted)) &&
               (all[wanted.parent].depth == KIND_MAX_DEPTH || kinds->all.count >= MOST_KINDS)) {
        while (all[wanted.parent].parent != KIND_NONE) {
            wanted.parent = all[wanted.parent].parent;
        }
        wanted.label = string_pool_intern(&kinds->names, "...");
    }
    uint32_t kind = wanted.label ? find_or_add(kinds, wanted) : KIND_NONE;
    if (is_loop && kind != KIND_NONE) {
        add_loop(&kinds->all.items[kind], label);
    }
    return kind;
}

/* False when out of memory. */
static bool intern_names(struct kinds *kinds, struct kind *kind) {
    const char **names[] = {&kind->label, &kind->variable, &kind->type, &kind->site};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (*names[i]) {
            *names[i] = string_pool_intern(&kinds->names, *names[i]);
            if (!*names[i]) {
                return false;
            }
        }
    }
    return true;
}

uint32_t kinds_follow(struct kinds *kinds, struct kind wanted) {
    if (!intern_names(kinds, &wanted)) {
        return KIND_NONE;
    }
    return wanted.parent == KIND_NONE ? find_or_add(kinds, wanted) : follow(kinds, wanted);
}

const char *kinds_loop_step(struct kinds *kinds, uint32_t index) {
    const struct kind *kind = &kinds->all.items[index];
    const char *loops = kind->loops[0];
    for (size_t i = 1; loops && i < KIND_MAX_LOOPS && kind->loops[i]; i++) {
        loops = string_pool_format(&kinds->names, "%s|%s", loops, kind->loops[i]);
    }
    if (!loops) {
        return NULL;
    }
    return string_pool_format(&kinds->names, kind->loops[1] ? "(%s)*" : "%s*", loops);
}
