/*
 * A thread's local stack and region stack, as the inspector finds them in memory. Every field has
 * a fixed width and is in the target's byte order. A site is the address of a NUL-terminated
 * string, "function (file.c:line)", in written memory.
 *
 * The stack is a row of arenas, oldest first. The one that holds `cursor` is in use up to there;
 * those before it are in use up to their `top`. Objects lie end to end, apart from zero words
 * of padding and, in checking mode, ended regions filled with DECODE_FREED_BYTE. An address never
 * equals an arena's end, so it names one arena, and (arena, address) orders locals by age.
 *
 * One store publishes each change: `cursor` an object or a change of arena, `depth` a begin or an
 * end, `ended_count` an entry of the history, and `kind` a fault. An end lowers `cursor` before
 * `depth`, so in between the innermost region is open and empty.
 */
#ifndef DECODE_REGIONS_H
#define DECODE_REGIONS_H

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    DECODE_MAX_ARENAS = 16,
    DECODE_MAX_SITE_BYTES = 160, /* with the NUL */
};

/* An arena keeps its addresses for as long as the thread lives, even when its pages are gone. */
struct decode_arena {
    uint64_t base; /* 0 if never needed */
    uint64_t size;
    uint64_t top;
    uint64_t resident; /* bytes from `base` that have memory behind them */
};

/* An open region. It owns the locals from `mark` up to the next region's mark or the cursor. */
struct decode_region {
    uint64_t mark;
    uint64_t site;
    uint64_t serial; /* counts the thread's regions from 1 */
    uint64_t frame;  /* the top of the native frame that began it */
    /* In checking mode only: */
    uint64_t quarantine;  /* where the poison that runs up to `mark` starts */
    uint64_t bytes_below; /* in use at its begin, poison aside */
};

/* An ended region that held something, from `start` up to `end`, perhaps in a later arena. */
struct decode_ended_region {
    uint64_t start;
    uint64_t end;
    uint64_t site;
    uint64_t end_site;
};

enum decode_region_fault_kind {
    DECODE_REGION_FAULT_NONE,
    DECODE_REGION_FAULT_OUT_OF_ORDER,  /* `other_site` began an inner region that was still open */
    DECODE_REGION_FAULT_ENDED_TWICE,   /* the region was no longer open */
    DECODE_REGION_FAULT_WRONG_THREAD,  /* another thread began it */
    DECODE_REGION_FAULT_NOT_OPEN,      /* an end or an exclave with no region at all */
    DECODE_REGION_FAULT_NEVER_ENDED,   /* it was open when the thread detached */
    DECODE_REGION_FAULT_HEAP_ESCAPE,   /* one of its locals was stored in the heap */
    DECODE_REGION_FAULT_OUTER_ESCAPE,  /* or in a local of the older region from `other_site` */
    DECODE_REGION_FAULT_THREAD_ESCAPE, /* or in a local of another thread */
    DECODE_REGION_FAULT_DANGLING,      /* one of its locals was used after its end */
};

/* The thread's first misuse of regions, which may leave no other trace. Unknown parts are 0. */
struct decode_region_fault {
    uint64_t kind;
    uint64_t site;        /* where the misuse happened */
    uint64_t region_site; /* where the misused region began */
    uint64_t other_site;
    uint64_t slot;  /* for a store: the address written */
    uint64_t value; /* and the local concerned */
};

struct decode_locals {
    uint64_t cursor;  /* 0 while the thread has no stack */
    uint64_t regions; /* struct decode_region[depth], outermost first */
    uint64_t ended;   /* a ring of struct decode_ended_region; entry n is at n & ended_mask */
    uint64_t ended_count;
    uint64_t last_serial;
    uint32_t depth;
    uint32_t ended_mask;
    uint32_t checking;
    uint32_t padding;
    uint64_t ended_bytes; /* all that ended regions held */
    uint64_t high_water;  /* the most bytes in use at the end of any region */
    uint64_t fault_count;
    struct decode_region_fault fault;
    struct decode_arena arenas[DECODE_MAX_ARENAS];
};

