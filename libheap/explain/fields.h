/* Building explanations. */
#ifndef EXPLAIN_FIELDS_H
#define EXPLAIN_FIELDS_H

#include <heap/explain.h>

/* Adds bits `high` to `low` of the word, below the fields already there. */
void explain_field(struct heap_explanation *out, const char *name, unsigned high, unsigned low,
                   const char *format, ...) __attribute__((format(printf, 5, 6)));

void explain_summary(struct heap_explanation *out, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Cuts a sign-extended word down to the machine's width; fails if other bits would be lost. */
bool explain_narrow(struct decode_machine machine, uint64_t *word, struct heap_error *error);

#endif
