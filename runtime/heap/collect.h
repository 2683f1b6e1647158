/* One collection, from start to finish. */
#ifndef HRT_INTERNAL_COLLECT_H
#define HRT_INTERNAL_COLLECT_H

#include "heap/heap.h"

/* Needs the world stopped. Returns the kind that ran, which may be more than was asked for. */
enum hrt_collection hrt_collect_stopped(enum hrt_collection kind);

#endif
