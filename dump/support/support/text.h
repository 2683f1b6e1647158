/* C strings: testing them, and wording them into buffers of a fixed size. */
#ifndef SUPPORT_TEXT_H
#define SUPPORT_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The ending of an English noun of which there are `count`. */
static inline const char *text_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* Adds to the string in the `size` bytes at `text` as much as fits. */
void text_append_within(char *text, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same for an array. A pointer does not compile. */
#define text_append(array, ...)                                                                    \
    text_append_within(array,                                                                      \
                       _Generic(&(array), char(*)[sizeof(array)]                                   \
                                : sizeof(array)),                                                  \
                       __VA_ARGS__)

struct real_text {
    char text[32];
};

/* The shortest decimal that reads back as `real`. */
struct real_text text_of_real(double real);

#endif
