/*
 * A seeded random mutator that keeps a shadow of its object graph in malloc memory, and compares
 * the two. It encodes tagged words by itself, so that a fault in decode/ cannot fool both sides.
 * Any difference is printed, and aborts the process.
 */
#ifndef TESTS_COLLECTOR_MODEL_H
#define TESTS_COLLECTOR_MODEL_H

#include <hrt/hrt.h>

struct model;

/* Once for each heap, before any model. */
void model_register_types(void);

/* A model belongs to the thread of `mutator`. Several threads can each run their own. */
struct model *model_create(struct hrt_mutator *mutator, uint64_t seed);
void model_destroy(struct model *model);

/* Allocates, stores, drops, pins or pushes something. */
void model_step(struct model *model);

/*
 * Compares every reachable object with its shadow, and returns their bytes. Straight after a major
 * collection, it also requires that weak fields to the unreachable have been cleared.
 */
size_t model_verify(struct model *model, bool after_major);

#endif
