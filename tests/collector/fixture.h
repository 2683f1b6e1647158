/* A fresh heap for each test, with a few types. */
#ifndef TESTS_COLLECTOR_FIXTURE_H
#define TESTS_COLLECTOR_FIXTURE_H

#include "support/testing.h"

#include <heap/assertions.h>
#include <hrt/hrt.h>

enum {
    KIB = 1024,
    MIB = 1024 * 1024
};

struct cell {
    hrt_header header;
    struct cell *next;
    intptr_t number;
};

struct vector {
    hrt_long_header header;
    void *items[];
};

extern struct hrt_mutator *mutator;
extern const struct hrt_type *cell_type;
extern const struct hrt_type *vector_type;
extern const struct hrt_type *text_type;

/* `options` is as in HRT_OPTIONS, which itself is ignored. */
void start_heap(const char *options);
void start_bare_heap(const char *options); /* without the types */
int stop_heap(void **state);

#define heap_test(function) cmocka_unit_test_teardown(function, stop_heap)

/* The test gets `options` as its state. */
#define heap_test_with(function, options)                                                          \
    {                                                                                              \
#function " (" options ")", function, NULL, stop_heap, (char[]) {                          \
            options                                                                                \
        }                                                                                          \
    }

const struct hrt_type *must_register(struct hrt_type_spec spec);

/* Each fails the test if memory has run out. */
struct cell *new_cell(struct cell *next, intptr_t number);
struct vector *new_vector(size_t length);

/* Cells numbered from `length` - 1 down to 0. */
struct cell *new_list(intptr_t length);
void assert_list(const struct cell *list, intptr_t length);

/* Allocates so many bytes of garbage. */
void churn(size_t bytes);

struct decode_statistics statistics(void);
uint64_t collections(void);

#endif
