/*
 * crowd OBJECTS: few bytes and much else. Half the objects have a named root each, and the rest sit
 * on the shadow stacks of many deep threads, each frame in a region of its own.
 */
#include <hrt/hrt.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    THREADS = 100
};

static const struct hrt_type *string;
static pthread_barrier_t all_deep;
static size_t depth;

static void need(bool condition) {
    if (!condition) {
        abort();
    }
}

static __attribute__((noinline)) void descend(struct hrt_mutator *mutator, size_t remaining) {
    if (remaining == 0) {
        hrt_step_aside(mutator);
        pthread_barrier_wait(&all_deep);
        pause();
        return;
    }
    HRT_REGION(mutator, region);
    hrt_handle held = hrt_push(mutator, hrt_text_new(mutator, string, "frame", 5));
    descend(mutator, remaining - 1);
    hrt_pop(mutator, held);
}

static void *run_thread(void *unused) {
    struct heap_error error;
    struct hrt_mutator *mutator = hrt_attach(&error);
    need(mutator);
    descend(mutator, depth);
    return unused;
}

static void add_roots(struct hrt_mutator *mutator, struct hrt_text **slots, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char name[32];
        size_t length = (size_t)snprintf(name, sizeof name, "root%zu", i);
        need(hrt_root_add(name, &slots[i]));
        slots[i] = hrt_text_new(mutator, string, name, length);
    }
}

int main(int argc, char **argv) {
    need(argc == 2);
    size_t half = strtoul(argv[1], NULL, 10) / 2;
    depth = half / THREADS;
    struct heap_error error;
    struct hrt_mutator *mutator = hrt_init(&(struct hrt_options){.attach = true}, &error);
    struct hrt_text **slots = calloc(half, sizeof *slots);
    need(mutator && slots);
    string = hrt_type_register(&(struct hrt_type_spec){"string", .kind = HRT_TEXT}, &error);
    add_roots(mutator, slots, half);
    hrt_step_aside(mutator);

    pthread_barrier_init(&all_deep, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        need(pthread_create(&thread, NULL, run_thread, NULL) == 0);
    }
    pthread_barrier_wait(&all_deep);
    puts("ready");
    fflush(stdout);
    pause();
}
