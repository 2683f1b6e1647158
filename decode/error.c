#include <decode/error.h>

#include <stdarg.h>
#include <stdio.h>

void heap_error_set(struct heap_error *error, enum heap_error_code code, const char *format, ...) {
    /* Built aside, so that a caller can quote the message that it replaces. */
    struct heap_error fresh = {.code = code};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *error = fresh;
}
