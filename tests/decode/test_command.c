#include "support/cli.h"
#include "support/testing.h"

#include <support/cleanup.h>

static const char *joined(json_t *array, const char *key) {
    const char *all = "";
    for (size_t index = 0; index < json_array_size(array); index++) {
        json_t *item = json_array_get(array, index);
        all = text("%s%s%s", all, index > 0 ? " " : "",
                   json_string_value(key ? json_object_get(item, key) : item));
    }
    return all;
}

static void a_scheme_gives_kinds_tags_and_the_mask_test(void **state) {
    (void)state;
    const char *scheme = "dyntaggedref<2,0b0101>";
    json_t *report = heapscope_json(0, "decode", "--scheme", scheme, "0x7F0000001002", "2", "-5");
    assert_string_equal(joined(json_at(report, "words"), "kind"), "ref null immediate");
    assert_int_equal(address_at(report, "words.0.target"), 0x7f0000001000);
    assert_int_equal(integer_at(report, "words.1.tag"), 2);
    assert_int_equal(integer_at(report, "words.2.tag"), 3);
    assert_int_equal(integer_at(report, "words.2.value"), -2);

    const char *out = expect_status(0, heapscope("decode", "--scheme", scheme, "0x1002")).out;
    assert_contains(out, "(word & 0x1) == 0x0");
    assert_contains(out, "| address | tag |");
    assert_contains(out, "| 0x400   | 10  |");
    assert_lacks(out, "shift");
    out = expect_status(0, heapscope("decode", "--scheme", "dyntaggedref<2,9>")).out;
    assert_contains(out, "|| (word & 0x3) == 0x3");
    assert_contains(out, "(0x9 >> (word & 0x3)) & 1");
}

static void tagref64_doubles_are_valid_json(void **state) {
    (void)state;
    json_t *report = heapscope_json(0, "decode", "--scheme", "tagref64", "0x3ff8000000000000",
                                    "0x7ff8000000000008");
    assert_string_equal(joined(json_at(report, "words"), "kind"), "float float");
    assert_true(json_number_value(json_at(report, "words.0.value")) == 1.5);
    assert_true(json_is_string(json_at(report, "words.1.value")));
}

static void a_header_gives_its_slots(void **state) {
    (void)state;
    json_t *report = heapscope_json(0, "decode", "--header", "pair32", "0x006e0005", "0x1b000000");
    assert_int_equal(integer_at(report, "tag"), 5);
    assert_int_equal(integer_at(report, "color"), 2);
    assert_int_equal(integer_at(report, "wosize"), 6);
    assert_string_equal(joined(json_at(report, "slots"), NULL), "tagged raw float int64");

    report = heapscope_json(0, "decode", "--header", "prefix32", "0x180009", "5000", "-1610612736");
    assert_int_equal(length_at(report, "slots"), 5000);
    assert_string_equal(string_at(report, "slots.1"), "pointer");

    report = heapscope_json(0, "decode", "--header", "ocaml", "0x8fe");
    assert_string_equal(joined(json_at(report, "slots"), NULL), "float float");
    report = heapscope_json(0, "decode", "--header", "ocaml", "0x10f7", "0", "0x0200000000000007");
    assert_string_equal(joined(json_at(report, "slots"), NULL), "raw raw raw tagged");
    report = heapscope_json(0, "decode", "--header", "cakeml", "0x200000073");
    assert_int_equal(integer_at(report, "tag"), 7);
    assert_string_equal(joined(json_at(report, "slots"), NULL), "tagged tagged");

    assert_contains(heapscope("decode", "--header", "ocaml", "0xfffffffffffffc00").out,
                    "tagged x 18014398509481983");
}

