/* OCaml 5's major heap: pools of equal slots, and large blocks from malloc. */
#include "spaces.h"

#include "variables.h"

enum {
    POOL_BYTES = OCAML_POOL_WORDS * WORD,
    PAGE_BYTES = 4096,
    MAX_SLOT_WORDS = 128,
    /* In the runtime's store of unowned pools, after its mutex. The structure has no name. */
    STORE_FREE_POOLS = 40,
    STORE_STATISTICS = 48,
    /* In caml_global_heap_state. */
    GARBAGE_STATUS = 16,
};

static const uint8_t usual_slot_words[OCAML_SIZE_CLASSES] = {
    1,  2,  3,  4,  5,  6,  7,  8,  10, 12, 14, 16, 17, 19,  22,  25,
    28, 32, 33, 37, 42, 47, 53, 59, 65, 73, 81, 89, 99, 108, 118, 128,
};

static const char pool_list[] = "a list of pools";
static const char large_list[] = "a list of large blocks";

struct search {
    struct heap *heap;
    struct ocaml_runtime *runtime;
    struct map seen;
};

static bool is_new(struct search *search, heap_addr address) {
    if (map_find(&search->seen, address.raw)) {
        return false;
    }
    ocaml_put(search->runtime, &search->seen, address.raw, 1);
    return true;
}

static void lose_list(struct search *search, heap_addr node, const char *what) {
    search->runtime->has_lost_areas = true;
    ocaml_add_flaw(search->runtime, node, what, ocaml_is_unsaved(search->runtime, node));
}

static bool add_pool(struct search *search, heap_addr pool, enum ocaml_standing standing) {
    uint64_t size_class;
    heap_addr slot = ocaml_member_at(search->runtime, pool, POOL_CLASS);
    if (pool.raw % PAGE_BYTES != 0 || !dump_read_word(search->runtime->dump, slot, &size_class) ||
        (uint32_t)size_class >= OCAML_SIZE_CLASSES) {
        return false;
    }
    /* A pool that has just been taken is on its list before it has a size class. */
    if (is_new(search, pool) && (uint32_t)size_class != 0) {
        struct ocaml_area detail = {OCAML_AREA_POOL, standing, (uint32_t)size_class};
        ocaml_add_area(search->heap, (struct heap_range){pool, POOL_BYTES}, detail);
    }
    return true;
}

static void add_pool_lists(struct search *search, heap_addr lists, size_t count,
                           enum ocaml_standing standing) {
    struct ocaml_runtime *runtime = search->runtime;
    for (size_t i = 0; i < count; i++) {
        struct ocaml_walk walk = {.what = pool_list};
        heap_addr pool = ocaml_follow(runtime, lists, i * WORD, pool_list);
        while (ocaml_walk_visits(runtime, &walk, pool) && add_pool(search, pool, standing)) {
            pool = ocaml_follow(runtime, pool, 0, pool_list);
        }
        if (pool.raw != 0) {
            lose_list(search, pool, pool_list);
        }
    }
}

/* The block's size if its header is believable, and otherwise 0. */
static uint64_t large_words(const struct ocaml_runtime *runtime, heap_addr header_address) {
    uint64_t header = ocaml_probe(runtime, header_address, 0).raw;
    uint64_t words = decode_ocaml_wosize(header);
    heap_addr last = heap_addr_plus(header_address, words * WORD);
    if (words < MAX_SLOT_WORDS || decode_ocaml_tag(header) == DECODE_OCAML_INFIX ||
        decode_ocaml_color(header) == OCAML_UNMARKABLE || !ocaml_is_mapped(runtime, last)) {
        return 0;
    }
    return words;
}

static void add_large(struct search *search, heap_addr large, enum ocaml_standing standing) {
    const struct ocaml_runtime *runtime = search->runtime;
    uint64_t prefix = runtime->layout.at[LARGE_HEADER_SIZE];
    uint64_t words = large_words(runtime, heap_addr_plus(large, prefix));
    uint64_t size = prefix + (words + 1) * WORD;
    if (words == 0) {
        /* The extent of the damage, so that references into it are not blamed as well. */
        uint64_t allocated = ocaml_malloc_size(runtime, large);
        size = allocated > MAX_SLOT_WORDS * WORD ? allocated : prefix + 2 * WORD;
    }
    if (is_new(search, large)) {
        ocaml_add_area(search->heap, (struct heap_range){large, size},
                       (struct ocaml_area){OCAML_AREA_LARGE, standing, words > 0});
    }
}

static void add_large_list(struct search *search, heap_addr list, enum ocaml_standing standing) {
    struct ocaml_runtime *runtime = search->runtime;
    struct ocaml_walk walk = {.what = large_list};
    heap_addr large = ocaml_follow(runtime, list, 0, large_list);
    while (ocaml_walk_visits(runtime, &walk, large) && dump_span(runtime->dump, large).size > 0) {
        add_large(search, large, standing);
        large = ocaml_member(runtime, large, LARGE_NEXT, large_list);
    }
    if (large.raw != 0) {
        lose_list(search, large, large_list);
    }
}

