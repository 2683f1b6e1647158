#include "patched_core.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_patched_core(&backend_ocaml, data, size);
    return 0;
}
