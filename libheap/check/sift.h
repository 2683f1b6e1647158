/*
 * The inner loop of screening a 64-bit heap, into which each back end inlines its own test. Where
 * a scan would judge every reference, this only says which objects need one.
 *
 * Meanwhile the index's `reached` bits mark the settled objects: those that are not young, local or
 * condemned, so that anything may refer to them.
 */
#ifndef CHECK_SIFT_H
#define CHECK_SIFT_H

#include "core/model.h"

enum {
    SIFT_WORDS = 512,
    SIFT_TARGETS = 256,
    SIFT_PREFETCH_BYTES = 2048,
    /* Added to a holder that is young. Only for a runtime that condemns nothing in its nursery. */
    SIFT_YOUNG_HOLDER = SIFT_WORDS * 64,
};

/* Up to SIFT_WORDS words of the index, all of one extent. */
struct sift {
    const struct heap *heap;
    const struct extent *extent;
    uint64_t first_word;
    size_t word_count;
    struct heap_range nursery; /* where a young holder may refer to objects that are not settled */

    uint64_t unsure[SIFT_WORDS]; /* the result: start bits of the objects that need a scan */

    /* Targets are looked up many at a time, so that their cache misses overlap. */
    heap_addr targets[SIFT_TARGETS];
    uint16_t holders[SIFT_TARGETS]; /* as bits of `unsure` */
};

/* For a back end's prepare_sift: the objects in `range` are not settled. */
void sift_unsettle(struct index *index, struct heap_range range);

void sift_look_up(struct sift *sift, size_t count);

/* The part of a sift that stays in registers. */
struct sift_queue {
    struct sift *sift;
    size_t count;
    unsigned holder;
};

/* Takes `is_reference` as data, since a branch on it would often be mispredicted. */
static inline void sift_add_target(struct sift_queue *queue, heap_addr target, bool is_reference) {
    queue->sift->targets[queue->count] = target;
    queue->sift->holders[queue->count] = (uint16_t)queue->holder;
    queue->count += is_reference;
    if (__builtin_expect(queue->count == SIFT_TARGETS, 0)) {
        sift_look_up(queue->sift, SIFT_TARGETS);
        queue->count = 0;
    }
}

/* True only if it has added all of the object's targets, and nothing else could be wrong. */
typedef bool sift_test(void *context, struct sift_queue *queue, struct object_ref object);

static inline __attribute__((always_inline)) void sift_with(struct sift *sift, sift_test *test,
                                                            void *context) {
    const struct index *index = &sift->heap->index;
    uint64_t offset = (sift->first_word * 64 - sift->extent->position) * sizeof(uint64_t);
    const struct object_ref base =
        index_ref_in(sift->extent, heap_addr_plus(sift->extent->range.start, offset));
    struct sift_queue queue = {sift, .count = 0};
    for (unsigned i = 0; i < sift->word_count; i++) {
        sift->unsure[i] = 0;
        for (uint64_t bits = index_uncondemned(index, sift->first_word + i); bits != 0;
             bits &= bits - 1) {
            queue.holder = i * 64 + (unsigned)__builtin_ctzll(bits);
            offset = queue.holder * sizeof(uint64_t);
            struct object_ref object = {heap_addr_plus(base.address, offset), base.bytes + offset};
            __builtin_prefetch(object.bytes + SIFT_PREFETCH_BYTES);
            if (__builtin_expect(!test(context, &queue, object), 0)) {
                sift->unsure[i] |= bits & -bits;
            }
        }
    }
    sift_look_up(sift, queue.count);
}

#endif
