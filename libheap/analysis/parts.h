/* What suspects are made of. */
#ifndef ANALYSIS_PARTS_H
#define ANALYSIS_PARTS_H

#include "labels.h"

#include <heap/leaks.h>

/*
 * Fills in a suspect's accumulated amount, external bytes and parts from what it has of each type,
 * by label.
 */
void parts_describe(struct heap_suspect *suspect, const struct heap_amount *amounts,
                    const struct labels *types);

#endif
