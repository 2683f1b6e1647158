/*
 * Programs work in phases, such as a request or a pass, and between two of them hardly anything
 * young is alive. A minor collection in such a lull is almost free, and lets the next phase reuse
 * memory that is still in the cache. So a lone thread with a big nursery watches for one.
 */
#ifndef HRT_INTERNAL_LULL_H
#define HRT_INTERNAL_LULL_H

#include "heap/threads.h"

/* A cheap first test: the shadow stack holds nothing young from before the open run. */
bool hrt_lull_is_likely(const struct hrt_mutator *mutator);

/* Whether a minor collection would now mark about a block at most. For a lone thread. */
bool hrt_lull_is_certain(void);

#endif
