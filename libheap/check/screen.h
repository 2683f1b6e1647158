/*
 * A trace follows one pointer after another, but a sound heap can be cleared without one. Assume
 * that every object is alive unless the collector has condemned it. If no root and none of those
 * objects refers to anything else, a trace would reach no more; and if the rules find nothing in
 * them, they can find nothing in fewer. They can be read in order of address, on two threads.
 */
#ifndef CHECK_SCREEN_H
#define CHECK_SCREEN_H

#include "core/model.h"

/*
 * Leaves an untraced heap as a trace that reached all of those objects would. It has not passed if
 * one has a broken reference, or for want of memory. Fails only if the user cancels. Whatever the
 * outcome, call heap_forget_trace afterwards.
 */
bool screen_heap(struct heap *heap, bool *has_passed, struct heap_error *error);

/* Finds the flagged holders of a traced heap. */
bool screen_flag_reached(struct heap *heap, struct heap_error *error);

#endif