static void add_domain_heap(struct search *search, const struct ocaml_domain *domain) {
    struct ocaml_runtime *runtime = search->runtime;
    heap_addr state = ocaml_member(runtime, domain->state, STATE_HEAP, "a domain's state");
    /* Pools with room and full ones, then the same again for those not yet swept. */
    size_t count = 2 * OCAML_SIZE_CLASSES;
    heap_addr lists = ocaml_member_at(runtime, state, HEAP_FIRST_POOLS);
    add_pool_lists(search, lists, count, OCAML_SWEPT);
    add_pool_lists(search, heap_addr_plus(lists, count * WORD), count, OCAML_UNSWEPT);
    add_large_list(search, ocaml_member_at(runtime, state, HEAP_SWEPT_LARGE), OCAML_SWEPT);
    add_large_list(search, ocaml_member_at(runtime, state, HEAP_UNSWEPT_LARGE), OCAML_UNSWEPT);
}

static const char store_user[] = "caml_accum_orphan_heap_stats";

/* The function adds up the statistics, and takes the mutex at the start while it does. */
static bool is_store(const struct ocaml_runtime *runtime, heap_addr candidate) {
    return ocaml_function_uses(runtime, store_user, heap_addr_plus(candidate, STORE_STATISTICS));
}

static void add_orphans(struct search *search) {
    struct ocaml_runtime *runtime = search->runtime;
    heap_addr store = ocaml_static_variable(runtime, "pool_freelist", store_user, is_store);
    if (store.raw == 0) {
        runtime->has_lost_areas = true;
        ocaml_add_flaw(runtime, store, "the list of pools left by domains that have ended", true);
        return;
    }
    size_t count = 2 * OCAML_SIZE_CLASSES;
    heap_addr lists = heap_addr_plus(store, STORE_STATISTICS + runtime->layout.at[STATISTICS_SIZE]);
    add_pool_lists(search, lists, count, OCAML_ORPHANED);
    add_large_list(search, heap_addr_plus(lists, count * WORD), OCAML_ORPHANED);

    struct ocaml_walk walk = {.what = "the list of empty pools"};
    heap_addr pool = ocaml_follow(runtime, store, STORE_FREE_POOLS, walk.what);
    for (; ocaml_walk_visits(runtime, &walk, pool); pool = ocaml_probe(runtime, pool, 0)) {
        search->heap->idle_bytes += POOL_BYTES;
    }
}

static bool is_owner(const struct ocaml_runtime *runtime, heap_addr state) {
    for (size_t i = 0; i < runtime->domains.count; i++) {
        if (runtime->domains.items[i].state.raw == state.raw) {
            return true;
        }
    }
    return false;
}

static void add_if_pool(struct search *search, heap_addr candidate) {
    const struct ocaml_runtime *runtime = search->runtime;
    if (candidate.raw % PAGE_BYTES != 0 ||
        !is_owner(runtime, ocaml_probe(runtime, candidate, runtime->layout.at[POOL_OWNER]))) {
        return;
    }
    uint64_t next = ocaml_probe(runtime, candidate, 0).raw;
    uint64_t free_slot = ocaml_probe(runtime, candidate, WORD).raw;
    if (next % PAGE_BYTES == 0 && (free_slot == 0 || free_slot - candidate.raw < POOL_BYTES)) {
        add_pool(search, candidate, OCAML_UNLISTED);
    }
}

/* The sweeper takes a pool or a large block off its list while it works on it. */
static void add_areas_in_hand(struct search *search) {
    const struct ocaml_runtime *runtime = search->runtime;
    for (size_t i = 0; i < runtime->in_hand.count; i++) {
        heap_addr word = runtime->in_hand.items[i];
        heap_addr header = ocaml_member_at(runtime, word, LARGE_HEADER_SIZE);
        add_if_pool(search, word);
        if (word.raw % WORD == 0 && is_owner(runtime, ocaml_probe(runtime, word, 0)) &&
            large_words(runtime, header) > 0 &&
            !ocaml_is_condemned(runtime, header, ocaml_probe(runtime, header, 0).raw)) {
            add_large(search, word, OCAML_UNLISTED);
        }
    }
}

/* A list that runs through missing memory hides the pools after that point, saved or not. */
static void add_stranded_pools(struct search *search) {
    const struct dump *dump = search->runtime->dump;
    size_t count;
    const struct dump_segment *segments = dump_segments(dump, &count);
    for (size_t i = 0; i < count; i++) {
        struct heap_range range = segments[i].range;
        uint64_t saved = segments[i].writable ? dump_span(dump, range.start).size : 0;
        for (uint64_t offset = 0; offset < saved && offset < range.size; offset += PAGE_BYTES) {
            add_if_pool(search, heap_addr_plus(range.start, offset));
        }
    }
}

