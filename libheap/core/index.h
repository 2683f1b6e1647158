/*
 * Which addresses are objects. One bit a word marks the starts, and an object's id is the number
 * of bits before its own, so there is no table of objects and no hash of addresses.
 *
 *   area      memory that the runtime keeps objects in: a block, a pool, a chunk
 *   extent    neighbouring areas that lie together in our memory too
 *   position  the number of a word's bit; extents follow each other in order of address
 */
#ifndef CORE_INDEX_H
#define CORE_INDEX_H

#include "backend.h"

#include <support/vector.h>

#define INDEX_NOWHERE UINT64_MAX

enum {
    INDEX_GUESSES = 2048
};

struct area {
    struct heap_range range;
    const char *kind; /* "block", "pool" and so on */
    uint32_t space;
    uint32_t detail; /* the back end's own */

    /* Set by index_lay_out. */
    struct dump_span saved; /* shorter than the range if the rest is missing */
    uint64_t position;      /* of range.start, if anything was saved */
};

struct extent {
    struct heap_range range;
    const uint8_t *bytes;
    uint64_t position; /* a multiple of 64, so no two extents share an index_word */
};

/* Side by side, so that tracing an edge touches one cache line. */
struct index_word {
    uint64_t starts;
    uint64_t reached;
};

struct index {
    unsigned word_shift;
    VECTOR(struct area) areas;     /* by address, once laid out */
    VECTOR(struct extent) extents; /* by address; never empty, once laid out */
    const struct extent *
        *guesses; /* for each slice of addresses, the extent likeliest to hold it */
    unsigned slice_shift;
    VECTOR(void *) copies; /* of areas that the dump holds in pieces */
    uint64_t missing_bytes;
    uint64_t overlapping_areas; /* dropped; only damaged metadata gives any */
    struct index_word *words;
    uint64_t word_count;
    uint64_t *condemned; /* beside each word, the starts of objects that await the sweeper */
    uint32_t *ranks;     /* the objects before each word, and then all of them */
    uint64_t *samples;   /* the word that holds every 64th object */
    uint32_t object_count;
};

/* Sorts the areas, finds their bytes and makes room for the bits. */
bool index_lay_out(struct index *index, const struct dump *dump, struct heap_error *error);

/*
 * An area near the middle, so that two threads can add the objects before it and from it on without
 * sharing a word. NULL if there is none, or the heap is too small to be worth it.
 */
const struct area *index_split(const struct index *index);

/* Gives ids to the objects that were added. */
bool index_number(struct index *index, struct heap_error *error);

void index_deinit(struct index *index);

static inline uint64_t index_position_in(const struct index *index, const struct area *area,
                                         heap_addr address) {
    return area->position + ((address.raw - area->range.start.raw) >> index->word_shift);
}

/* `address` must be word-aligned, and inside area->saved with the whole of its object. */
static inline void index_add_object(struct index *index, const struct area *area,
                                    heap_addr address) {
    uint64_t position = index_position_in(index, area, address);
    index->words[position / 64].starts |= UINT64_C(1) << (position % 64);
}

static inline bool index_has_object(const struct index *index, const struct area *area,
                                    heap_addr address) {
    uint64_t position = index_position_in(index, area, address);
    return index->words[position / 64].starts >> (position % 64) & 1;
}

/* Says that the collector has found an added object dead, so that its fields mean nothing. */
static inline void index_condemn_object(struct index *index, const struct area *area,
                                        heap_addr address) {
    uint64_t position = index_position_in(index, area, address);
    index->condemned[position / 64] |= UINT64_C(1) << (position % 64);
}

/* NULL if there is none. */
const struct area *index_area_at(const struct index *index, heap_addr address);

/* The last extent that starts at or before `address`, or else the first. */
const struct extent *index_nearest_extent(const struct index *index, heap_addr address);

