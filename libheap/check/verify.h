#ifndef CHECK_VERIFY_H
#define CHECK_VERIFY_H

#include <heap/verify.h>

/* Adds to the end of a report as much as fits. */
void verify_append(char report[static HEAP_REPORT_SIZE], const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
