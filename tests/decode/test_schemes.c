/* The words here were worked out from the layouts in docs/encodings.md, not by an encoder. */
#include "support/random.h"
#include "support/testing.h"

#include <decode/ocaml.h>
#include <decode/value.h>
#include <support/cleanup.h>

#include <math.h>

static const struct decode_machine wide = {8, false};
static const struct decode_machine narrow = {4, true};

static void words_mean_what_the_layouts_say(void **state) {
    (void)state;
    static const struct {
        struct decode_scheme scheme;
        uint64_t word;
        enum decode_value_kind kind;
        uint64_t tag;
        int64_t payload; /* the target or the integer */
    } vectors[] = {
        {DECODE_LOWTAGGEDREF(3), 0x7f0000001005, DECODE_VALUE_REF, 5, 0x7f0000001000},
        {DECODE_LOWTAGGEDREF(3), 0x7, DECODE_VALUE_NULL, 7, 0},
        {DECODE_LOWTAGGEDREF(6), 0x107f, DECODE_VALUE_REF, 63, 0x1040},
        {DECODE_DYNTAGGEDREF(2, 0x5), 0x1002, DECODE_VALUE_REF, 2, 0x1000},
        {DECODE_DYNTAGGEDREF(2, 0x5), 0x2b, DECODE_VALUE_IMMEDIATE, 3, 10},
        {DECODE_DYNTAGGEDREF(2, 0x5), 0x2, DECODE_VALUE_NULL, 2, 0},
        {DECODE_DYNTAGGEDREF(6, UINT64_C(1) << 63), 0xff, DECODE_VALUE_REF, 63, 0xc0},
        {DECODE_DYNTAGGEDREF(6, UINT64_C(1) << 63), 0xdf, DECODE_VALUE_IMMEDIATE, 31, 3},
        {DECODE_OCAML, 0x55, DECODE_VALUE_IMMEDIATE, 1, 42},
        {DECODE_OCAML, UINT64_MAX, DECODE_VALUE_IMMEDIATE, 1, -1},
        {DECODE_TAGREF64, 0x7ff0000000000055, DECODE_VALUE_IMMEDIATE, 0, 42},
        {DECODE_TAGREF64, 0xffffffffffffffff, DECODE_VALUE_IMMEDIATE, 0, -1},
        {DECODE_TAGREF64, 0xfff0000000000001, DECODE_VALUE_IMMEDIATE, 0, -(INT64_C(1) << 51)},
        {DECODE_TAGREF64, 0x7ff07f0000001006, DECODE_VALUE_REF, 1, 0x7f0000001000},
        {DECODE_TAGREF64, 0xffff80000000000a, DECODE_VALUE_REF, 62, 0x800000000008},
        {DECODE_TAGREF64, 0x7ff0800000000002, DECODE_VALUE_NULL, 2, 0},
        {DECODE_TAGREF64, 0x3ff0000000000001, DECODE_VALUE_FLOAT, 0, 0},
        {DECODE_TAGREF64, 0x7ff0000000000000, DECODE_VALUE_FLOAT, 0, 0},
        {DECODE_TAGREF64, 0x7ff8000000000008, DECODE_VALUE_FLOAT, 0, 0},
        {DECODE_CAKEML, 0x8065, DECODE_VALUE_REF, 3, 0x40},
        {DECODE_CAKEML, 0x1, DECODE_VALUE_REF, 0, 0},
        {DECODE_CAKEML, 0xa8, DECODE_VALUE_IMMEDIATE, 0, 42},
        {DECODE_CAKEML, 0xfffffffffffffffc, DECODE_VALUE_IMMEDIATE, 0, -1},
        {DECODE_CAKEML, 0x72, DECODE_VALUE_IMMEDIATE, 7, 7},
        {DECODE_CAKEML, 0x76, DECODE_VALUE_INVALID, 0, 0},
    };
    for (size_t index = 0; index < COUNT_OF(vectors); index++) {
        struct decode_value value =
            decode_classify(wide, vectors[index].scheme, vectors[index].word);
        assert_int_equal(value.kind, vectors[index].kind);
        assert_int_equal(value.tag, vectors[index].tag);
        assert_int_equal(value.kind == DECODE_VALUE_REF ? (int64_t)value.target.raw : value.integer,
                         vectors[index].payload);
    }
    struct decode_scheme ocaml = DECODE_OCAML;
    assert_int_equal(decode_classify(narrow, ocaml, 0xfffffffd).integer, -2);
}

