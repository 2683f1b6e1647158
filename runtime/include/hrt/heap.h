/* The heap, of which a process has one at a time. */
#ifndef HRT_HEAP_H
#define HRT_HEAP_H

#include <hrt/mutator.h>
#include <hrt/options.h>

HEAP_API_BEGIN

/*
 * Creates the heap and attaches the calling thread. `options` may be NULL; the environment variable
 * HRT_OPTIONS is applied on top of it. NULL on a bad option, a lack of memory, or a second heap.
 */
struct hrt_mutator *hrt_init(const struct hrt_options *options, struct heap_error *error);

/*
 * Frees the heap with its types and roots, once every other thread has detached. Destructors run;
 * finalizers do not. A program that is about to exit need not call it.
 */
void hrt_shutdown(struct hrt_mutator *mutator);

enum hrt_collection {
    HRT_MINOR,   /* frees dead objects that were allocated since the last collection */
    HRT_MAJOR,   /* frees all dead objects */
    HRT_COMPACT, /* and empties every sparse block that it can, and gives free memory back */
};

void hrt_collect(struct hrt_mutator *mutator, enum hrt_collection kind);

struct hrt_statistics {
    struct decode_statistics collector; /* as of the last collection */
    uint64_t resident_bytes;            /* blocks and large objects that have memory behind them */
    uint64_t external_bytes;
    uint64_t failed_snapshots; /* of the finished ones that options asked for */
};

struct hrt_statistics hrt_get_statistics(void);

HEAP_API_END

#endif
