#ifndef CHECK_VERIFY_H
#define CHECK_VERIFY_H

#include "rules.h"

#include <heap/verify.h>
#include <support/text.h>

/* heap_verify, without the rules whose bits are set in `omitted`. */
bool verify_omitting(uint64_t omitted, struct heap_verification *out, struct heap_error *error);

/* Adds to the end of a report as much as fits. */
#define verify_append(report, ...) text_append_within(report, HEAP_REPORT_SIZE, __VA_ARGS__)

#endif
