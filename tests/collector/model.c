#include "model.h"

#include "support/random.h"

#include <stdio.h>
#include <stdlib.h>

#define expect(condition)                                                                          \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition);               \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/*
 * A letter for each slot. r is raw and f a float. The rest are traced:
 * p plain, o as in OCaml, l three low bits, d six bits of which DYNAMIC_PATTERN refer, n tagref64.
 */
#define DYNAMIC_PATTERN UINT64_C(0x8421a5a5c3f0096d)
#define NAN_BOX UINT64_C(0x7ff0000000000000)
static const char traced_letters[] = "poldn";
static const struct decode_scheme schemes[] = {
    DECODE_LOWTAGGEDREF(0), DECODE_DYNTAGGEDREF(1, 1), DECODE_LOWTAGGEDREF(3),
    DECODE_DYNTAGGEDREF(6, DYNAMIC_PATTERN), DECODE_TAGREF64};

static struct shape {
    const char *letters;
    enum decode_type_kind kind;
    size_t alignment;
    const struct hrt_type *type;
} shapes[] = {
    {"rpp", HRT_RECORD, 0, NULL},     {"porf", HRT_RECORD, 0, NULL},
    {"rfolrp", HRT_RECORD, 16, NULL}, {"rdd", HRT_RECORD, 64, NULL},
    {"nrnp", HRT_RECORD, 0, NULL},    {"rpppppppppppprppppppppppppppprpppp", HRT_RECORD, 0, NULL},
    {"rp", HRT_ARRAY, 0, NULL},       {"rpd", HRT_ARRAY, 64, NULL},
    {"rof", HRT_ARRAY, 32, NULL},     {"pr", HRT_WEAK, 0, NULL},
    {"lorp", HRT_EPHEMERON, 0, NULL},
};

enum {
    SCHEME_COUNT = sizeof schemes / sizeof *schemes,
    SHAPE_COUNT = sizeof shapes / sizeof *shapes,
    MAX_FIELDS = 40,
    ROOTS_PER_SCHEME = 12,
    ROOT_COUNT = SCHEME_COUNT * ROOTS_PER_SCHEME,
    MAX_PUSHED = 24,
    MAX_PINS = 8,
    MAX_PATH = 6,
};

/* A slot holds `bits`, and also the address of `target` if there is one. */
struct edge {
    struct shadow *target;
    uint64_t bits;
};

struct shadow {
    struct shadow *next;
    const struct shape *shape;
    uint64_t visit;   /* the last verification that reached it */
    hrt_word *object; /* as of then */
    size_t count;
    struct edge edges[];
};

/* An object with its shadow, until the next safepoint. */
struct pair {
    hrt_word *object;
    struct shadow *shadow;
};

struct model {
    struct hrt_mutator *mutator;
    uint64_t random;
    uint64_t visit;
    struct shadow *shadows;
    size_t shadow_count;
    uintptr_t roots[ROOT_COUNT];
    struct edge root_edges[ROOT_COUNT];
    hrt_handle first_pushed;
    struct shadow *pushed[MAX_PUSHED];
    size_t pushed_count;
    struct pair pins[MAX_PINS];
    struct shadow **reached; /* by the verification in progress */
    size_t reached_count;
};

void model_register_types(void) {
    for (struct shape *shape = shapes; shape < shapes + SHAPE_COUNT; shape++) {
        struct hrt_field fields[MAX_FIELDS];
        size_t count = strlen(shape->letters);
        for (size_t index = 0; index < count; index++) {
            char letter = shape->letters[index];
            const char *traced = strchr(traced_letters, letter);
            fields[index] =
                (struct hrt_field){.name = "slot", .kind = letter == 'f' ? HRT_FLOAT : HRT_RAW};
            if (traced) {
                fields[index].kind = letter == 'p' ? HRT_POINTER : HRT_TAGGED;
                fields[index].scheme = &schemes[traced - traced_letters];
            }
        }
        struct hrt_type_spec spec = {.name = shape->letters,
                                     .fields = fields,
                                     .field_count = count,
                                     .kind = shape->kind,
                                     .alignment = shape->alignment};
        struct heap_error error;
        shape->type = hrt_type_register(&spec, &error);
        expect(shape->type);
    }
}

