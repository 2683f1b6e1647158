#include "support/random.h"
#include "support/testing.h"

#include <decode/minimize.h>

static uint64_t accepted_tags(struct decode_term term, unsigned bits) {
    uint64_t tags = 0;
    for (unsigned tag = 0; tag < 1U << bits; tag++) {
        tags |= (uint64_t)((tag & term.mask) == term.value) << tag;
    }
    return tags;
}

/* Checks that all three forms of the test agree with the pattern, and counts the terms. */
static unsigned check_equivalence(uint64_t pattern, unsigned bits) {
    struct decode_mask_test test;
    decode_minimize(pattern, bits, &test);
    uint64_t accepted = 0;
    for (unsigned index = 0; index < test.count; index++) {
        assert_true(test.terms[index].mask < 1U << bits);
        accepted |= accepted_tags(test.terms[index], bits);
        for (unsigned bit = 1; bit < 1U << bits; bit <<= 1) {
            struct decode_term term = test.terms[index];
            term.value ^= (uint8_t)bit;
            assert_true((term.mask & bit) == 0 || (accepted_tags(term, bits) & ~pattern) != 0);
        }
    }
    assert_int_equal(accepted, pattern);
    for (uint64_t tag = 0; tag < 1U << bits; tag++) {
        assert_int_equal(decode_pattern_accepts(pattern, bits, UINT64_MAX << bits | tag),
                         pattern >> tag & 1);
    }
    struct decode_term single;
    assert_int_equal(decode_single_term(pattern, bits, &single), test.count == 1);
    if (test.count == 1) {
        assert_memory_equal(&single, &test.terms[0], sizeof single);
    }
    assert_int_equal(test.shift_is_cheaper, test.count > 1);
    return test.count;
}

/* The oracle: shortest paths from the empty set, where adding any term at all is an edge. */
static void find_least_costs(unsigned bits, unsigned *costs) {
    uint64_t pattern_count = UINT64_C(1) << (1U << bits);
    uint64_t term_tags[81];
    unsigned term_count = 0;
    for (uint8_t mask = 0; mask >> bits == 0; mask++) {
        for (uint8_t value = 0; value <= mask; value++) {
            if ((value & ~mask) == 0) {
                term_tags[term_count++] = accepted_tags((struct decode_term){mask, value}, bits);
            }
        }
    }
    memset(costs, 0x7f, pattern_count * sizeof *costs);
    costs[0] = 0;
    for (uint64_t pattern = 0; pattern < pattern_count; pattern++) {
        for (unsigned term = 0; term < term_count; term++) {
            unsigned *cost = &costs[pattern | term_tags[term]];
            if (costs[pattern] + 1 < *cost) {
                *cost = costs[pattern] + 1;
            }
        }
    }
}

static void every_pattern_of_up_to_four_bits_is_exact_and_minimal(void **state) {
    (void)state;
    static unsigned costs[1 << 16];
    for (unsigned bits = 1; bits <= 4; bits++) {
        find_least_costs(bits, costs);
        for (uint64_t pattern = 0; pattern <= DECODE_EVERY_TAG(bits); pattern++) {
            assert_int_equal(check_equivalence(pattern, bits), costs[pattern]);
        }
    }
    /* A tag bit that makes no difference costs nothing. */
    for (uint64_t pattern = 0; pattern < 1 << 16; pattern += 97) {
        assert_int_equal(check_equivalence(pattern * UINT64_C(0x0001000100010001), 6),
                         costs[pattern]);
    }
}

static void sampled_patterns_of_five_and_six_bits_are_exact(void **state) {
    (void)state;
    uint64_t seed = 3;
    for (unsigned round = 0; round < 3000; round++) {
        unsigned bits = 5 + round % 2;
        uint64_t pattern = random_next(&seed);
        for (unsigned denser = round / 2 % 4; denser > 0; denser--) {
            pattern |= random_next(&seed);
        }
        check_equivalence(pattern & DECODE_EVERY_TAG(bits), bits);
    }
}

/* These have the most primes and no essential ones, which is the hard case for a search. */
static void symmetric_patterns_are_exact(void **state) {
    (void)state;
    for (unsigned weights = 0; weights < 1 << 7; weights++) {
        uint64_t pattern = 0;
        for (unsigned tag = 0; tag < 64; tag++) {
            pattern |= (uint64_t)(weights >> __builtin_popcount(tag) & 1) << tag;
        }
        unsigned terms = check_equivalence(pattern, 6);
        if (weights == 0x1c) {
            assert_int_equal(terms, 15); /* no term holds two of the tags with two bits set */
        } else if (weights == 0x55) {
            assert_int_equal(terms, DECODE_MAX_TERMS);
        }
    }
    /* Nearly symmetric, and in need of more terms than their independent tags suggest. */
    assert_int_equal(check_equivalence(0x7ffeffe8fee8e881, 6), 19);
    assert_int_equal(check_equivalence(0x7ffffee8fee0e881, 6), 18);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pattern_of_up_to_four_bits_is_exact_and_minimal),
        cmocka_unit_test(sampled_patterns_of_five_and_six_bits_are_exact),
        cmocka_unit_test(symmetric_patterns_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
