/*
 * A trace follows one pointer after another, but a sound heap can be cleared without one. If the
 * rules find nothing while every object counts as reachable, they can find nothing with fewer; and
 * all objects can be read in order of address, on two threads.
 */
#ifndef CHECK_SCREEN_H
#define CHECK_SCREEN_H

#include "core/model.h"

/*
 * Leaves an untraced heap as a trace that reached everything would, with no broken holders. False
 * if there is one, or for want of memory. Either way, call screen_undo before tracing.
 */
bool screen_heap(struct heap *heap);
void screen_undo(struct heap *heap);

#endif
