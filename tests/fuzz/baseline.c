#include "fuzz.h"

#include "check/baseline.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct map fingerprints = {0};
    struct heap_error error;
    baseline_parse(&fingerprints, (const char *)data, size, &error);
    map_deinit(&fingerprints);
    return 0;
}
