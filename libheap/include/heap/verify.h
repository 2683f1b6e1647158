/*
 * A program checks its own heap, which no other thread may change meanwhile. <heap/assertions.h>
 * wraps these calls for cmocka, and <heap/collections.h> makes them around each collection.
 */
#ifndef HEAP_VERIFY_H
#define HEAP_VERIFY_H

#include <heap/check.h>

HEAP_API_BEGIN

enum {
    HEAP_REPORT_SIZE = 8192
};

struct heap_verification {
    enum heap_verdict verdict;
    struct heap_amount reachable;
    char
        report[HEAP_REPORT_SIZE]; /* the findings in lines of printable ASCII, as far as they fit */
};

/* Fails only if there is no heap to check, or no memory to check it with. */
bool heap_verify(struct heap_verification *out, struct heap_error *error);

/* Stores the path by which a root reaches the object at `object`, or "" if none does. */
bool heap_verify_unreachable(const void *object, char path[HEAP_REPORT_SIZE],
                             struct heap_error *error);

/* Verifies again and again, and can show the heap as it last was when sound. Zero the rest. */
struct heap_verifier {
    const char *directory; /* for snapshots; NULL takes none */
    bool (*snapshot)(const char *path, struct heap_error *error);
    /* Change it when a type is registered. Only then is DWARF read again, for struct-layout. */
    uint32_t type_count;

    uint32_t checked_type_count;
    pid_t standby; /* a stopped copy of the process at the last clean step, or 0 */
    int standby_socket;
};

/*
 * heap_verify, for a moment at which every other thread is stopped. Unless the verdict is clean,
 * it writes snapshots of this step and the last, and the report ends with how to open them.
 */
bool heap_verifier_step(struct heap_verifier *verifier, struct heap_verification *out,
                        struct heap_error *error);

/* Ends the standby process, which otherwise ends with the program. */
void heap_verifier_deinit(struct heap_verifier *verifier);

HEAP_API_END

#endif
