/* The pages on regions. Each adds to `page`. */
#ifndef REGIONS_PAGES_H
#define REGIONS_PAGES_H

#include "page/page.h"

/* Each thread's region stack, and any region rule that is broken. */
bool page_regions(struct page *page, struct heap *heap, struct heap_error *error);

/* The locals of the region that a LINK_REGION names. */
bool page_region(struct page *page, struct heap *heap, size_t index, struct heap_error *error);

#endif
