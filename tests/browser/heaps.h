/* Heaps to browse. Each is made once, and must not be changed. */
#ifndef TESTS_BROWSER_HEAPS_H
#define TESTS_BROWSER_HEAPS_H

#include "support/cli.h"

/* leaky-cache with 2,000 entries: idle in a snapshot, or running. */
const char *cache_snapshot(void);
struct child start_cache(const char *entries);

/* See oddities.c. */
const char *odd_snapshot(void);
const char *escape_snapshot(void);

/* A core of leak.ml. Skips the test without an OCaml compiler. */
const char *ocaml_core(void);

#endif
