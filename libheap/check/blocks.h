/* For a back end's describe_block, which is given a block with the common parts filled in. */
#ifndef CHECK_BLOCKS_H
#define CHECK_BLOCKS_H

#include <heap/blocks.h>

/* Sets `flag` on the lines that `range` touches. */
void blocks_flag_lines(struct heap_block *block, struct heap_range range, enum heap_line_flag flag);

/* Counts the holes again as runs of whole lines, which is all that Immix can reuse. */
void blocks_count_line_holes(struct heap_block *block);

#endif
