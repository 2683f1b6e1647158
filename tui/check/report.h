/* A check as the command line judges it: with known findings accepted, and against a budget. */
#ifndef CHECK_REPORT_H
#define CHECK_REPORT_H

#include "pages.h"

#include <support/map.h>

/* A zeroed one accepts nothing and has no budget. */
struct policy {
    struct map baseline; /* by fingerprint */
    bool has_budget;
    uint64_t max_live;
};

/* page_check under a policy. */
bool page_check_under(struct page *page, struct heap *heap, const struct policy *policy,
                      struct heap_error *error);

#endif
