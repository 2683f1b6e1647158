/* The reachable heap, in other tools' formats. */
#ifndef HEAP_EXPORT_H
#define HEAP_EXPORT_H

#include <heap/object.h>

#include <stdio.h>

HEAP_API_BEGIN

enum heap_export_format {
    HEAP_EXPORT_HEAPSNAPSHOT, /* for Chrome DevTools */
    HEAP_EXPORT_CSV,          /* a row an object, with the ids of the heapsnapshot */
    HEAP_EXPORT_FOLDED,       /* the dominator tree, as stacks for a flame graph */
    HEAP_EXPORT_DOT,          /* an object's neighbourhood, for Graphviz */
};

struct heap_export_options {
    enum heap_export_format format;
    bool redact; /* leave out the contents of strings and other values */

    /* For Graphviz. */
    heap_id object; /* HEAP_NO_OBJECT for the one that retains most */
    unsigned depth; /* how many references to follow from it */
};

/* Writes as it goes, so a failure leaves part of a document on `stream`. */
bool heap_export(struct heap *heap, const struct heap_export_options *options, FILE *stream,
                 struct heap_error *error);

HEAP_API_END

#endif
