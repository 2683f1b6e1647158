/* A fresh heap for each test, and values to put in it. */
#ifndef TESTS_VALUES_FIXTURE_H
#define TESTS_VALUES_FIXTURE_H

#include "sample.h"
#include "support/scratch.h"
#include "support/testing.h"

extern const struct hrt_custom_ops no_operations;

int fixture_start(void **state);
int fixture_stop(void **state);
#define heap_test(function) cmocka_unit_test_setup_teardown(function, fixture_start, fixture_stop)

/* Pins the object for the rest of the test, and returns it. */
void *pinned(void *object);

/* Each result is pinned. */
struct cell *new_cell(item head, struct cell *tail);
struct hrt_text *new_text(const char *bytes);
#define new_mixed(...) pinned(HRT_MAKE(sample.mutator, sample.mixed, struct mixed, __VA_ARGS__))

/* `length` cells that count up to `last`, and wrap to 0 at `period`. */
struct cell *new_list(size_t length, intptr_t period, intptr_t last);

/* Points the last cell of a list at the first. */
struct cell *close_ring(struct cell *list);

/* `depth` cells, each of which refers to the next twice, ending in `leaf`. */
struct cell *new_diamonds(size_t depth, intptr_t leaf);

/* Also checks that the reverse comparison agrees, and that equal values hash alike. */
int order_of_values(struct hrt_value left, struct hrt_value right);
int order_of(const void *left, const void *right);

/* The bytes last until exit. */
struct hrt_bytes serialized(const void *object);

/* A pinned copy, by way of bytes. */
void *round_trip(const void *object);

#endif
