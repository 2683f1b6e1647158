#ifndef VALUES_CUSTOM_H
#define VALUES_CUSTOM_H

#include <hrt/custom.h>

/* Arranges for a new custom block to be finalized. If that fails, finalizes it at once. */
bool hrt_custom_adopt(struct hrt_mutator *mutator, void *object, size_t external_bytes);

#endif