static void words_are_found_in_pasted_text(void **state) {
    (void)state;
    static const char *const pastes[][2] = {
        {"(gdb) x/4gx $rsp\n0x7ffc0010:\t0x0000000000000001\t0x00007FFFF7A00010\n"
         "0x7ffc0020:\t0x0000000000000003\tCannot access memory at address 0x7ffc0028\n",
         "0x1 0x7ffff7a00010 0x3"},
        {"\xef\xbb\xbf"
         "0x4010 <ns::table<int>+16>:\t0x401136 <main>\xc2\xa0-1\r\n",
         "0x401136 0xffffffffffffffff"},
        {"$1 = (struct pair *) 0x20 <cell+8>\n$2 = 65 'A'\n$3 = 0x30 \"12: x\"", "0x20 0x41 0x30"},
        {"$4 = {head = 0x1, tail = 0x2}\n$5 = {3, 4}", "0x1 0x2 0x3 0x4"},
        {"0x10:\t0x1\n--Type <RET> for more, q to quit, c to continue without "
         "paging--c\n0x18:\t0x2",
         "0x1 0x2"},
        {"```gdb\n\x1b[34m0x10\x1b[m:\t0x7\n```\n", "0x7"},
        {"rax            0x1c                28\nr8             0x0   0\n", "0x1c 0x0"},
        {"(gdb) p/t x\n$1 = 101010\n(gdb) x/go p\n0x10:\t052\n(gdb) p x\n$2 = 10\n",
         "0x2a 0x2a 0xa"},
        {"0x10:\t00000000000000000000000000101010\t007\n", "0x2a 0x7"},
        {"1,024, -4,096\n1,2,256,512\n0x1,256",
         "0x400 0xfffffffffffff000 0x1 0x2 0x100 0x200 0x1 0x100"},
        {"\"1\" \"2\" '3',4\r5", "0x1 0x2 0x3 0x4 0x5"},
    };
    for (size_t index = 0; index < COUNT_OF(pastes); index++) {
        struct outcome outcome =
            run_with_input(ARGV(built_path("tui/heapscope"), "decode", "--json"), pastes[index][0]);
        json_t *report = parse_json(expect_status(0, outcome).out);
        assert_string_equal(joined(json_at(report, "words"), "raw"), pastes[index][1]);
    }
    json_t *report = heapscope_json(0, "decode", "0x10:\t0x1\t0x2", "$1 = 3");
    assert_string_equal(joined(json_at(report, "words"), "raw"), "0x1 0x2 0x3");
}

static void bad_input_gets_one_line_with_the_cause(void **state) {
    (void)state;
    expect_refusal(heapscope("decode"), "no words");
    expect_refusal(heapscope("decode", "banana"), "banana");
    expect_refusal(heapscope("decode", "0x10000000000000000"), "0x10000000000000000");
    expect_refusal(heapscope("decode", "0000000000000010"), "any base");
    expect_refusal(heapscope("decode", "--scheme", "dyntaggedref<3,0101>", "1"), "needs 0b");
    expect_refusal(heapscope("decode", "--header", "ocaml", "--bits", "32", "1"), "no 32-bit");
    expect_refusal(heapscope("decode", "{0 <repeats 16 times>}"), "repeated");
    expect_refusal(heapscope("decode", "--scheme", "dyntaggedref<2,0b2>", "1"), "column 18");
    expect_refusal(heapscope("decode", "--header", "prefix16", "1"), "prefix32");
    expect_refusal(heapscope("decode", "--header", "prefix32", "0x100000"), "an extension word");
    expect_refusal(heapscope("decode", "--header", "pair32", "0x140000"), "a custom word");
    expect_refusal(heapscope("decode", "--header", "pair32", "0x100100000"), "32 bits");
    expect_refusal(heapscope("decode", "--header", "cakeml", "4"), "no CakeML header");
    expect_refusal(heapscope("decode", "--header", "ocaml", "--scheme", "ocaml", "1"), "not both");
    expect_refusal(heapscope("decode", "--bits", "32", "--scheme", "tagref64", "1"), "32-bit");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scheme_gives_kinds_tags_and_the_mask_test),
        cmocka_unit_test(tagref64_doubles_are_valid_json),
        cmocka_unit_test(a_header_gives_its_slots),
        cmocka_unit_test(words_are_found_in_pasted_text),
        cmocka_unit_test(bad_input_gets_one_line_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
