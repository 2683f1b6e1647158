/* Setting up and reading out libhrt, for a benchmark. */
#ifndef BENCH_ON_HRT_H
#define BENCH_ON_HRT_H

#include "bench.h"

#include <hrt/hrt.h>

static inline __attribute__((noreturn)) void fail(const struct heap_error *error) {
    fprintf(stderr, "%s\n", error->message);
    exit(2);
}

static inline struct hrt_mutator *start_heap(long heap_mib) {
    struct hrt_options options = {.heap_size = (size_t)heap_mib << 20};
    struct heap_error error;
    struct hrt_mutator *mutator = hrt_init(&options, &error);
    if (!mutator) {
        fail(&error);
    }
    return mutator;
}

static inline const struct hrt_type *register_type(struct hrt_type_spec spec) {
    struct heap_error error;
    const struct hrt_type *type = hrt_type_register(&spec, &error);
    if (!type) {
        fail(&error);
    }
    return type;
}

static inline struct pauses heap_pauses(void) {
    struct decode_statistics statistics = hrt_get_statistics().collector;
    return (struct pauses){statistics.minor_collections + statistics.major_collections,
                           (double)statistics.total_pause_ns / 1e6,
                           (double)statistics.longest_pause_ns / 1e6};
}

#endif
