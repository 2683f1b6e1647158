/*
 * operations [NAME...]: nanoseconds for each of the runtime's operations, in a growing heap. Those
 * that depend on a number of things run at three scales, which shows any that grows too fast.
 */
#include "heap.h"

#include <semaphore.h>

enum {
    REPEATS = 10 * 1000 * 1000,
    SLOW_REPEATS = REPEATS / 10,
    SCALES = 3,
};

static context heap;
static double started_ms;

static void restart_clock(void) {
    started_ms = now_ms();
}

static void insist(bool condition) {
    if (!condition) {
        out_of_memory();
    }
}

static struct node *new_leaf(void) {
    return new_node(heap, NULL, NULL, 0);
}

/* Each of these returns the number of operations that it has done since the clock started. */

static size_t make(size_t scale) {
    (void)scale;
    restart_clock();
    for (size_t left = 2 * REPEATS; left > 0; left--) {
        new_leaf();
    }
    return 2 * REPEATS;
}

static size_t make_at(size_t scale) {
    (void)scale;
    hrt_cursor cursor = hrt_cursor_load(heap);
    for (size_t left = REPEATS; left > 0; left--) {
        checked(HRT_MAKE_AT(heap, &cursor, node_type, struct node, .number = 1));
    }
    hrt_cursor_save(heap, cursor);
    return REPEATS;
}

static size_t alloc(size_t scale) {
    (void)scale;
    for (size_t left = REPEATS; left > 0; left--) {
        checked(hrt_alloc(heap, node_type));
    }
    return REPEATS;
}

static size_t array(size_t length) {
    size_t count = REPEATS / (1 + length / 16);
    for (size_t left = count; left > 0; left--) {
        new_table(heap, length);
    }
    return count;
}

static size_t text(size_t length) {
    static const char bytes[1000];
    const struct hrt_type *type =
        register_type((struct hrt_type_spec){.name = "text", .kind = HRT_TEXT});
    for (size_t left = SLOW_REPEATS; left > 0; left--) {
        checked(hrt_text_new(heap, type, bytes, length));
    }
    return SLOW_REPEATS;
}

static size_t store_repeatedly(struct node *holder, struct node *value) {
    restart_clock();
    for (size_t left = REPEATS; left > 0; left--) {
        HRT_SET(heap, holder, left, value);
    }
    return REPEATS;
}

static size_t store_in_young(size_t scale) {
    (void)scale;
    struct node *young = new_leaf();
    return store_repeatedly(young, young);
}

static size_t store_in_old(size_t scale) {
    (void)scale;
    handle old = hold(heap, new_leaf());
    hrt_collect(heap, HRT_MINOR);
    return store_repeatedly(held(old), held(old));
}

static size_t store_remembered(size_t slots) {
    handle old = hold(heap, new_table(heap, slots));
    hrt_collect(heap, HRT_MINOR);
    restart_clock();
    for (size_t round = REPEATS / slots; round > 0; round--) {
        for (size_t index = 0; index < slots; index++) {
            HRT_SET(heap, (struct table *)held(old), slots[index], new_leaf());
        }
    }
    return REPEATS;
}

static size_t safepoint(size_t scale) {
    (void)scale;
    for (size_t left = REPEATS; left > 0; left--) {
        hrt_safepoint(heap);
    }
    return REPEATS;
}

static size_t step_aside(size_t scale) {
    (void)scale;
    for (size_t left = SLOW_REPEATS; left > 0; left--) {
        hrt_step_aside(heap);
        hrt_step_back(heap);
    }
    return SLOW_REPEATS;
}

static size_t attach(size_t scale) {
    (void)scale;
    enum {
        COUNT = 1000
    };
    for (size_t left = COUNT; left > 0; left--) {
        hrt_detach(heap);
        heap = enter_thread(NULL);
    }
    return COUNT;
}

