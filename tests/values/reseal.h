#ifndef TESTS_VALUES_RESEAL_H
#define TESTS_VALUES_RESEAL_H

#include "../../runtime/values/wire.h"

/* Puts the checksum right, so that damage gets as far as the checks behind it. */
static inline void reseal(uint8_t *bytes, size_t size) {
    size_t checked = size - WIRE_CHECKSUM_BYTES;
    wire_put_fixed(bytes + checked, hrt_wire_checksum(bytes, checked));
}

#endif
