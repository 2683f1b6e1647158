/* Finalizers and destructors, within a collection. */
#ifndef HRT_INTERNAL_FINALIZERS_H
#define HRT_INTERNAL_FINALIZERS_H

#include "heap/heap.h"

/* Objects whose finalizers are queued are roots. */
void hrt_finalizers_mark_queue(void);

/* Queues the finalizers of unreached objects, and marks those objects. */
void hrt_finalizers_queue_dead(bool major);

/* Once marking is over: runs the destructors of the dead, and follows the objects that moved. */
void hrt_finalizers_sweep(bool major);

/* Runs every destructor, and drops every finalizer. */
void hrt_finalizers_free(void);

#endif
