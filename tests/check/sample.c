#include "sample.h"

#include <stdio.h>
#include <stdlib.h>

struct sample sample;
struct hrt_mutator *mutator;
const struct hrt_type *node_type;
const struct hrt_type *list_type;
void *freed;

static const struct hrt_type *text_type;
static struct heap_error error;

static void need(bool condition) {
    if (!condition) {
        fprintf(stderr, "cannot build the sample heap: %s\n", error.message);
        abort();
    }
}

const struct hrt_type *sample_register(struct hrt_type_spec spec) {
    const struct hrt_type *type = hrt_type_register(&spec, &error);
    need(type);
    return type;
}

struct node *sample_node(struct node *next) {
    struct node *node =
        HRT_MAKE(mutator, node_type, struct node, .next = next, .choice = 7, .weight = 0.25);
    need(node);
    return node;
}

struct node *sample_nth(struct node *chain, unsigned index) {
    while (index-- > 0) {
        chain = chain->next;
    }
    return chain;
}

static void register_types(void) {
    static const struct decode_scheme choice_scheme = DECODE_OCAML;
    static const struct hrt_field node_fields[] = {
        HRT_FIELD(struct node, next, HRT_POINTER),
        HRT_FIELD(struct node, name, HRT_POINTER),
        HRT_TAGGED_FIELD(struct node, choice, &choice_scheme),
        /* `handle` is left for DWARF to name. */
        HRT_FIELD(struct node, weight, HRT_FLOAT),
    };
    static const struct hrt_field list_fields[] = {HRT_ELEMENTS(struct list, items, HRT_POINTER)};
    node_type =
        sample_register((struct hrt_type_spec){"node", HRT_STRUCT(struct node, node_fields)});
    list_type = sample_register(
        (struct hrt_type_spec){"list", HRT_STRUCT(struct list, list_fields), .kind = HRT_ARRAY});
    text_type = sample_register((struct hrt_type_spec){"string", .kind = HRT_TEXT});
    need(hrt_weak_type_register("weak", &error) && hrt_ephemeron_type_register("memo", &error));
}

static void build_old_objects(void) {
    sample.table = hrt_alloc_array(mutator, list_type, OLD_NODES + 2);
    sample.large = hrt_alloc_array(mutator, list_type, LARGE_LENGTH);
    need(sample.table && sample.large);
    for (unsigned i = 0; i < OLD_NODES; i++) {
        char name[32];
        int length = snprintf(name, sizeof name, "node number %u", i);
        sample.old = sample_node(sample.old);
        HRT_SET(mutator, sample.old, name, hrt_text_new(mutator, text_type, name, (size_t)length));
        HRT_SET(mutator, sample.table, items[i], sample.old);
        if (i == OLD_NODES / 2) {
            freed = sample_node(NULL);
        }
    }
    HRT_SET(mutator, sample.large, items[LARGE_LENGTH - 1], sample.table);
    HRT_SET(mutator, sample.table, items[OLD_NODES],
            HRT_MAKE(mutator, hrt_type_named("weak"), struct hrt_weak, .target = sample.old));
    struct node *value = sample_node(NULL);
    HRT_SET(mutator, sample.table, items[OLD_NODES + 1],
            HRT_MAKE(mutator, hrt_type_named("memo"), struct hrt_ephemeron, .key = sample.old,
                     .value = value));
}

static void build_young_objects(void) {
    struct node *last = sample.young = sample_node(NULL);
    for (unsigned i = 1; i < YOUNG_NODES; i++) {
        last->next = sample_node(NULL);
        last = last->next;
    }
    HRT_SET(mutator, sample.large, items[0], last);
    hrt_region_begin(mutator);
    hrt_push(mutator, HRT_MAKE_IN(mutator, HRT_LOCAL, node_type, struct node, .next = sample.old));
}

void sample_build(void) {
    /* With a nursery this large, nothing is collected or moved unasked. */
    struct hrt_options options = {
        .nursery = 8 << 20,
        .evacuate = HRT_EVACUATE_NEVER,
        .attach = true,
    };
    sample = (struct sample){0};
    mutator = hrt_init(&options, &error);
    need(mutator);
    register_types();
    need(hrt_root_add("old", &sample.old) && hrt_root_add("young", &sample.young) &&
         hrt_root_add("table", &sample.table) && hrt_root_add("large", &sample.large));
    build_old_objects();
    need(hrt_pin(sample.old) && hrt_destructor_add(mutator, sample.old, NULL, NULL, 1000));
    hrt_collect(mutator, HRT_MAJOR);
    build_young_objects();
}
