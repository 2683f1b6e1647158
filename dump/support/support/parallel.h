#ifndef SUPPORT_PARALLEL_H
#define SUPPORT_PARALLEL_H

/*
 * Calls `task` on `first` and on `second`, on two threads if a second can be had and otherwise one
 * after the other, so neither may wait for the other. Returns when both have.
 */
void parallel_pair(void (*task)(void *), void *first, void *second);

#endif
