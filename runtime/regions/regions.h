/* What the rest of the runtime, and the files here, need from the local stack. */
#ifndef REGIONS_REGIONS_H
#define REGIONS_REGIONS_H

#include <hrt/locals.h>

struct hrt_mutator;

/* False when out of memory, with nothing to release. */
bool hrt_locals_init(struct hrt_locals *locals, size_t limit, bool checking);
void hrt_locals_deinit(struct hrt_locals *locals);

/* The stretches that hold live locals, with zero words and poison among them. */
void hrt_locals_each_run(const struct hrt_locals *locals,
                         void (*visit)(void *context, char *start, char *end), void *context);

/* For checking mode. Reports a fault, and returns false, if `object` is a local that was freed. */
bool hrt_regions_check_use(struct hrt_mutator *mutator, const void *object);

/* Checking mode's part of the write barrier. `referent` has no tag, and may be NULL. */
void hrt_regions_check_store(struct hrt_mutator *mutator, void *holder, void *slot, void *referent);

#endif
