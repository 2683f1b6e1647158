/*
 * Connects the validator to libhrt's collector. It is all inline, so that the program links both
 * libraries and neither needs the other.
 */
#ifndef HEAP_COLLECTIONS_H
#define HEAP_COLLECTIONS_H

#include <heap/verify.h>
#include <hrt/events.h>
#include <hrt/snapshot.h>
#include <hrt/types.h>

#include <stdio.h>
#include <stdlib.h>

/* An event hook whose data is a struct heap_verifier, for a program with a hook of its own. */
static inline void heap_verify_event(const struct hrt_event *event, void *data) {
    struct heap_verifier *verifier = (struct heap_verifier *)data;
    while (hrt_type_numbered(verifier->type_count + 1)) {
        verifier->type_count++;
    }
    static struct heap_verification verification;
    struct heap_error error;
    bool is_verified = heap_verifier_step(verifier, &verification, &error);
    if (is_verified && verification.verdict == HEAP_CLEAN) {
        return;
    }
    fprintf(stderr, "heap verification failed %s a %s collection:\n%s\n",
            event->kind == HRT_EVENT_BEFORE_COLLECTION ? "before" : "after",
            event->collection == HRT_MINOR ? "minor" : "major",
            is_verified ? verification.report : error.message);
    abort();
}

/*
 * Checks the heap before and after every collection from now on, in place of any other event hook.
 * At the first bad one it prints the findings, leaves snapshots in `directory` and aborts. With a
 * NULL directory there are no snapshots, and each check is spared a fork.
 */
static inline void heap_verify_collections(const char *directory) {
    static struct heap_verifier verifier;
    heap_verifier_deinit(&verifier);
    verifier.type_count = 0;
    verifier.checked_type_count = 0;
    verifier.directory = directory;
    verifier.snapshot = hrt_snapshot;
    hrt_set_event_hook(heap_verify_event, &verifier);
}

#endif
