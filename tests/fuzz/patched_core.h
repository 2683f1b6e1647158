/*
 * Fuzzes a back end. A core is too large to mutate whole, and most changes would only make it
 * unreadable, so an input is a list of patches to the words of a real one: the native 64-bit core
 * that HEAPSCOPE_FUZZ_CORE names.
 */
#ifndef FUZZ_PATCHED_CORE_H
#define FUZZ_PATCHED_CORE_H

#include "fuzz.h"

#include "core/model.h"

/* Opens the patched core, checks it, and asks about its objects, roots and blocks. */
void fuzz_patched_core(const struct backend *backend, const uint8_t *patches, size_t size);

#endif
