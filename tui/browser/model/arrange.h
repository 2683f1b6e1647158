/* What has to read every row of a listing: search, filter, sort and writing it out. */
#ifndef BROWSER_ARRANGE_H
#define BROWSER_ARRANGE_H

#include "listing.h"

#include <stdio.h>

struct progress {
    heap_progress *report;
    void *context;
};

/* In characters. */
struct match {
    size_t start;
    size_t length;
};

/* Whether `query` is in `text`, ignoring case and the blanks around it. A row matches by any cell.
 */
bool text_matches(const char *text, const char *query, struct match *out);

/* Moves the cursor to the next match in `direction`, going round the ends. */
bool listing_search(struct listing *listing, const char *query, int direction,
                    struct progress progress, struct heap_error *error);

/* Filters every table, and sorts those with the column. A failure changes nothing. */
bool listing_arrange(struct listing *listing, const struct arrangement *arrangement,
                     struct progress progress, struct heap_error *error);

/* The column after the current sort, in the cursor's table; NULL after the last. */
const struct column *listing_next_sort(struct listing *listing);

/* As a batch command would print it, but filtered and sorted. */
bool listing_write(const struct listing *listing, FILE *stream, struct progress progress,
                   struct heap_error *error);

#endif
