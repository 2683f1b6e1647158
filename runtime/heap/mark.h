/*
 * Marking, and with it evacuation. The functions that take a slot only queue its referent;
 * hrt_mark_drain traces all that is queued. For use within a collection.
 */
#ifndef HRT_INTERNAL_MARK_H
#define HRT_INTERNAL_MARK_H

#include "heap/heap.h"

void hrt_mark_begin(bool major, bool evacuating);

/* Returns the bytes of the objects that were marked, and in `*roots` the slots that were given. */
size_t hrt_mark_end(size_t *roots);

void hrt_mark_slot(hrt_word *slot, struct decode_scheme scheme);

/* Marks an object where it is. To be called before anything can move it. */
void hrt_mark_pinned(void *object);

/* Treats the fields of an object outside the heap as roots. */
void hrt_mark_fields(void *object);

void hrt_mark_drain(void);

/* Where an object is now if it has been reached, or is not in the heap; otherwise NULL. */
void *hrt_mark_survivor(void *object);

#endif
