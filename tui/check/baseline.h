/* The fingerprints of findings that are known and accepted. */
#ifndef CHECK_BASELINE_H
#define CHECK_BASELINE_H

#include <decode/error.h>
#include <support/map.h>

/*
 * Adds the fingerprints in `text`: either what `check --json` printed, or a list with one at the
 * start of each line and comments after #.
 */
bool baseline_parse(struct map *fingerprints, const char *text, size_t size,
                    struct heap_error *error);

bool baseline_read(struct map *fingerprints, const char *path, struct heap_error *error);

#endif
