/*
 * Exact two-level minimisation: list the prime implicants, then find a smallest cover of the
 * pattern by branch and bound. A set of tags is one 64-bit word, as a pattern is.
 */
#include <decode/minimize.h>

enum {
    TAG_COUNT = 1 << DECODE_MAX_TAG_BITS,
    MAX_CUBES = 729, /* each of six bits is 0, 1 or untested */
};

struct prime {
    uint64_t tags;
    struct decode_term term;
    uint16_t excluded_at; /* the depth, from 1, at which the search ruled it out; 0 if usable */
};

struct search {
    struct prime primes[MAX_CUBES];
    unsigned prime_count;
    unsigned chosen[DECODE_MAX_TERMS];
    unsigned best[DECODE_MAX_TERMS];
    unsigned best_count;
};

/* The ways in which one tag can still be covered. */
struct options {
    uint64_t neighbours; /* the tags that share a prime with it */
    unsigned count;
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
            option->count++;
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

/* Tags of which no two share a prime, so that each needs a term of its own. */
static uint64_t independent_tags(const struct options options[TAG_COUNT], uint64_t uncovered) {
    uint64_t independent = 0;
    while (uncovered != 0) {
        unsigned tag = hardest_tag(options, uncovered);
        independent |= UINT64_C(1) << tag;
        uncovered &= ~(options[tag].neighbours | independent);
    }
    return independent;
}

/* Whether another usable prime covers all that this one still would. */
static bool is_dominated(const struct search *search, const struct prime *prime,
                         uint64_t uncovered) {
    for (unsigned index = 0; index < search->prime_count; index++) {
        const struct prime *other = &search->primes[index];
        if ((prime->tags & uncovered & ~other->tags) == 0 && other != prime &&
            other->excluded_at == 0) {
            return true;
        }
    }
    return false;
}

/* Rules out primes that are dominated or cover none of `needed`. False if there were none. */
static bool exclude_useless(struct search *search, uint64_t uncovered, uint64_t needed,
                            unsigned depth) {
    bool any = false;
    for (unsigned index = search->prime_count; index-- > 0;) {
        struct prime *prime = &search->primes[index];
        if (prime->excluded_at == 0 &&
            ((prime->tags & needed) == 0 || is_dominated(search, prime, uncovered))) {
            prime->excluded_at = (uint16_t)(depth + 1);
            any = true;
        }
    }
    return any;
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

/* The prime to try next, or NULL if the usable ones cannot improve on the best cover. */
static struct prime *next_prime(struct search *search, uint64_t uncovered, unsigned depth) {
    struct options options[TAG_COUNT];
    uint64_t needed;
    do {
        list_options(search, uncovered, options);
        uint64_t independent = independent_tags(options, uncovered);
        unsigned bound = depth + (unsigned)__builtin_popcountll(independent);
        if (bound >= search->best_count) {
            return NULL;
        }
        /* With no term to spare, each must take one of the independent tags. */
        needed = bound + 1 == search->best_count ? independent : uncovered;
    } while (exclude_useless(search, uncovered, needed, depth));
    return widest_prime(search, hardest_tag(options, uncovered), uncovered);
}

/* Recurses once for each term, so at most DECODE_MAX_TERMS deep. */
static void cover(struct search *search, uint64_t uncovered, unsigned depth) {
    if (uncovered == 0) {
        memcpy(search->best, search->chosen, sizeof search->best);
        search->best_count = depth;
        return;
    }
    struct prime *prime;
    while ((prime = next_prime(search, uncovered, depth))) {
        search->chosen[depth] = (unsigned)(prime - search->primes);
        cover(search, uncovered & ~prime->tags, depth + 1);
        prime->excluded_at = (uint16_t)(depth + 1);
    }
    for (unsigned index = 0; index < search->prime_count; index++) {
        if (search->primes[index].excluded_at == depth + 1) {
            search->primes[index].excluded_at = 0;
        }
    }
}

void decode_minimize(uint64_t pattern, unsigned tag_bits, struct decode_mask_test *test) {
    struct search search = {.best_count = DECODE_MAX_TERMS + 1};
    pattern &= DECODE_EVERY_TAG(tag_bits);
    list_primes(&search, pattern, tag_bits);
    cover(&search, pattern, 0);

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
