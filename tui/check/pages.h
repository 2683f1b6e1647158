/* The pages of `check` and `blocks`. Each adds to `page`. */
#ifndef CHECK_PAGES_H
#define CHECK_PAGES_H

#include "cli/command.h"

#include <heap/check.h>

/* The verdict, findings and skipped rules. Sets page->status. */
bool page_check(struct page *page, struct heap *heap, struct heap_error *error);

/* To the bad word, or as near to it as there is something to show. */
struct link link_to_finding(const struct heap_finding *finding);

/* Totals, and a row for each block that links to it by LINK_BLOCK. */
bool page_blocks(struct page *page, struct heap *heap, struct heap_error *error);

/* One block: its line maps and its objects. */
bool page_block(struct page *page, struct heap *heap, size_t index, struct heap_error *error);

extern const struct command command_check;
extern const struct command command_blocks;

#endif
