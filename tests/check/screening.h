/* The screen (libheap/check/screen.h) must never clear a heap that a trace would blame. */
#ifndef CHECK_SCREENING_H
#define CHECK_SCREENING_H

#include "core/model.h"

#include <heap/check.h>

/* If the screen cleared `heap`, checks it again by tracing. Earlier results are then void. */
static inline bool tracing_agrees(struct heap *heap) {
    struct heap_error error;
    const struct heap_check *check = heap_check(heap, &error);
    if (!check || heap->is_traced) {
        return true;
    }
    enum heap_verdict screened = check->verdict;
    struct attachment *result = &heap->attachments[ATTACHMENT_CHECK];
    result->release(TAKE(result->data));
    check = heap_trace(heap, &error) ? heap_check(heap, &error) : NULL;
    return check && check->verdict == screened && check->finding_count == 0;
}

#endif
