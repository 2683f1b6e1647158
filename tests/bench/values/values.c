/* values SHAPE: nanoseconds for each structural operation. values.ml is its twin. */
#include "timing.h"
#include "values/sample.h"

enum {
    CELLS = 1000000,
    TREE_DEPTH = 20,
    RECORDS = 200000,
    NAMES = 1000,
    STRIDE = 77773, /* has no factor in common with RECORDS */
    HASH_LIMIT = 256,
};

struct node {
    hrt_header header;
    struct node *left;
    item key;
    struct node *right;
};

struct record {
    hrt_header header;
    item id;
    struct hrt_text *name;
    double weight;
};

static const struct hrt_type *node_type;
static const struct hrt_type *record_type;

static void *make_list(void) {
    struct cell *list = NULL;
    for (intptr_t index = 0; index < CELLS; index++) {
        list = HRT_MAKE(sample.mutator, sample.cell, struct cell, .head = item_immediate(index, 1),
                        .tail = list);
    }
    return list;
}

static struct node *make_subtree(intptr_t depth) {
    if (depth == 0) {
        return NULL;
    }
    hrt_handle handle = hrt_push(sample.mutator, make_subtree(depth - 1));
    struct node *right = make_subtree(depth - 1);
    return HRT_MAKE(sample.mutator, node_type, struct node, .left = hrt_pop(sample.mutator, handle),
                    .key = item_immediate(depth, 1), .right = right);
}

static void *make_tree(void) {
    return make_subtree(TREE_DEPTH);
}

static struct hrt_text *make_name(int id) {
    char name[32];
    int length = snprintf(name, sizeof name, "customer-%d", id);
    return hrt_text_new(sample.mutator, sample.text, name, (size_t)length);
}

static struct record *make_record(int id, struct hrt_text *name) {
    return HRT_MAKE(sample.mutator, record_type, struct record, .id = item_immediate(id, 1),
                    .name = name, .weight = id / 4.0);
}

static void *make_records(void) {
    hrt_handle table =
        hrt_push(sample.mutator, hrt_alloc_array(sample.mutator, sample.vector, RECORDS));
    for (int id = 0; id < RECORDS; id++) {
        HRT_SET(sample.mutator, (struct vector *)hrt_get(table), items[id],
                item_ref(make_record(id, make_name(id)), 0));
    }
    return hrt_pop(sample.mutator, table);
}

/* Records that share their names, in an order that is not that of their addresses. */
static void *make_shuffled(void) {
    hrt_handle table =
        hrt_push(sample.mutator, hrt_alloc_array(sample.mutator, sample.vector, RECORDS));
    for (int id = 0; id < NAMES; id++) {
        hrt_push(sample.mutator, make_name(id));
    }
    for (int id = 0; id < RECORDS; id++) {
        HRT_SET(sample.mutator, (struct vector *)hrt_get(table),
                items[(int64_t)id * STRIDE % RECORDS],
                item_ref(make_record(id, hrt_get(table + 1 + id % NAMES)), 0));
    }
    return hrt_pop(sample.mutator, table);
}

static void *make_floats(void) {
    struct reals *array = hrt_alloc_array(sample.mutator, sample.reals, CELLS);
    for (int index = 0; index < CELLS; index++) {
        array->reals[index] = index / 4.0;
    }
    return array;
}

static void *make_key(void) {
    return make_record(123456, make_name(123456));
}

static struct hrt_value left;
static struct hrt_value right;
static struct hrt_bytes serialized;

static void compare(void) {
    struct heap_error error;
    int order;
    if (!hrt_compare(left, right, &order, &error) || order != 0) {
        abort();
    }
}

static void hash(void) {
    hrt_hash(left, HASH_LIMIT, 0);
}

static void serialize(void) {
    struct heap_error error;
    free(serialized.data);
    if (!hrt_serialize(left, &serialized, &error)) {
        abort();
    }
}

static void deserialize(void) {
    struct heap_error error;
    uintptr_t word;
    if (!hrt_deserialize(sample.mutator, serialized.data, serialized.size, left.scheme, &word,
                         &error)) {
        abort();
    }
}

static void register_types(void) {
    static const struct hrt_field node_fields[] = {HRT_FIELD(struct node, left, HRT_POINTER),
                                                   HRT_FIELD(struct node, key, HRT_TAGGED),
                                                   HRT_FIELD(struct node, right, HRT_POINTER)};
    static const struct hrt_field record_fields[] = {HRT_FIELD(struct record, id, HRT_TAGGED),
                                                     HRT_FIELD(struct record, name, HRT_POINTER),
                                                     HRT_FIELD(struct record, weight, HRT_FLOAT)};
    node_type = sample_register((struct hrt_type_spec){
        .name = "node", HRT_STRUCT(struct node, node_fields), .scheme = &item_scheme});
    record_type = sample_register((struct hrt_type_spec){
        .name = "record", HRT_STRUCT(struct record, record_fields), .scheme = &item_scheme});
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void *(*make)(void);
    } shapes[] = {{"list", make_list},         {"tree", make_tree},     {"records", make_records},
                  {"shuffled", make_shuffled}, {"floats", make_floats}, {"key", make_key}};
    for (size_t index = 0; argc == 2 && index < sizeof shapes / sizeof *shapes; index++) {
        if (strcmp(argv[1], shapes[index].name) == 0) {
            sample_start(NULL);
            register_types();
            hrt_handle first = hrt_push(sample.mutator, shapes[index].make());
            hrt_handle second = hrt_push(sample.mutator, shapes[index].make());
            right = hrt_value_of(hrt_get(second));
            left = hrt_value_of(hrt_get(first));
            printf("%.1f ", nanoseconds(compare));
            printf("%.1f ", nanoseconds(hash));
            printf("%.1f ", nanoseconds(serialize));
            printf("%.1f\n", nanoseconds(deserialize));
            return EXIT_SUCCESS;
        }
    }
    fputs("usage: values list|tree|records|shuffled|floats|key\n", stderr);
    return EXIT_FAILURE;
}
