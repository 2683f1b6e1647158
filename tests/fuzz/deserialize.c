/* Any bytes, given a good checksum, are either refused or a value that survives a move and a round
 * trip. */
#include "fuzz.h"
#include "values/reseal.h"
#include "values/sample.h"

#include <stdlib.h>

static void check_value(uintptr_t word) {
    hrt_handle original = hrt_push(sample.mutator, (const void *)word);
    hrt_collect(sample.mutator, HRT_MAJOR);
    struct heap_error error;
    struct hrt_bytes bytes;
    uintptr_t copy;
    int order;
    if (!hrt_serialize(hrt_value_of(hrt_get(original)), &bytes, &error) ||
        !hrt_deserialize(sample.mutator, bytes.data, bytes.size, (hrt_scheme){0}, &copy, &error)) {
        abort();
    }
    free(bytes.data);
    struct hrt_value left = hrt_value_of(hrt_pop(sample.mutator, original));
    struct hrt_value right = hrt_value_of((const void *)copy);
    if (!hrt_compare(left, right, &order, &error) || order != 0 ||
        hrt_hash(left, 100, 0) != hrt_hash(right, 100, 0)) {
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!sample.mutator) {
        sample_start(&(struct hrt_options){.evacuate = HRT_EVACUATE_ALWAYS, .poison = true});
    }
    uint8_t *bytes = size >= WIRE_CHECKSUM_BYTES ? malloc(size) : NULL;
    if (!bytes) {
        return 0;
    }
    reseal(memcpy(bytes, data, size), size);
    struct heap_error error;
    uintptr_t word;
    if (hrt_deserialize(sample.mutator, bytes, size, (hrt_scheme){0}, &word, &error)) {
        check_value(word);
    }
    free(bytes);
    hrt_collect(sample.mutator, HRT_MAJOR); /* finalizes the garbage, so what is left is a leak */
    return 0;
}