/* Usually the extent that holds `address`, found with no branch to mispredict. */
static inline const struct extent *index_guess_extent(const struct index *index,
                                                      heap_addr address) {
    return index->guesses[(address.raw >> index->slice_shift) % INDEX_GUESSES];
}

/* The extent that holds `address`, if any does. */
static inline const struct extent *index_extent_for(const struct index *index, heap_addr address) {
    const struct extent *extent = index_guess_extent(index, address);
    return __builtin_expect(heap_range_contains(extent->range, address), 1)
               ? extent
               : index_nearest_extent(index, address);
}

/* The position of the object that starts exactly at `address`, and its extent; or INDEX_NOWHERE. */
static inline uint64_t index_find(const struct index *index, heap_addr address,
                                  const struct extent **extent) {
    *extent = index_extent_for(index, address);
    if (__builtin_expect(!heap_range_contains((*extent)->range, address), 0)) {
        return INDEX_NOWHERE;
    }
    uint64_t offset = address.raw - (*extent)->range.start.raw;
    uint64_t word = offset >> index->word_shift;
    uint64_t position = (*extent)->position + word;
    bool is_start = index->words[position / 64].starts >> (position % 64) & 1;
    return is_start && word << index->word_shift == offset ? position : INDEX_NOWHERE;
}

/* The position of the first word at or after `address`, wherever that is. */
uint64_t index_position_from(const struct index *index, heap_addr address);

/*
 * Most likely the word that index_find will read, for prefetching: a mispredicted branch in a loop
 * over targets keeps their cache misses from overlapping.
 */
static inline uint64_t index_guess_word(const struct index *index, heap_addr address) {
    const struct extent *extent = index_guess_extent(index, address);
    uint64_t offset = address.raw - extent->range.start.raw;
    offset = offset < extent->range.size ? offset : 0;
    return (extent->position + (offset >> index->word_shift)) / 64;
}

/* How many objects start before `position`: the id of the one that starts there. */
static inline heap_id index_rank(const struct index *index, uint64_t position) {
    uint64_t below = index->words[position / 64].starts & ((UINT64_C(1) << (position % 64)) - 1);
    return index->ranks[position / 64] + (heap_id)__builtin_popcountll(below);
}

static inline bool index_is_reached(const struct index *index, uint64_t position) {
    return index->words[position / 64].reached >> (position % 64) & 1;
}

/* The starts in one word of the index, but for those of condemned objects. */
static inline uint64_t index_uncondemned(const struct index *index, uint64_t word) {
    return index->words[word].starts & ~index->condemned[word];
}

static inline struct object_ref index_ref_in(const struct extent *extent, heap_addr address) {
    return (struct object_ref){address, extent->bytes + (address.raw - extent->range.start.raw)};
}

uint64_t index_position_of(const struct index *index, heap_id object);
struct object_ref index_ref_at(const struct index *index, uint64_t position);

static inline struct object_ref index_ref(const struct index *index, heap_id object) {
    return index_ref_at(index, index_position_of(index, object));
}

/* index_ref for each, with their cache misses overlapped. It starts to fetch the objects too. */
void index_refs(const struct index *index, const heap_id *ids, size_t count,
                struct object_ref *refs);

/* How many objects start below `address`, wherever that is. */
uint32_t index_count_below(const struct index *index, heap_addr address);

/* Objects in order of address, a batch at a time. Far quicker than index_ref on each. */
struct index_cursor {
    const struct index *index;
    const struct extent *extent;
    uint64_t position;
    uint64_t end;
    bool reached_only;
};

/* Over the objects with ids from `first` up to but not including `end`. */
struct index_cursor index_cursor(const struct index *index, heap_id first, heap_id end,
                                 bool reached_only);

/* Stores up to SCAN_OBJECTS objects and their ids. Returns how many; 0 at the end. */
size_t index_cursor_next(struct index_cursor *cursor, struct object_ref *objects, heap_id *ids);

#endif
