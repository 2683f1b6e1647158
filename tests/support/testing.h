/* cmocka, with the headers that it expects first. */
#ifndef TESTS_TESTING_H
#define TESTS_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* cmocka leaves by longjmp but does not say so to the compiler; abort() does. */
#define fail_with(...)                                                                             \
    do {                                                                                           \
        fail_msg(__VA_ARGS__);                                                                     \
        abort();                                                                                   \
    } while (0)

/* Asserts a condition that the following lines depend on. */
#define require(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_with("%s is false", #condition);                                                  \
        }                                                                                          \
    } while (0)

/* `./dev test` repeats these reasons in its summary. */
#define skip_because(reason)                                                                       \
    do {                                                                                           \
        print_message("skipped because %s\n", reason);                                             \
        skip();                                                                                    \
        abort();                                                                                   \
    } while (0)

static inline void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part)) {
        fail_with("expected \"%s\" in:\n%s", part, text);
    }
}

static inline void assert_lacks(const char *text, const char *part) {
    if (strstr(text, part)) {
        fail_with("did not expect \"%s\" in:\n%s", part, text);
    }
}

#endif
