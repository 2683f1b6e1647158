/* libheap: decodes and validates a heap, and says who holds its memory. Start at heap/target.h. */
#ifndef HEAP_HEAP_H
#define HEAP_HEAP_H

#include <heap/blocks.h>
#include <heap/check.h>
#include <heap/diff.h>
#include <heap/explain.h>
#include <heap/export.h>
#include <heap/find.h>
#include <heap/leaks.h>
#include <heap/native.h>
#include <heap/object.h>
#include <heap/path.h>
#include <heap/regions.h>
#include <heap/retained.h>
#include <heap/roots.h>
#include <heap/summary.h>
#include <heap/target.h>
#include <heap/verify.h>

#endif
