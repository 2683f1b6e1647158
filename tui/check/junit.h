/* JUnit XML, with a test case for each target. */
#ifndef CHECK_JUNIT_H
#define CHECK_JUNIT_H

#include "page/page.h"

struct junit_case {
    json_t *name; /* JSON strings, and so valid UTF-8 */
    json_t *text;
    const char *outcome; /* "corrupt", "over budget" and so on */
    enum status status;
};

/* A zeroed one is empty. */
struct junit {
    VECTOR(struct junit_case) cases;
};

void junit_deinit(struct junit *junit);

/* `page` is a check's. */
bool junit_add_page(struct junit *junit, const char *target, const struct page *page,
                    struct heap_error *error);
bool junit_add_unreadable(struct junit *junit, const char *target, const char *message,
                          struct heap_error *error);

bool junit_write(struct junit *junit, const char *path, struct heap_error *error);

#endif