/* The size classes have changed before, and a runtime that has DWARF still has their symbol. */
static void read_size_classes(struct ocaml_runtime *runtime) {
    memcpy(runtime->slot_words, usual_slot_words, sizeof usual_slot_words);
    struct dump_symbol table;
    if (!runtime->is_untested ||
        !dump_symbol_find_in(runtime->dump, runtime->module, "wsize_sizeclass", &table)) {
        return;
    }
    for (uint64_t i = 1; i < OCAML_SIZE_CLASSES; i++) {
        uint8_t words;
        if (dump_read(runtime->dump,
                      heap_addr_plus(table.address, i * (table.size / OCAML_SIZE_CLASSES)), &words,
                      1) &&
            words >= 2) {
            runtime->slot_words[i] = words;
        }
    }
}

void ocaml_find_pools(struct heap *heap) {
    struct ocaml_runtime *runtime = ocaml_of(heap);
    read_size_classes(runtime);
    heap_addr colors = ocaml_symbol(runtime, "caml_global_heap_state");
    uint64_t garbage = ocaml_follow(runtime, colors, GARBAGE_STATUS, "the collector's colors").raw;
    /* Domains that stop the world may be half way through rotating the colors. */
    bool is_known = !runtime->is_collecting && runtime->flaw_count == 0;
    runtime->garbage_color = is_known ? decode_ocaml_color(garbage) : OCAML_NO_COLOR;

    struct search search = {.heap = heap, .runtime = runtime};
    for (size_t i = 0; i < runtime->domains.count; i++) {
        add_domain_heap(&search, &runtime->domains.items[i]);
    }
    add_orphans(&search);
    add_areas_in_hand(&search);
    if (runtime->has_lost_areas) {
        add_stranded_pools(&search);
    }
    map_deinit(&search.seen);
}

/* NULL for a header that the allocator could have written. */
static const char *slot_problem(uint64_t header, uint64_t width, uint64_t narrower) {
    uint64_t words = decode_ocaml_wosize(header) + 1;
    unsigned tag = decode_ocaml_tag(header);
    if (words > width) {
        return "its size does not fit the slots of its pool";
    }
    /* A domain that loses a race to promote a block leaves an abstract one, perhaps smaller. */
    if (words < 2 || (words <= narrower && tag != DECODE_OCAML_ABSTRACT)) {
        return "its size belongs in a pool of smaller slots";
    }
    if (tag == DECODE_OCAML_INFIX) {
        return "it has the infix tag, which belongs inside a closure";
    }
    if (decode_ocaml_color(header) == OCAML_UNMARKABLE && tag != DECODE_OCAML_CONTINUATION) {
        return "it has the color of static data";
    }
    return NULL;
}

/* A free slot has a zero header, then the address of the next free slot in its pool. */
static bool is_free_slot(const struct area *area, const uint8_t *slot) {
    uint64_t next = ocaml_word(slot + WORD);
    return next == 0 || next - area->range.start.raw < POOL_BYTES;
}

void ocaml_survey_pool(struct ocaml_survey *survey, const struct area *area) {
    const struct ocaml_runtime *runtime = ocaml_of(survey->heap);
    uint64_t width = runtime->slot_words[ocaml_area_of(area).number];
    uint64_t narrower = runtime->slot_words[ocaml_area_of(area).number - 1];
    uint64_t first = runtime->layout.at[POOL_HEADER_SIZE] / WORD;
    /* The waste was at the end until 5.2. */
    first += runtime->series >= OCAML_5_2 ? (OCAML_POOL_WORDS - first) % width : 0;
    uint64_t end = area->saved.size / WORD;
    const uint8_t *bytes = area->saved.bytes;
    for (uint64_t word = first; word + width <= end; word += width) {
        __builtin_prefetch(bytes + word * WORD + PAGE_BYTES);
        uint64_t header = ocaml_word(bytes + word * WORD);
        const char *problem = slot_problem(header, width, narrower);
        if (__builtin_expect(!problem, 1)) {
            ocaml_survey_add(survey, area, word, header);
        } else if (header != 0 || !is_free_slot(area, bytes + word * WORD)) {
            bool follows_block = word > first && ocaml_word(bytes + (word - width) * WORD) != 0;
            heap_addr previous =
                follows_block ? ocaml_block_at(area, word - width) : (heap_addr){0};
            ocaml_survey_damage(survey, area, word, word + width, previous,
                                header != 0 ? problem
                                            : "it marks the slot as free, but the next word is no "
                                              "link of the free list");
        }
    }
}

void ocaml_survey_large(struct ocaml_survey *survey, const struct area *area) {
    uint64_t word = ocaml_of(survey->heap)->layout.at[LARGE_HEADER_SIZE] / WORD;
    if (area->saved.size < area->range.size) {
        return;
    }
    bool has_sound_header = ocaml_area_of(area).number;
    if (has_sound_header) {
        ocaml_survey_add(survey, area, word, ocaml_word(area->saved.bytes + word * WORD));
    } else {
        ocaml_survey_damage(survey, area, word, area->range.size / WORD, heap_addr_of(0),
                            "its size, tag or color is impossible for a large block");
    }
}
