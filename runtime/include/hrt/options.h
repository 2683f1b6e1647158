/* How a heap is set up. Zero is the default for every option. */
#ifndef HRT_OPTIONS_H
#define HRT_OPTIONS_H

#include <decode/error.h>

#include <stddef.h>
#include <stdint.h>

HEAP_API_BEGIN

enum hrt_evacuation {
    HRT_EVACUATE_FRAGMENTED, /* empty the sparsest blocks when space is being wasted */
    HRT_EVACUATE_NEVER,
    HRT_EVACUATE_ALWAYS, /* every collection is major, and moves all that it can */
};

enum {
    HRT_MAX_SNAPSHOT_PATH = 1024
};

/* The names are those of HRT_OPTIONS, and docs/collector.md describes them. Sizes are in bytes. */
struct hrt_options {
    size_t heap_size; /* a fixed size; without one the heap grows and shrinks */
    size_t max_heap;  /* how far it may grow; by default, to 3/4 of the memory there is */
    size_t nursery;   /* a fixed allowance between collections; without one it adapts */
    size_t alignment; /* the least of any object, for references with more than 3 tag bits */
    size_t shadow_stack;
    size_t local_limit;
    enum hrt_evacuation evacuate;
    bool no_generations;
    bool no_huge_pages;

    bool attach;        /* lets any process of the same user attach, in spite of Yama */
    bool trap;          /* raises a signal for a tracer before and after each collection */
    bool trap_shutdown; /* and on entering hrt_shutdown */
    bool sites;
    bool poison;
    bool check_regions;
    uint64_t stress; /* collects every so many allocations */
    uint64_t seed;   /* if not 0, that is only the mean interval, and this decides each one */

    int snapshot_signal;
    uint64_t snapshot_every; /* collections */
    bool snapshot_at_exit;
    bool snapshot_on_oom;
    bool snapshot_on_crash;
    char snapshot_path[HRT_MAX_SNAPSHOT_PATH]; /* %p is the process, %n a count, %r the reason */

    bool ignore_environment; /* HRT_OPTIONS has no say */
};

/*
 * Applies a list such as "heap_size=64M, stress=100, poison" on top of `options`. False, with
 * `options` unchanged, if a name is unknown or a value malformed.
 */
bool hrt_options_parse(struct hrt_options *options, const char *text, struct heap_error *error);

HEAP_API_END

#endif