static struct node **new_roots(size_t count) {
    struct node **variables = checked(calloc(count, sizeof(struct node *)));
    for (size_t index = 0; index < count; index++) {
        insist(hrt_root_add("root", &variables[index]));
        variables[index] = new_leaf();
    }
    return variables;
}

/* The oldest goes first, as it does in a queue. */
static size_t root(size_t count) {
    struct node **variables = new_roots(count);
    for (size_t index = 0; index < count; index++) {
        insist(hrt_root_remove(&variables[index]));
    }
    free(variables);
    return count;
}

static struct node *new_pinned_list(size_t count) {
    struct node *list = NULL;
    for (; count > 0; count--) {
        list = new_node(heap, list, NULL, 0);
        insist(hrt_pin(list));
    }
    return list;
}

static size_t pin(size_t count) {
    for (struct node *node = new_pinned_list(count); node; node = node->left) {
        insist(hrt_unpin(node));
    }
    return count;
}

/* Half of the keys die. */
static size_t fill_weakly(size_t count, const struct hrt_type *type) {
    handle table = hold(heap, new_table(heap, count));
    handle keys = hold(heap, NULL);
    for (size_t index = 0; index < count; index++) {
        handle key = hold(heap, new_node(heap, held(keys), NULL, 0));
        struct hrt_weak *weak = checked(hrt_alloc(heap, type));
        weak->target = let_go(heap, key);
        hrt_set(keys, index % 2 ? weak->target : held(keys));
        HRT_SET(heap, (struct table *)held(table), slots[index], weak);
    }
    hrt_collect(heap, HRT_MAJOR);
    return count;
}

static size_t weak(size_t count) {
    struct heap_error error;
    return fill_weakly(count, hrt_weak_type_register("weak", &error));
}

static size_t ephemeron(size_t count) {
    struct heap_error error;
    return fill_weakly(count, hrt_ephemeron_type_register("ephemeron", &error));
}

static void ignore(struct hrt_mutator *mutator, void *object, void *data) {
    (void)mutator;
    (void)object;
    (void)data;
}

static size_t finalizer(size_t count) {
    for (size_t left = count; left > 0; left--) {
        insist(hrt_finalizer_add(heap, new_leaf(), ignore, NULL, 0));
    }
    hrt_collect(heap, HRT_MAJOR);
    return hrt_finalizers_run(heap);
}

/* Short-lived objects, once the heap has settled down with whatever else it holds. */
static size_t make_when_settled(void) {
    hrt_collect(heap, HRT_MAJOR);
    make(0);
    return make(0);
}

static size_t make_among_roots(size_t count) {
    struct node **variables = new_roots(count);
    size_t made = make_when_settled();
    free(variables); /* no collection follows */
    return made;
}

static size_t make_among_pins(size_t count) {
    new_pinned_list(count);
    return make_when_settled();
}

static size_t make_in_deep_stack(size_t depth) {
    for (; depth > 0; depth--) {
        hold(heap, new_leaf());
    }
    return make_when_settled();
}

static size_t make_in_old_heap(size_t mib) {
    handle list = hold(heap, NULL);
    for (size_t kib = 0; kib < mib * 1024; kib++) {
        struct table *table = new_table(heap, 126);
        table->slots[0] = held(list);
        hrt_set(list, table);
    }
    return make_when_settled();
}

static size_t array_among_large(size_t count) {
    handle kept = hold(heap, new_table(heap, count));
    for (size_t index = 0; index < count; index++) {
        HRT_SET(heap, (struct table *)held(kept), slots[index], new_buffer(heap, 1024));
    }
    hrt_collect(heap, HRT_MAJOR);
    array(1024);
    restart_clock();
    return array(1024);
}

static sem_t turns[2];
static size_t rounds_each;

