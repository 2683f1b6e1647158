/* cmocka assertions on the test program's own heap. Include <cmocka.h> first. */
#ifndef HEAP_ASSERTIONS_H
#define HEAP_ASSERTIONS_H

#include <heap/verify.h>

#include <inttypes.h>

/* The heap's verdict is clean. */
#define assert_heap_valid() ((void)heap_assert_valid(__FILE__, __LINE__))

/*
 * No root leads to `object`, so the next full collection frees it; or else the test fails with the
 * path that holds it. Objects move, so pass an address from after the last collection, such as a
 * weak reference's target. NULL passes.
 */
#define assert_heap_collected(object) heap_assert_collected(object, __FILE__, __LINE__)

/* The reachable bytes of a valid heap, to pass to assert_heap_growth_within later. */
#define heap_live_bytes() heap_assert_valid(__FILE__, __LINE__)

/* The heap is valid, and at most `budget` bytes more are reachable than the `before`. */
#define assert_heap_growth_within(before, budget)                                                  \
    heap_assert_growth(before, budget, __FILE__, __LINE__)

static inline void heap_assertion_failed(const char *what, const char *detail, const char *file,
                                         int line) {
    /* cmocka cuts a message at 1 KiB, so the detail goes out a piece at a time. */
    print_error("%s", what);
    for (size_t done = 0; detail[done] != '\0'; done++) {
        if (done % 512 == 0) {
            print_error("%.512s", detail + done);
        }
    }
    print_error("\n");
    _fail(file, line);
}

static inline uint64_t heap_assert_valid(const char *file, int line) {
    static struct heap_verification verification;
    struct heap_error error;
    if (!heap_verify(&verification, &error)) {
        heap_assertion_failed("cannot check the heap: ", error.message, file, line);
    } else if (verification.verdict != HEAP_CLEAN) {
        heap_assertion_failed("the heap is not clean:\n", verification.report, file, line);
    }
    return verification.reachable.bytes;
}

static inline void heap_assert_collected(const void *object, const char *file, int line) {
    static char path[HEAP_REPORT_SIZE];
    struct heap_error error;
    if (!heap_verify_unreachable(object, path, &error)) {
        heap_assertion_failed("cannot check the heap: ", error.message, file, line);
    } else if (path[0] != '\0') {
        heap_assertion_failed("the object is still held by ", path, file, line);
    }
}

static inline void heap_assert_growth(uint64_t before, uint64_t budget, const char *file,
                                      int line) {
    uint64_t now = heap_assert_valid(file, line);
    if (now > before && now - before > budget) {
        print_error("the heap grew by %" PRIu64 " bytes, and the budget is %" PRIu64 "\n",
                    now - before, budget);
        _fail(file, line);
    }
}

#endif