struct model *model_create(struct hrt_mutator *mutator, uint64_t seed) {
    struct model *model = calloc(1, sizeof *model);
    expect(model);
    model->mutator = mutator;
    model->random = seed;
    model->first_pushed = hrt_shadow_mark(mutator);
    for (size_t index = 0; index < SCHEME_COUNT; index++) {
        struct hrt_root_spec spec = {.name = "model",
                                     .slots = &model->roots[index * ROOTS_PER_SCHEME],
                                     .count = ROOTS_PER_SCHEME};
        struct heap_error error;
        expect(hrt_scheme_register(schemes[index], &spec.scheme, &error));
        expect(hrt_root_register(&spec));
    }
    return model;
}

static void free_unreached(struct model *model) {
    for (struct shadow **link = &model->shadows; *link;) {
        struct shadow *shadow = *link;
        if (shadow->visit == model->visit) {
            link = &shadow->next;
        } else {
            *link = shadow->next;
            free(shadow);
            model->shadow_count--;
        }
    }
}

void model_destroy(struct model *model) {
    for (size_t index = 0; index < SCHEME_COUNT; index++) {
        expect(hrt_root_remove(&model->roots[index * ROOTS_PER_SCHEME]));
    }
    for (size_t index = 0; index < MAX_PINS; index++) {
        expect(!model->pins[index].object || hrt_unpin(model->pins[index].object));
    }
    hrt_shadow_unwind(model->mutator, model->first_pushed);
    model->visit++;
    free_unreached(model);
    free(model);
}

static size_t below(struct model *model, size_t limit) {
    return (size_t)random_below(&model->random, limit);
}

static char letter_at(const struct shape *shape, size_t index) {
    size_t last = strlen(shape->letters) - 1;
    return shape->letters[index < last ? index : last];
}

static char root_letter(size_t index) {
    return traced_letters[index / ROOTS_PER_SCHEME];
}

static size_t weak_count(const struct shadow *shadow) {
    return shadow->shape->kind == HRT_EPHEMERON ? 2 : shadow->shape->kind == HRT_WEAK;
}

static hrt_word *slot_at(struct pair pair, size_t index) {
    return hrt_fields(pair.shadow->shape->type, pair.object) + index;
}

static struct pair follow(struct edge edge, uintptr_t word) {
    return (struct pair){edge.target ? (hrt_word *)(word - edge.bits) : NULL, edge.target};
}

/* An edge to `target` under a random tag; or a tagged null or an immediate, if it cannot be one. */
static struct edge random_edge(struct model *model, char letter, struct shadow *target) {
    uint64_t random = random_next(&model->random);
    switch (letter) {
    case 'p':
        return (struct edge){target, 0};
    case 'o':
        return (struct edge){target, target ? 0 : random | 1};
    case 'l':
        return (struct edge){target, random % 8};
    case 'd':
        if ((DYNAMIC_PATTERN >> (random % 64)) & 1) {
            return (struct edge){target && target->shape->alignment == 64 ? target : NULL,
                                 random % 64};
        }
        return (struct edge){NULL, random};
    case 'n':
        if (target) {
            return (struct edge){target, NAN_BOX | (random & 0x1f) << 47 | (random >> 8 & 4) | 2};
        }
        return (struct edge){NULL, random % 2 ? NAN_BOX | random : random >> 2};
    default:
        return (struct edge){NULL, random};
    }
}

static uintptr_t word_of(struct edge edge, const void *object) {
    return (edge.target ? (uintptr_t)object : 0) + edge.bits;
}

