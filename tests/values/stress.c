/*
 * Builds and rewires a seeded graph while the collector moves it, and checks it against a model.
 * The graph is the same on every machine, and so is its serialized form.
 *
 *     stress                 just that
 *     stress save [OTHER]    then writes graph.bin and snapshot.core here, prints the model's count
 *                            of objects, and aborts. OTHER is a graph.bin that must be equal.
 */
#include "sample.h"
#include "support/random.h"

#include <stdlib.h>

enum {
    SLOTS = 400,
    STEPS = 60000,
    STEPS_PER_CHECK = 5000,
    LARGE_LENGTH = 2100, /* past the large-object limit, and the 32-bit size field */
    NONE = -1,
};

enum shape {
    MIXED,
    SPOT,
    SHELF,
    REALS,
    TEXT,
    BUFFER,
    SHAPE_COUNT
};

/* What an object should hold. Its contents all follow from `number`. */
struct node {
    enum shape shape;
    uint32_t number;
    int link;
    int check; /* the last check that reached it, and where it was then */
    const void *address;
};

static struct node nodes[STEPS];
static int node_count;
static int slot_nodes[SLOTS];
static struct vector *graph;
static uint64_t seed = 9;

#define insist(condition) ((condition) ? (void)0 : give_up(#condition, __LINE__))

static _Noreturn void give_up(const char *condition, int line) {
    fprintf(stderr, "stress.c:%d: %s is false\n", line, condition);
    exit(EXIT_FAILURE);
}

static size_t length_of(const struct node *node) {
    return node->number % 97 == 0 ? LARGE_LENGTH : 1 + node->number % 23;
}

static const char *label_of(const struct node *node) {
    static char label[32];
    snprintf(label, sizeof label, "%.*s%u", (int)(node->number % 9), "abcdefgh", node->number);
    return label;
}

static choice pick_of(const struct node *node) {
    return choice_immediate((intptr_t)(node->number % 1000) - 500, 1 + node->number % 4);
}

static void *allocate(const struct node *node, enum hrt_mode mode) {
    struct hrt_mutator *mutator = sample.mutator;
    switch (node->shape) {
    case MIXED:
        return HRT_MAKE_IN(mutator, mode, sample.mixed, struct mixed,
                           .value = item_immediate(-(intptr_t)(node->number % 5000), 1),
                           .weight = node->number / 8.0, .serial = -((int64_t)node->number << 24),
                           .count = (int32_t)node->number);
    case SPOT:
        return HRT_MAKE_IN(mutator, mode, sample.spot, struct spot, .pick = pick_of(node));
    case SHELF:
        return hrt_alloc_array_in(mutator, mode, sample.shelf, length_of(node));
    case REALS: {
        struct reals *array = hrt_alloc_array_in(mutator, mode, sample.reals, length_of(node));
        insist(array);
        array->reals[length_of(node) - 1] = node->number;
        return array;
    }
    case TEXT:
        return hrt_text_new_in(mutator, mode, sample.text, label_of(node), strlen(label_of(node)));
    default:
        return sample_buffer(label_of(node));
    }
}

/* The slot that holds the node's link, or NULL; and the tag that goes with it. */
static uintptr_t *link_slot(const struct node *node, const void *object, uintptr_t *tag) {
    *tag = 0;
    switch (node->shape) {
    case MIXED:
        return (uintptr_t *)&((struct mixed *)object)->next;
    case BUFFER:
        return (uintptr_t *)&((struct buffer *)object)->label;
    case SPOT:
        *tag = node->number % 64;
        return &((struct spot *)object)->other.word;
    case SHELF:
        *tag = node->number % 4 * 5;
        return &((struct vector *)object)->items[length_of(node) - 1].word;
    default:
        return NULL;
    }
}

static bool is_aligned_shape(enum shape shape) {
    return shape == SPOT || shape == SHELF;
}

/* Links `object` to whatever is in a slot of the graph, or to null if that would not be aligned. */
static void set_link(struct node *node, void *object, size_t slot) {
    uintptr_t tag;
    uintptr_t *link = link_slot(node, object, &tag);
    if (!link) {
        return;
    }
    int target = slot_nodes[slot];
    bool fits =
        target != NONE && (!is_aligned_shape(node->shape) || is_aligned_shape(nodes[target].shape));
    node->link = fits ? target : NONE;
    hrt_store(sample.mutator, object, link, (fits ? graph->items[slot].word : 0) | tag);
}

static void check_contents(const struct node *node, const void *object) {
    const struct mixed *mixed = object;
    switch (node->shape) {
    case MIXED:
        insist(item_integer(mixed->value) == -(intptr_t)(node->number % 5000));
        insist(mixed->weight == node->number / 8.0 && mixed->count == (int32_t)node->number);
        insist(mixed->serial == -((int64_t)node->number << 24));
        break;
    case SPOT:
        insist(((const struct spot *)object)->pick.word == pick_of(node).word);
        break;
    case SHELF:
        insist(hrt_length(object) == length_of(node));
        break;
    case REALS:
        insist(((const struct reals *)object)->reals[hrt_length(object) - 1] == node->number);
        break;
    case TEXT:
        insist(strcmp(((const struct hrt_text *)object)->bytes, label_of(node)) == 0);
        break;
    default:
        insist(strcmp(((const struct buffer *)object)->bytes, label_of(node)) == 0);
    }
    insist(!is_aligned_shape(node->shape) || (uintptr_t)object % 64 == 0);
}

