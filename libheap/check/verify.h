#ifndef CHECK_VERIFY_H
#define CHECK_VERIFY_H

#include "rules.h"

#include <heap/verify.h>

/* heap_verify, without the rules whose bits are set in `omitted`. */
bool verify_omitting(uint64_t omitted, struct heap_verification *out, struct heap_error *error);

/* Adds to the end of a report as much as fits. */
void verify_append(char report[static HEAP_REPORT_SIZE], const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