/* Like a server's threads, these mostly wait, and allocate a little when their turn comes. */
static void *serve(void *unused) {
    context own = enter_thread(NULL);
    for (size_t round = 0; round < rounds_each; round++) {
        hrt_step_aside(own);
        sem_post(&turns[0]);
        sem_wait(&turns[1]);
        hrt_step_back(own);
        for (int left = 1000; left > 0; left--) {
            new_node(own, NULL, NULL, 0);
        }
    }
    return unused;
}

static void *make_on_thread(void *unused) {
    context own = enter_thread(NULL);
    for (size_t left = 1000 * rounds_each; left > 0; left--) {
        new_node(own, NULL, NULL, 0);
    }
    return unused;
}

static size_t run_threads(size_t count, void *(*function)(void *)) {
    size_t rounds = 5 * REPEATS / 1000;
    pthread_t *threads = checked(calloc(count, sizeof *threads));
    rounds_each = rounds / count;
    hrt_step_aside(heap);
    for (size_t index = 0; index < count; index++) {
        insist(pthread_create(&threads[index], NULL, function, NULL) == 0);
    }
    for (size_t left = function == serve ? rounds : 0; left > 0; left--) {
        sem_wait(&turns[0]);
        sem_post(&turns[1]);
    }
    for (size_t index = 0; index < count; index++) {
        pthread_join(threads[index], NULL);
    }
    hrt_step_back(heap);
    free(threads);
    return 1000 * rounds;
}

static size_t make_on_busy_threads(size_t count) {
    return run_threads(count, make_on_thread);
}

static size_t make_on_waiting_threads(size_t count) {
    sem_init(&turns[0], 0, 0);
    sem_init(&turns[1], 0, 0);
    return run_threads(count, serve);
}

static const struct operation {
    const char *name;
    size_t (*run)(size_t scale);
    size_t least_scale; /* 0 if it has none */
} operations[] = {
    {"make", make, 0},
    {"make-at", make_at, 0},
    {"alloc", alloc, 0},
    {"array", array, 4},
    {"large-array", array, 1024},
    {"text", text, 10},
    {"store-in-young", store_in_young, 0},
    {"store-in-old", store_in_old, 0},
    {"make-and-store-in-old", store_remembered, 10000},
    {"safepoint", safepoint, 0},
    {"step-aside-and-back", step_aside, 0},
    {"detach-and-attach", attach, 0},
    {"root-add-and-remove", root, 1000},
    {"pin-and-unpin", pin, 10000},
    {"weak", weak, 10000},
    {"ephemeron", ephemeron, 10000},
    {"finalizer", finalizer, 10000},
    {"make-among-roots", make_among_roots, 1000},
    {"make-among-pins", make_among_pins, 1000},
    {"make-in-deep-stack", make_in_deep_stack, 5000},
    {"make-in-old-mib", make_in_old_heap, 10},
    {"large-among-large", array_among_large, 500},
    {"make-on-busy-threads", make_on_busy_threads, 10},
    {"make-on-waiting-threads", make_on_waiting_threads, 10},
};

static void measure(const struct operation *operation) {
    printf("  %-24s", operation->name);
    size_t scale = operation->least_scale;
    for (int left = scale ? SCALES : 1; left > 0; left--, scale *= 10) {
        heap = enter_heap(0, NULL);
        make(0); /* the first touch of the nursery is not the operation's fault */
        restart_clock();
        double count = (double)operation->run(scale);
        printf(" %9.1f", (now_ms() - started_ms) * 1e6 / count);
        if (scale) {
            printf(" at %-8zu", scale);
        }
        hrt_shutdown(heap);
    }
    putchar('\n');
    fflush(stdout);
}

int main(int argc, char **argv) {
    for (size_t index = 0; index < sizeof operations / sizeof *operations; index++) {
        bool is_wanted = argc == 1;
        for (int argument = 1; argument < argc; argument++) {
            is_wanted = is_wanted || strcmp(argv[argument], operations[index].name) == 0;
        }
        if (is_wanted) {
            measure(&operations[index]);
        }
    }
    return 0;
}