/* Returns the number of objects in a graph, having checked each of them and their sharing. */
static size_t check_graph(const struct vector *table) {
    static int check;
    check++;
    size_t count = 1;
    for (size_t slot = 0; slot < SLOTS; slot++) {
        uintptr_t address = table->items[slot].word;
        int index = slot_nodes[slot];
        for (; index != NONE && nodes[index].check != check; index = nodes[index].link) {
            struct node *node = &nodes[index];
            node->check = check;
            node->address = (const void *)address;
            insist(address != 0);
            check_contents(node, node->address);
            uintptr_t tag;
            const uintptr_t *link = link_slot(node, node->address, &tag);
            address = link ? *link - tag : 0;
            count++;
        }
        insist(address == (index == NONE ? 0 : (uintptr_t)nodes[index].address));
    }
    return count;
}

static struct node random_node(enum shape shape_limit) {
    enum shape shape = (enum shape)random_below(&seed, shape_limit);
    return (struct node){.shape = shape, .number = (uint32_t)random_next(&seed), .link = NONE};
}

static void step(void) {
    size_t slot = (size_t)random_below(&seed, SLOTS);
    size_t other = (size_t)random_below(&seed, SLOTS);
    if (slot_nodes[slot] != NONE && random_below(&seed, 3) == 0) {
        set_link(&nodes[slot_nodes[slot]], item_target(graph->items[slot]), other);
        return;
    }
    HRT_REGION(sample.mutator, region);
    struct node temporary = random_node(BUFFER);
    void *local = allocate(&temporary, HRT_LOCAL);
    insist(local);
    set_link(&temporary, local, slot);

    struct node *node = &nodes[node_count];
    *node = random_node(SHAPE_COUNT);
    void *object = allocate(node, HRT_HEAP);
    insist(object);
    check_contents(&temporary, local);
    if (temporary.link != NONE) {
        uintptr_t tag;
        const uintptr_t *link = link_slot(&temporary, local, &tag);
        insist(*link == (graph->items[slot].word | tag));
    }
    set_link(node, object, other);
    HRT_SET(sample.mutator, graph, items[slot], item_ref(object, 0));
    slot_nodes[slot] = node_count++;
}

static void check_serialized(const void *bytes, size_t size) {
    struct heap_error error;
    uintptr_t copy;
    int order;
    insist(hrt_deserialize(sample.mutator, bytes, size, (hrt_scheme){0}, &copy, &error));
    check_graph((const struct vector *)copy);
    insist(hrt_compare(hrt_value_of(graph), hrt_value_of((void *)copy), &order, &error));
    insist(order == 0);
    insist(hrt_hash(hrt_value_of(graph), 5000, 0) == hrt_hash(hrt_value_of((void *)copy), 5000, 0));
}

static struct hrt_bytes check_round_trip(void) {
    struct heap_error error;
    struct hrt_bytes bytes;
    check_graph(graph);
    insist(hrt_serialize(hrt_value_of(graph), &bytes, &error));
    check_serialized(bytes.data, bytes.size);
    return bytes;
}

static void check_file(const char *path) {
    static char contents[1 << 20];
    FILE *file = fopen(path, "rb");
    insist(file);
    check_serialized(contents, fread(contents, 1, sizeof contents, file));
    fclose(file);
}

static _Noreturn void save(void) {
    struct hrt_bytes bytes = check_round_trip();
    FILE *file = fopen("graph.bin", "wb");
    insist(file && fwrite(bytes.data, bytes.size, 1, file) == 1 && fclose(file) == 0);
    struct heap_error error;
    insist(hrt_snapshot("snapshot.core", &error));
    printf("%zu\n", check_graph(graph));
    fflush(stdout);
    abort();
}

int main(int argc, char **argv) {
    sample_start(&(struct hrt_options){
        .max_heap = 64 << 20, .nursery = 128 << 10, .poison = true, .no_huge_pages = true});
    insist(hrt_root_add("graph", &graph));
    graph = hrt_alloc_array(sample.mutator, sample.vector, SLOTS);
    insist(graph);
    memset(slot_nodes, NONE, sizeof slot_nodes);
    for (int index = 1; index <= STEPS; index++) {
        if (index % STEPS_PER_CHECK == STEPS_PER_CHECK / 2) {
            hrt_collect(sample.mutator, HRT_COMPACT);
            free(check_round_trip().data);
        }
        step();
    }
    struct decode_statistics statistics = hrt_get_statistics().collector;
    insist(statistics.minor_collections > 0 && statistics.evacuated_bytes > 0);
    insist(sample.buffers_finalized > 0);
    if (argc > 2) {
        check_file(argv[2]);
    }
    if (argc > 1) {
        save();
    }
    check_graph(graph);
    hrt_shutdown(sample.mutator);
    return EXIT_SUCCESS;
}
