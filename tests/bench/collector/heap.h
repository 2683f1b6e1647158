/*
 * The few operations that the workloads need, on libhrt or, with PEER_BOEHM, on Boehm's collector,
 * which needs neither roots nor a barrier. Objects have the same layout on both.
 */
#ifndef BENCH_HEAP_H
#define BENCH_HEAP_H

#include <stdint.h>
#include <string.h>

#ifdef PEER_BOEHM
#include "on_boehm.h"
typedef uintptr_t short_header;
typedef struct {
    uintptr_t words[2];
} long_header;
#else
#include "on_hrt.h"
typedef hrt_header short_header;
typedef hrt_long_header long_header;
#endif

struct node {
    short_header header;
    void *left;
    void *right;
    int64_t number;
};

struct table {
    long_header header;
    void *slots[];
};

struct buffer {
    long_header header;
    double numbers[];
};

#ifdef PEER_BOEHM

/* Lives on its thread's stack, where the collector sees it. */
typedef struct {
    void *batch;
} thread_state;
typedef thread_state *context;
typedef void *handle;

static inline context enter_heap(long heap_mib, thread_state *state) {
    start_boehm(heap_mib);
    return state;
}

static inline context enter_thread(thread_state *state) {
    return state;
}

static inline void join_thread(context heap, pthread_t thread) {
    (void)heap;
    pthread_join(thread, NULL);
}

static inline struct pauses heap_pauses(void) {
    return boehm_pauses;
}

static inline struct node *new_node(context heap, void *left, void *right, int64_t number) {
    struct node *node = boehm_alloc(&heap->batch, sizeof *node);
    *node = (struct node){1, left, right, number};
    return node;
}

static inline struct table *new_table(context heap, size_t length) {
    (void)heap;
    return checked(GC_MALLOC(sizeof(struct table) + length * sizeof(void *)));
}

static inline struct buffer *new_buffer(context heap, size_t length) {
    (void)heap;
    size_t size = sizeof(struct buffer) + length * sizeof(double);
    return memset(checked(GC_MALLOC_ATOMIC(size)), 0, size);
}

static inline void store(context heap, void *holder, void **slot, void *value) {
    (void)heap;
    (void)holder;
    *slot = value;
}

static inline handle hold(context heap, void *object) {
    (void)heap;
    return object;
}

static inline void *held(handle object) {
    return object;
}

static inline void *let_go(context heap, handle object) {
    (void)heap;
    return object;
}

#else

#include <pthread.h>

typedef struct {
    char unused;
} thread_state;
typedef struct hrt_mutator *context;
typedef hrt_handle handle;

static const struct hrt_type *node_type;
static const struct hrt_type *table_type;
static const struct hrt_type *buffer_type;

static inline context enter_heap(long heap_mib, thread_state *state) {
    static const struct hrt_field node[] = {HRT_FIELD(struct node, left, HRT_POINTER),
                                            HRT_FIELD(struct node, right, HRT_POINTER),
                                            HRT_FIELD(struct node, number, HRT_INT64)};
    static const struct hrt_field table[] = {HRT_ELEMENTS(struct table, slots, HRT_POINTER)};
    static const struct hrt_field buffer[] = {HRT_ELEMENTS(struct buffer, numbers, HRT_FLOAT)};
    (void)state;
    context heap = start_heap(heap_mib);
    node_type =
        register_type((struct hrt_type_spec){.name = "node", HRT_STRUCT(struct node, node)});
    table_type = register_type((struct hrt_type_spec){
        .name = "table", .kind = HRT_ARRAY, HRT_STRUCT(struct table, table)});
    buffer_type = register_type((struct hrt_type_spec){
        .name = "buffer", .kind = HRT_ARRAY, HRT_STRUCT(struct buffer, buffer)});
    return heap;
}

static inline context enter_thread(thread_state *state) {
    (void)state;
    struct heap_error error;
    context heap = hrt_attach(&error);
    if (!heap) {
        fail(&error);
    }
    return heap;
}

static inline void join_thread(context heap, pthread_t thread) {
    hrt_step_aside(heap);
    pthread_join(thread, NULL);
    hrt_step_back(heap);
}

static inline struct node *new_node(context heap, void *left, void *right, int64_t number) {
    return checked(
        HRT_MAKE(heap, node_type, struct node, .left = left, .right = right, .number = number));
}

static inline struct table *new_table(context heap, size_t length) {
    return checked(hrt_alloc_array(heap, table_type, length));
}

static inline struct buffer *new_buffer(context heap, size_t length) {
    return checked(hrt_alloc_array(heap, buffer_type, length));
}

static inline void store(context heap, void *holder, void **slot, void *value) {
    hrt_store(heap, holder, slot, (uintptr_t)value);
}

#define hold hrt_push
#define held hrt_get
#define let_go hrt_pop

#endif

#endif
