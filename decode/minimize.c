/*
 * Exact two-level minimisation: list the prime implicants, then find a cheapest cover of the
 * pattern by branch and bound. A set of tags is one 64-bit word, as a pattern is.
 */
#include <decode/minimize.h>

#include <limits.h>

enum {
    TAG_COUNT = 1 << DECODE_MAX_TAG_BITS,
    MAX_CUBES = 729, /* each of six bits is 0, 1 or untested */
    TERM_COST = 256, /* outweighs the mask bits of a whole cover */
};

struct prime {
    uint64_t tags;
    struct decode_term term;
    uint16_t cost;
    uint16_t excluded_at; /* the depth, from 1, at which the search ruled it out; 0 if usable */
};

struct search {
    struct prime primes[MAX_CUBES];
    unsigned prime_count;
    unsigned chosen[DECODE_MAX_TERMS];
    unsigned best[DECODE_MAX_TERMS];
    unsigned best_count;
    unsigned best_cost;
};

/* The ways in which one tag can still be covered. */
struct options {
    uint64_t neighbours; /* the tags that share a prime with it */
    unsigned count;
    unsigned cheapest;
};

static uint64_t tags_of(unsigned mask, unsigned value, unsigned tag_bits) {
    uint64_t tags = UINT64_C(1) << value;
    for (unsigned bit = 1; bit < 1U << tag_bits; bit <<= 1) {
        if ((mask & bit) == 0) {
            tags |= tags << bit;
        }
    }
    return tags;
}

static bool is_prime(uint64_t pattern, unsigned tag_bits, unsigned mask, unsigned value) {
    if ((tags_of(mask, value, tag_bits) & ~pattern) != 0) {
        return false;
    }
    for (unsigned bit = 1; bit <= mask; bit <<= 1) {
        if ((mask & bit) != 0 && (tags_of(mask, value ^ bit, tag_bits) & ~pattern) == 0) {
            return false;
        }
    }
    return true;
}

static void list_primes(struct search *search, uint64_t pattern, unsigned tag_bits) {
    for (unsigned mask = 0; mask < 1U << tag_bits; mask++) {
        for (unsigned value = 0; value <= mask; value++) {
            if ((value & ~mask) == 0 && is_prime(pattern, tag_bits, mask, value)) {
                search->primes[search->prime_count++] = (struct prime){
                    .tags = tags_of(mask, value, tag_bits),
                    .term = {(uint8_t)mask, (uint8_t)value},
                    .cost = (uint16_t)(TERM_COST + __builtin_popcount(mask)),
                };
            }
        }
    }
}

static void list_options(const struct search *search, uint64_t uncovered,
                         struct options options[TAG_COUNT]) {
    memset(options, 0, TAG_COUNT * sizeof *options);
    for (unsigned index = 0; index < search->prime_count; index++) {
        const struct prime *prime = &search->primes[index];
        uint64_t tags = prime->excluded_at == 0 ? prime->tags & uncovered : 0;
        for (; tags != 0; tags &= tags - 1) {
            struct options *option = &options[__builtin_ctzll(tags)];
            if (option->count++ == 0 || prime->cost < option->cheapest) {
                option->cheapest = prime->cost;
            }
            option->neighbours |= prime->tags;
        }
    }
}

static unsigned hardest_tag(const struct options options[TAG_COUNT], uint64_t tags) {
    unsigned hardest = (unsigned)__builtin_ctzll(tags);
    for (; tags != 0; tags &= tags - 1) {
        unsigned tag = (unsigned)__builtin_ctzll(tags);
        if (options[tag].count < options[hardest].count) {
            hardest = tag;
        }
    }
    return hardest;
}

/* Tags that share no prime need a term each. */
static unsigned least_cost(const struct options options[TAG_COUNT], uint64_t uncovered) {
    unsigned cost = 0;
    while (uncovered != 0) {
        const struct options *option = &options[hardest_tag(options, uncovered)];
        if (option->count == 0) {
            return UINT_MAX / 2;
        }
        cost += option->cheapest;
        uncovered &= ~option->neighbours;
    }
    return cost;
}

/* Of the usable primes that cover `tag`, the one that covers most; NULL if there is none. */
static struct prime *widest_prime(struct search *search, unsigned tag, uint64_t uncovered) {
    struct prime *widest = NULL;
    int most = 0;
    for (unsigned index = 0; index < search->prime_count; index++) {
        struct prime *prime = &search->primes[index];
        int covered = __builtin_popcountll(prime->tags & uncovered);
        if (prime->excluded_at == 0 && (prime->tags >> tag & 1) && covered > most) {
            widest = prime;
            most = covered;
        }
    }
    return widest;
}

/* Recurses once for each term, so at most DECODE_MAX_TERMS deep. */
static void cover(struct search *search, uint64_t uncovered, unsigned depth, unsigned cost) {
    if (uncovered == 0) {
        if (cost < search->best_cost) {
            memcpy(search->best, search->chosen, sizeof search->best);
            search->best_count = depth;
            search->best_cost = cost;
        }
        return;
    }
    struct options options[TAG_COUNT];
    list_options(search, uncovered, options);
    unsigned bound = cost + least_cost(options, uncovered);
    unsigned tag = hardest_tag(options, uncovered);
    struct prime *prime;
    while (bound < search->best_cost && (prime = widest_prime(search, tag, uncovered))) {
        search->chosen[depth] = (unsigned)(prime - search->primes);
        cover(search, uncovered & ~prime->tags, depth + 1, cost + prime->cost);
        prime->excluded_at = (uint16_t)(depth + 1);
    }
    for (unsigned index = 0; index < search->prime_count; index++) {
        if (search->primes[index].excluded_at == depth + 1) {
            search->primes[index].excluded_at = 0;
        }
    }
}

void decode_minimize(uint64_t pattern, unsigned tag_bits, struct decode_mask_test *test) {
    struct search search = {.best_cost = (DECODE_MAX_TERMS + 1) * TERM_COST};
    pattern &= DECODE_EVERY_TAG(tag_bits);
    list_primes(&search, pattern, tag_bits);
    cover(&search, pattern, 0, 0);

    test->count = 0;
    for (unsigned index = 0; index < search.prime_count; index++) {
        for (unsigned term = 0; term < search.best_count; term++) {
            if (search.best[term] == index) {
                test->terms[test->count++] = search.primes[index].term;
            }
        }
    }
    /* A term takes two operations and each further one three. The shift test takes three. */
    test->shift_is_cheaper = test->count > 1;
}
