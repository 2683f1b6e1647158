/* Pages that explain words. Each adds to `page` what `heapscope decode` prints. */
#ifndef DECODE_PAGES_H
#define DECODE_PAGES_H

#include "page/page.h"

#include <heap/explain.h>

struct words {
    struct decode_machine machine;
    const uint64_t *items;
    size_t count;
};

/* Under the scheme of that name; with NULL for a name, every reading that fits. */
bool words_page(struct page *page, const char *scheme_name, struct words words,
                struct heap_error *error);

/* The words are a header, its extension and custom words, and perhaps some of its payload. */
bool header_page(struct page *page, const char *format, const uint64_t *words, size_t count,
                 struct heap_error *error);

#endif