static void foreign_headers_mean_what_the_layouts_say(void **state) {
    (void)state;
    assert_int_equal(decode_ocaml_tag(0x7fc), DECODE_OCAML_STRING);
    assert_int_equal(decode_ocaml_color(0x7fc), 3);
    assert_int_equal(decode_ocaml_wosize(0x7fc), 1);
    assert_int_equal(decode_ocaml_closure_arity(0xfe00000000000007), -2);
    assert_int_equal(decode_ocaml_closure_environment(0xfe00000000000007), 3);
    assert_int_equal(decode_cakeml_length(0x500000073), 5);
    assert_int_equal(decode_cakeml_header_tag(0x500000073), 7);
    assert_false(decode_cakeml_is_pointer_free(0x500000073));
    assert_true(decode_cakeml_is_pointer_free(0x100000007));
    assert_int_equal(decode_cakeml_pointer_length(0x8065), 2);
}

static void tags_survive_a_move(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        uint8_t bits = (uint8_t)random_below(&seed, 7);
        struct decode_scheme low = DECODE_LOWTAGGEDREF(bits);
        struct decode_scheme scheme = bits == 0 ? (struct decode_scheme)DECODE_TAGREF64 : low;
        unsigned tag = (unsigned)random_below(&seed, bits == 0 ? 64 : 1U << bits);
        heap_addr from = heap_addr_of(random_next(&seed) >> 22 << 6);
        heap_addr to = heap_addr_of(random_next(&seed) >> 22 << 6);
        uint64_t word = decode_make_ref(scheme, from, tag);
        assert_int_equal(decode_target(scheme, word).raw, from.raw);
        uint64_t moved = decode_retarget(scheme, word, to);
        assert_int_equal(decode_target(scheme, moved).raw, to.raw);
        assert_int_equal(decode_ref_tag(scheme, moved), tag);
    }
}

static void tagref64_numbers_round_trip(void **state) {
    (void)state;
    struct decode_scheme scheme = DECODE_TAGREF64;
    uint64_t seed = 2;
    for (int round = 0; round < 20000; round++) {
        int64_t integer = (int64_t)random_next(&seed) >> 12;
        struct decode_value value = decode_classify(wide, scheme, decode_tagref64_of_int(integer));
        assert_int_equal(value.kind, DECODE_VALUE_IMMEDIATE);
        assert_int_equal(value.integer, integer);

        uint64_t bits = random_next(&seed) | (round % 2 ? DECODE_TAGREF64_EXPONENT : 0);
        uint64_t word = decode_tagref64_of_double(decode_double(bits));
        assert_int_equal(decode_classify(wide, scheme, word).kind, DECODE_VALUE_FLOAT);
        assert_true(isnan(decode_double(bits)) ? isnan(decode_double(word)) : word == bits);
    }
}

static void schemes_are_read_and_checked_for_a_foreign_machine(void **state) {
    (void)state;
    const uint8_t big_endian[16] = {0, 0, 0, 0, 0, 0, 0x01, 0x05, DECODE_SCHEME_DYNTAGGED, 4};
    struct decode_scheme scheme = decode_scheme_read(narrow, big_endian);
    assert_int_equal(scheme.pattern, 0x105);
    assert_true(decode_scheme_is_valid(narrow, scheme));
    scheme.tag_bits = 3;
    assert_false(decode_scheme_is_valid(narrow, scheme));
    scheme.tag_bits = 7;
    assert_false(decode_scheme_is_valid(narrow, scheme));
    assert_false(decode_scheme_is_valid(narrow, (struct decode_scheme)DECODE_TAGREF64));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_mean_what_the_layouts_say),
        cmocka_unit_test(foreign_headers_mean_what_the_layouts_say),
        cmocka_unit_test(tags_survive_a_move),
        cmocka_unit_test(tagref64_numbers_round_trip),
        cmocka_unit_test(schemes_are_read_and_checked_for_a_foreign_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
