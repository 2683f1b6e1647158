/* libhrt, an embeddable runtime whose heap can be inspected at any moment. */
#ifndef HRT_HRT_H
#define HRT_HRT_H

#include <hrt/alloc.h>
#include <hrt/barrier.h>
#include <hrt/closures.h>
#include <hrt/custom.h>
#include <hrt/events.h>
#include <hrt/finalizers.h>
#include <hrt/heap.h>
#include <hrt/modes.h>
#include <hrt/mutator.h>
#include <hrt/options.h>
#include <hrt/regions.h>
#include <hrt/roots.h>
#include <hrt/snapshot.h>
#include <hrt/tagged.h>
#include <hrt/text.h>
#include <hrt/types.h>
#include <hrt/values.h>
#include <hrt/weak.h>

#endif
