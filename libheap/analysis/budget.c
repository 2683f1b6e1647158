#include "budget.h"

#include <support/headroom.h>

#include <inttypes.h>

enum {
    MIB = 1024 * 1024,
    NEGLIGIBLE = 4 * MIB,
};

bool budget_allows(const struct heap *heap, uint64_t bytes, struct heap_error *error) {
    if (bytes < NEGLIGIBLE) {
        return true;
    }
    uint64_t left = headroom_of_process();
    return bytes <= left ||
           heap_fail(error, HEAP_ERROR_MEMORY,
                     "not enough memory: retained sizes for %" PRIu32 " objects need about %" PRIu64
                     " MiB more, and %" PRIu64 " MiB is available",
                     heap->index.object_count, bytes / MIB + 1, left / MIB);
}

void budget_explain(const struct heap *heap, uint64_t bytes, struct heap_error *error) {
    if (error->code == HEAP_ERROR_MEMORY && !strstr(error->message, " MiB")) {
        heap_error_set(error, HEAP_ERROR_MEMORY,
                       "out of memory: retained sizes for %" PRIu32 " objects need %" PRIu64
                       " MiB or more",
                       heap->index.object_count, bytes / MIB + 1);
    }
}