/* Some object that strong references lead to, or none. */
static struct pair random_object(struct model *model) {
    size_t root = below(model, ROOT_COUNT + model->pushed_count);
    struct pair pair;
    if (root < ROOT_COUNT) {
        pair = follow(model->root_edges[root], model->roots[root]);
    } else {
        root -= ROOT_COUNT;
        pair = (struct pair){hrt_get(model->first_pushed + root), model->pushed[root]};
    }
    for (size_t steps = below(model, MAX_PATH); pair.shadow && steps > 0; steps--) {
        size_t index = below(model, pair.shadow->count);
        if (index >= weak_count(pair.shadow) && pair.shadow->edges[index].target) {
            pair = follow(pair.shadow->edges[index], *slot_at(pair, index));
        }
    }
    return pair;
}

/* Ephemerons get their key and value when they are made, and keep them. */
static void store_somewhere(struct model *model, struct pair value) {
    struct pair holder = random_object(model);
    if (!holder.shadow || below(model, 24) == 0) {
        size_t root = below(model, ROOT_COUNT);
        model->root_edges[root] = random_edge(model, root_letter(root), value.shadow);
        model->roots[root] = word_of(model->root_edges[root], value.object);
        return;
    }
    size_t index = below(model, holder.shadow->count);
    char letter = letter_at(holder.shadow->shape, index);
    if (strchr(traced_letters, letter) && (weak_count(holder.shadow) < 2 || index >= 2)) {
        holder.shadow->edges[index] = random_edge(model, letter, value.shadow);
        hrt_store(model->mutator, holder.object, slot_at(holder, index),
                  word_of(holder.shadow->edges[index], value.object));
    }
}

static size_t random_length(struct model *model) {
    size_t roll = below(model, 200);
    if (roll == 0) {
        return 900 + below(model, 600); /* either side of the size of a large object */
    }
    return below(model, roll < 20 ? 100 : 8);
}

static struct pair allocate(struct model *model) {
    const struct shape *shape = &shapes[below(model, SHAPE_COUNT)];
    bool is_array = shape->kind == HRT_ARRAY;
    size_t length = is_array ? random_length(model) : 0;
    size_t count = strlen(shape->letters) - is_array + length;
    struct pair pair = {is_array ? hrt_alloc_array(model->mutator, shape->type, length)
                                 : hrt_alloc(model->mutator, shape->type),
                        calloc(1, sizeof(struct shadow) + count * sizeof(struct edge))};
    expect(pair.object && pair.shadow);
    *pair.shadow = (struct shadow){.next = model->shadows, .shape = shape, .count = count};
    model->shadows = pair.shadow;
    model->shadow_count++;
    for (size_t index = 0; index < count; index++) {
        expect(*slot_at(pair, index) == 0);
        bool refers = index < weak_count(pair.shadow) || below(model, count + 1) == 0;
        struct pair value = refers ? random_object(model) : (struct pair){NULL, NULL};
        pair.shadow->edges[index] = random_edge(model, letter_at(shape, index), value.shadow);
        *slot_at(pair, index) = word_of(pair.shadow->edges[index], value.object);
    }
    return pair;
}

static void push_or_pop(struct model *model) {
    if (model->pushed_count < MAX_PUSHED && below(model, 8) != 0) {
        struct pair pair = random_object(model);
        hrt_push(model->mutator, pair.object);
        model->pushed[model->pushed_count++] = pair.shadow;
    } else {
        model->pushed_count = below(model, model->pushed_count + 1);
        hrt_shadow_unwind(model->mutator, model->first_pushed + model->pushed_count);
    }
}

static void replace_pin(struct model *model) {
    struct pair *pin = &model->pins[below(model, MAX_PINS)];
    struct pair chosen = random_object(model);
    expect(!pin->object || hrt_unpin(pin->object));
    expect(!chosen.object || hrt_pin(chosen.object));
    *pin = chosen;
}

