/* libheap: decodes and validates a heap, and says who holds its memory. Start at heap/target.h. */
#ifndef HEAP_HEAP_H
#define HEAP_HEAP_H

#include <heap/object.h>
#include <heap/path.h>
#include <heap/roots.h>
#include <heap/summary.h>
#include <heap/target.h>

#endif
