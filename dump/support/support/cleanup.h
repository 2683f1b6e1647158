/* Variables that release what they hold when they go out of scope. */
#ifndef SUPPORT_CLEANUP_H
#define SUPPORT_CLEANUP_H

#include <stdlib.h>
#include <unistd.h>

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(cleanup_free)
#define AUTO_CLOSE CLEANUP(cleanup_close)

/* Moves a pointer out of such a variable. */
#define TAKE(pointer)                                                                              \
    __extension__({                                                                                \
        __typeof__(pointer) taken = (pointer);                                                     \
        (pointer) = NULL;                                                                          \
        taken;                                                                                     \
    })

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline void cleanup_free(void *variable) {
    free(*(void **)variable);
}

static inline void cleanup_close(const int *descriptor) {
    if (*descriptor >= 0) {
        close(*descriptor);
    }
}

#endif
