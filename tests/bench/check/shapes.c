/* check-shapes SHAPE OBJECTS SNAPSHOT: the heaps of shapes.ml, on libhrt. */
#include "support/random.h"

#include <hrt/hrt.h>

#include <stdio.h>
#include <stdlib.h>

struct cell {
    hrt_header header;
    struct cell *next;
    void *other;
};

struct cells {
    hrt_long_header header;
    struct cell *items[];
};

static struct hrt_mutator *mutator;
static const struct hrt_type *cell_type;
static const struct hrt_type *cells_type;
static const struct hrt_type *text_type;
static struct cell *first;
static struct cells *all;
static uint64_t seed = 1;

static struct cell *tree(size_t count) {
    if (count == 0) {
        return NULL;
    }
    hrt_handle left = hrt_push(mutator, tree((count - 1) / 2));
    struct cell *right = tree(count / 2);
    return HRT_MAKE(mutator, cell_type, struct cell, .next = hrt_pop(mutator, left),
                    .other = right);
}

static void build_list(size_t count) {
    for (size_t i = 0; i < count; i++) {
        first = HRT_MAKE(mutator, cell_type, struct cell, .next = first);
    }
}

/* Each binding is a cell in a bucket's chain, a key and a value. */
static void add_binding(size_t bucket, size_t number) {
    char digits[24];
    size_t length = (size_t)snprintf(digits, sizeof digits, "%zu", number);
    struct hrt_text *key = hrt_text_new(mutator, text_type, digits, length);
    struct cell *value = HRT_MAKE(mutator, cell_type, struct cell, .other = key);
    HRT_SET(mutator, all, items[bucket],
            HRT_MAKE(mutator, cell_type, struct cell, .next = all->items[bucket], .other = value));
}

/* Then replaces `replaced` bindings, which leaves garbage, young objects and remembered slots. */
static void build_table(size_t count, size_t replaced) {
    size_t buckets = count / 5 + 1;
    all = hrt_alloc_array(mutator, cells_type, buckets);
    for (size_t i = 0; i < count / 3; i++) {
        add_binding(random_below(&seed, buckets), i);
    }
    for (size_t i = 0; i < replaced; i++) {
        size_t bucket = random_below(&seed, buckets);
        if (all->items[bucket]) {
            HRT_SET(mutator, all, items[bucket], all->items[bucket]->next);
            add_binding(bucket, i);
        }
    }
}

static void build_graph(size_t count) {
    all = hrt_alloc_array(mutator, cells_type, count);
    for (size_t i = 0; i < count; i++) {
        HRT_SET(mutator, all, items[i], hrt_alloc(mutator, cell_type));
    }
    for (size_t i = 0; i < count; i++) {
        HRT_SET(mutator, all->items[i], next, all->items[(i + 1) % count]);
        HRT_SET(mutator, all->items[i], other, all->items[random_below(&seed, count)]);
    }
    first = all->items[0];
    all = NULL;
}

static bool start(struct heap_error *error) {
    static const struct hrt_field cell_fields[] = {
        HRT_FIELD(struct cell, next, HRT_POINTER),
        HRT_FIELD(struct cell, other, HRT_POINTER),
    };
    static const struct hrt_field cells_fields[] = {HRT_ELEMENTS(struct cells, items, HRT_POINTER)};
    const struct hrt_type_spec cell = {"cell", HRT_STRUCT(struct cell, cell_fields)};
    const struct hrt_type_spec cells = {"cells", HRT_STRUCT(struct cells, cells_fields),
                                        .kind = HRT_ARRAY};
    const struct hrt_type_spec text = {"string", .kind = HRT_TEXT};
    mutator = hrt_init(NULL, error);
    cell_type = mutator ? hrt_type_register(&cell, error) : NULL;
    cells_type = cell_type ? hrt_type_register(&cells, error) : NULL;
    text_type = cells_type ? hrt_type_register(&text, error) : NULL;
    return text_type && hrt_root_add("first", &first) && hrt_root_add("all", &all);
}

int main(int argc, char **argv) {
    struct heap_error error = {.message = "usage: check-shapes SHAPE OBJECTS SNAPSHOT"};
    if (argc == 4 && start(&error)) {
        size_t count = strtoul(argv[2], NULL, 10);
        if (strcmp(argv[1], "tree") == 0) {
            first = tree(count);
        } else if (strcmp(argv[1], "list") == 0) {
            build_list(count);
        } else if (strcmp(argv[1], "table") == 0) {
            build_table(count, 0);
        } else if (strcmp(argv[1], "churn") == 0) {
            build_table(count, count / 5);
        } else {
            build_graph(count);
        }
        if (hrt_snapshot(argv[3], &error)) {
            return 0;
        }
    }
    fprintf(stderr, "%s\n", error.message);
    return 1;
}
