/* Progress reports from a long loop, often enough to keep a screen alive. */
#ifndef ANALYSIS_PACE_H
#define ANALYSIS_PACE_H

#include "core/model.h"

enum {
    PACE_STRIDE = 1 << 17
};

struct pace {
    const struct heap *heap; /* NULL on a second thread, which must stay silent */
    const char *activity;
    uint64_t total;
    uint64_t done;
    uint64_t reported;
};

static inline struct pace pace_start(const struct heap *heap, const char *activity,
                                     uint64_t total) {
    return (struct pace){.heap = heap, .activity = activity, .total = total};
}

/* Fails if the user has cancelled. */
static inline bool pace_advance(struct pace *pace, uint64_t steps, struct heap_error *error) {
    pace->done += steps;
    if (__builtin_expect(pace->done - pace->reported < PACE_STRIDE, 1)) {
        return true;
    }
    pace->reported = pace->done;
    return !pace->heap ||
           heap_report_progress(pace->heap, pace->activity, pace->done, pace->total, error);
}

#endif