static_assert(sizeof(struct decode_locals) == 640, "the layout is the same on every machine");

/* What follows takes records in our own byte order. */

/* The index of the arena that `address` lies in, used or not; -1 if there is none. */
static inline int decode_arena_of(const struct decode_arena *arenas, uint64_t address) {
    for (int i = 0; i < DECODE_MAX_ARENAS; i++) {
        if (arenas[i].base != 0 && address - arenas[i].base < arenas[i].size) {
            return i;
        }
    }
    return -1;
}

/* A number that grows with an address's height in the stack; 0 for an address outside it. */
static inline uint64_t decode_local_height(const struct decode_arena *arenas, uint64_t address) {
    int arena = decode_arena_of(arenas, address);
    return arena < 0 ? 0 : ((uint64_t)(arena + 1) << 56) + (address - arenas[arena].base);
}

/* How many of the open regions began before the live local at `address` was made. */
static inline uint32_t decode_depth_of(const struct decode_locals *locals,
                                       const struct decode_region *regions, uint64_t address) {
    uint64_t height = decode_local_height(locals->arenas, address);
    uint32_t low = 0;
    uint32_t high = locals->depth;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (decode_local_height(locals->arenas, regions[middle].mark) <= height) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/*
 * The ended region that last held `address`, or NULL if the history does not reach it.
 */
static inline const struct decode_ended_region *
decode_last_holder(const struct decode_locals *locals, const struct decode_ended_region *ring,
                   uint64_t address) {
    const struct decode_ended_region *holder = NULL;
    uint64_t height = decode_local_height(locals->arenas, address);
    uint64_t holder_start = 0;
    for (uint64_t age = 1; age <= locals->ended_count && age <= locals->ended_mask; age++) {
        const struct decode_ended_region *region =
            &ring[(locals->ended_count - age) & locals->ended_mask];
        uint64_t start = decode_local_height(locals->arenas, region->start);
        /* In checking mode a region also spans the ended ones inside it, which come just before. */
        if (holder && (!locals->checking || start < holder_start)) {
            break;
        }
        if (start <= height && height < decode_local_height(locals->arenas, region->end)) {
            holder = region;
            holder_start = start;
        }
    }
    return holder;
}

/* Puts a fault into words, given the text of its three sites. An unknown one is NULL. */
static inline void decode_describe_region_fault(char *out, size_t size, uint64_t kind,
                                                const char *site, const char *region_site,
                                                const char *other_site) {
    const char *unknown = "an unknown site";
    const char *action;
    const char *circumstance = "";
    const char *subject = "a local of ";
    switch (kind) {
    case DECODE_REGION_FAULT_OUT_OF_ORDER:
        subject = "";
        action = "was ended while one inside it was open";
        circumstance = "; that one began at ";
        break;
    case DECODE_REGION_FAULT_ENDED_TWICE:
        subject = "";
        action = "was ended a second time";
        break;
    case DECODE_REGION_FAULT_WRONG_THREAD:
        subject = "";
        action = "was ended on another thread";
        break;
    case DECODE_REGION_FAULT_NEVER_ENDED:
        subject = "";
        action = "was still open when its thread left the heap";
        break;
    case DECODE_REGION_FAULT_HEAP_ESCAPE:
        action = "was stored in the heap";
        break;
    case DECODE_REGION_FAULT_OUTER_ESCAPE:
        action = "was stored in an older local";
        circumstance = "; that one's region began at ";
        break;
    case DECODE_REGION_FAULT_THREAD_ESCAPE:
        action = "was stored in a local of a different thread";
        break;
    case DECODE_REGION_FAULT_DANGLING:
        action = "was used after the region's end";
        circumstance = other_site ? "; it ended at " : "";
        break;
    default:
        snprintf(out, size, "a region was ended at %s, where none was open", site ? site : unknown);
        return;
    }
    other_site = other_site ? other_site : unknown;
    snprintf(out, size, "%sthe region begun at %s %s%s%s%s%s", subject,
             region_site ? region_site : unknown, action, site ? ", at " : "", site ? site : "",
             circumstance, *circumstance ? other_site : "");
}

#endif
