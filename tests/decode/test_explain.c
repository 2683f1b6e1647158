#include "support/random.h"
#include "support/testing.h"

#include <heap/explain.h>
#include <support/cleanup.h>

static void schemes_parse_as_people_write_them(void **state) {
    (void)state;
    static const char *const spellings[][2] = {
        {"dyntaggedref<2,0b0101>", "dyntaggedref<2,0b0101>"},
        {"dyntaggedref<2,0b101>", "dyntaggedref<2,0b0101>"},
        {" 'DynTaggedRef < 2 , 0X05 >'\r\n", "dyntaggedref<2,0b0101>"},
        {"dyntaggedref<@node, 2, 5>", "dyntaggedref<2,0b0101>"},
        {"dyntaggedref<struct<int<8>, double>,3,0b1000_0001>", "dyntaggedref<3,0b10000001>"},
        {"dyntaggedref<6,18446744073709551615>", "dyntaggedref<6,0xffffffffffffffff>"},
        {"dyntaggedref<1,0>", "dyntaggedref<1,0b00>"},
        {"lowtaggedref<t, 6>", "lowtaggedref<6>"},
        {"OCaml", "dyntaggedref<1,0b01>"},
        {"tagref64", "tagref64"},
        {"CakeML", "cakeml"},
        {"ref", "ref"},
    };
    for (size_t index = 0; index < COUNT_OF(spellings); index++) {
        struct decode_scheme scheme;
        struct heap_error error;
        char name[HEAP_SCHEME_NAME_SIZE];
        require(heap_parse_scheme(spellings[index][0], &scheme, &error));
        assert_string_equal(heap_scheme_name(scheme, name), spellings[index][1]);
    }
}

static void a_malformed_scheme_is_pointed_at(void **state) {
    (void)state;
    static const char *const mistakes[][3] = {
        {"", "column 1", "expected dyntaggedref"},
        {"dyntagged<2,5>", "[here]dyntagged<", "expected dyntaggedref"},
        {"dyntaggedref(2,5)", "column 13", "expected '<'"},
        {"dyntaggedref<7,1>", "<[here]7", "from 1 to 6"},
        {"lowtaggedref<0>", "<[here]0", "from 1 to 6"},
        {"lowtaggedref<n>", "<[here]n", "the number of tag bits"},
        {"dyntaggedref<2>", "2[here]>", "a pattern"},
        {"dyntaggedref<2,0b0121>", "0b01[here]21", "binary digit"},
        {"dyntaggedref<2,0x>", "0x[here]>", "hex digit"},
        {"dyntaggedref<2,0b10101>", ",[here]0b", "each of the 4 tags"},
        {"dyntaggedref<2,0101>", ",[here]0101", "needs 0b"},
        {"dyntaggedref<6,0x10000000000000000>", "[here]0>", "more than 64 bits"},
        {"dyntaggedref<2,5", "5[here]", "expected '>'"},
        {"lowtaggedref<2,5>", "2[here],", "expected '>'"},
        {"ocaml<1>", "[here]<", "nothing more"},
    };
    for (size_t index = 0; index < COUNT_OF(mistakes); index++) {
        struct decode_scheme scheme;
        struct heap_error error;
        assert_false(heap_parse_scheme(mistakes[index][0], &scheme, &error));
        assert_contains(error.message, mistakes[index][1]);
        assert_contains(error.message, mistakes[index][2]);
    }
}

static void check_fields_rebuild(const struct heap_explanation *explanation, unsigned bits) {
    uint64_t rebuilt = 0;
    for (unsigned index = 0; index < explanation->field_count; index++) {
        const struct heap_bit_field *field = &explanation->fields[index];
        assert_int_equal(field->high + 1, bits);
        bits = field->low;
        rebuilt |= field->value << field->low;
    }
    assert_int_equal(bits, 0);
    assert_int_equal(rebuilt, explanation->word);
}

static void fields_cover_every_bit_once(void **state) {
    (void)state;
    static const struct decode_scheme schemes[] = {DECODE_LOWTAGGEDREF(0), DECODE_LOWTAGGEDREF(4),
                                                   DECODE_OCAML, DECODE_TAGREF64, DECODE_CAKEML};
    static const char *const formats[] = {"prefix32", "pair32", "prefix64",
                                          "pair64",   "ocaml",  "cakeml"};
    uint64_t seed = 6;
    struct heap_error error;
    for (unsigned round = 0; round < 6000; round++) {
        uint64_t word = random_next(&seed) | (round & 1 ? DECODE_TAGREF64_EXPONENT : 0);
        struct heap_explanation explanation;
        require(heap_explain_word((struct decode_machine){8, false}, schemes[round % 5], word,
                                  &explanation, &error));
        check_fields_rebuild(&explanation, 64);

        unsigned bits = round % 6 < 2 ? 32 : 64;
        uint64_t words[3];
        for (size_t index = 0; index < COUNT_OF(words); index++) {
            words[index] = random_next(&seed) >> (64 - bits) | 3;
        }
        struct heap_header_explanation header;
        require(heap_explain_header(formats[round % 6], words, 3, &header, &error));
        for (unsigned index = 0; index < header.word_count; index++) {
            check_fields_rebuild(&header.words[index], bits);
        }
    }
}

static void the_likeliest_reading_comes_first(void **state) {
    (void)state;
    static const struct {
        uint64_t word;
        const char *kind;
        const char *meaning;
    } guesses[] = {
        {42, "integer", "42"},
        {UINT64_MAX, "integer", "-1"},
        {0x7ffff7a00010, "pointer", "0x7ffff7a00010"},
        {0x555555554040, "pointer", "0x555555554040"},
        {0x400921fb54442d18, "double", "3.141592653589793"},
        {0x3ff0000000000000, "double", "1"},
        {0x6f77206f6c6c6568, "text", "hello wo"},
        {0x0200006f6c6c6568, "text", "hello"},
        {0xdeadbeefdeadbeef, "poison", "freed"},
        {0xdcdcdcdcdcdcdcdc, "poison", "libhrt"},
        {0x800, "header", "ocaml: tag 0, color 0, 2 words"},
        {0x6800000000e00003, "header", "prefix64: type 3, 3 payload words"},
        {0x7ff07f0000001006, "pointer", "tagref64"},
    };
    for (size_t index = 0; index < COUNT_OF(guesses); index++) {
        struct heap_readings readings;
        struct heap_error error;
        require(heap_guess_word((struct decode_machine){8, false}, guesses[index].word, &readings,
                                &error));
        assert_string_equal(readings.items[0].kind, guesses[index].kind);
        assert_contains(readings.items[0].meaning, guesses[index].meaning);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(schemes_parse_as_people_write_them),
        cmocka_unit_test(a_malformed_scheme_is_pointed_at),
        cmocka_unit_test(fields_cover_every_bit_once),
        cmocka_unit_test(the_likeliest_reading_comes_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