void model_step(struct model *model) {
    size_t roll = below(model, 100);
    if (roll < 60) {
        store_somewhere(model, allocate(model));
    } else if (roll < 80) {
        allocate(model);
    } else if (roll < 95) {
        store_somewhere(model, random_object(model));
    } else if (roll < 99) {
        push_or_pop(model);
    } else {
        replace_pin(model);
    }
}

static bool is_reached(const struct model *model, const struct shadow *shadow) {
    return !shadow || shadow->visit == model->visit;
}

/* The slot must agree with its edge, and lead to the one address that the target has. */
static void reach(struct model *model, struct edge edge, uintptr_t word) {
    struct pair pair = follow(edge, word);
    if (!is_reached(model, pair.shadow)) {
        pair.shadow->visit = model->visit;
        pair.shadow->object = pair.object;
        model->reached[model->reached_count++] = pair.shadow;
    }
    expect(word == word_of(edge, pair.shadow ? pair.shadow->object : NULL));
}

static void reach_slot(struct model *model, struct shadow *shadow, size_t index) {
    reach(model, shadow->edges[index], *slot_at((struct pair){shadow->object, shadow}, index));
}

static void reach_roots(struct model *model) {
    for (size_t index = 0; index < MAX_PINS; index++) {
        reach(model, (struct edge){model->pins[index].shadow, 0},
              (uintptr_t)model->pins[index].object);
    }
    for (size_t index = 0; index < ROOT_COUNT; index++) {
        reach(model, model->root_edges[index], model->roots[index]);
    }
    for (size_t index = 0; index < model->pushed_count; index++) {
        reach(model, (struct edge){model->pushed[index], 0},
              hrt_get_tagged(model->first_pushed + index));
    }
}

static size_t compare_object(struct model *model, struct shadow *shadow) {
    const struct shape *shape = shadow->shape;
    size_t bytes = (shape->type->header_words + shadow->count) * sizeof(hrt_word);
    expect(shadow->object && hrt_type_of(shadow->object) == shape->type);
    expect(hrt_size_of(shadow->object) == bytes);
    expect((uintptr_t)shadow->object % (shape->alignment ? shape->alignment : 8) == 0);
    for (size_t index = weak_count(shadow); index < shadow->count; index++) {
        reach_slot(model, shadow, index);
    }
    return bytes;
}

/* Stands for a key that is unreachable. The mutator never reads a weak field, so it stays so. */
static struct shadow lost_key = {.visit = UINT64_MAX};

static void compare_weak_fields(struct model *model, struct shadow *shadow, bool after_major) {
    if (is_reached(model, shadow->edges[0].target)) {
        reach_slot(model, shadow, 0);
        return;
    }
    for (size_t index = 0; index < weak_count(shadow); index++) {
        expect(!after_major || *slot_at((struct pair){shadow->object, shadow}, index) == 0);
        shadow->edges[index] = (struct edge){&lost_key, 0};
    }
}

size_t model_verify(struct model *model, bool after_major) {
    model->visit++;
    model->reached = malloc((model->shadow_count + 1) * sizeof *model->reached);
    model->reached_count = 0;
    expect(model->reached);
    reach_roots(model);
    size_t bytes = 0;
    for (size_t compared = 0; compared < model->reached_count;) {
        while (compared < model->reached_count) {
            bytes += compare_object(model, model->reached[compared++]);
        }
        for (size_t index = 0; index < compared; index++) {
            struct shadow *shadow = model->reached[index];
            if (weak_count(shadow) == 2 && is_reached(model, shadow->edges[0].target)) {
                reach_slot(model, shadow, 1);
            }
        }
    }
    for (size_t index = 0; index < model->reached_count; index++) {
        if (weak_count(model->reached[index]) > 0) {
            compare_weak_fields(model, model->reached[index], after_major);
        }
    }
    free(model->reached);
    free_unreached(model);
    return bytes;
}
