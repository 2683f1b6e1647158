/*
 * How the inspector's layers fail. A fallible function returns false or NULL and fills in the
 * caller's `struct heap_error`, which owns no memory. It is left alone on success.
 */
#ifndef DECODE_ERROR_H
#define DECODE_ERROR_H

#include <decode/api.h>

#include <stdbool.h>

HEAP_API_BEGIN

enum heap_error_code {
    HEAP_ERROR_ARGUMENT = 1, /* the request makes no sense */
    HEAP_ERROR_SYSTEM,       /* the operating system refused */
    HEAP_ERROR_FORMAT,       /* the input is not what it should be */
    HEAP_ERROR_UNSUPPORTED,  /* it is sound, but of a kind that we do not read */
    HEAP_ERROR_MISSING,      /* what is needed was not saved or cannot be found */
    HEAP_ERROR_MEMORY,       /* out of memory, or past a stated limit */
    HEAP_ERROR_CANCELLED,
};

struct heap_error {
    enum heap_error_code code;
    char message[768]; /* one line naming the cause; may quote raw bytes from the input */
};

/* Fills in `error` from a printf format. */
void heap_error_set(struct heap_error *error, enum heap_error_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For `return heap_fail(...)`. A macro, so that static analysis sees the false. */
#define heap_fail(error, code, ...) (heap_error_set(error, code, __VA_ARGS__), false)

static inline bool heap_fail_memory(struct heap_error *error) {
    return heap_fail(error, HEAP_ERROR_MEMORY, "out of memory");
}

HEAP_API_END

#endif
