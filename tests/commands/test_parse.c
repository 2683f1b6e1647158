/* Words, counts and sizes as people type and paste them. */
#include "support/testing.h"

#include "cli/parse.h"

#include <support/cleanup.h>

typedef bool parser(const char *text, uint64_t *out, struct heap_error *error);

struct example {
    const char *text;
    uint64_t value;
};

static void expect_values(parser *parse, const struct example *examples, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t value;
        struct heap_error error;
        if (!parse(examples[i].text, &value, &error)) {
            fail_with("%s", error.message);
        }
        assert_int_equal(value, examples[i].value);
    }
}

static void expect_refusals(parser *parse, const char *const *texts, size_t count,
                            const char *cause) {
    for (size_t i = 0; i < count; i++) {
        uint64_t value;
        struct heap_error error;
        if (parse(texts[i], &value, &error)) {
            fail_with("\"%s\" was read as %lu", texts[i], value);
        }
        assert_contains(error.message, cause);
    }
}

static void words_are_read_as_gdb_prints_them(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"0x7ffff7A0", 0x7ffff7a0},
        {"0X1F", 31},
        {"010", 10},
        {"0b101", 5},
        {"-1", UINT64_MAX},
        {"\u22122", UINT64_MAX - 1},
        {"-9223372036854775808", UINT64_C(1) << 63},
        {"18446744073709551615", UINT64_MAX},
        {"$12 = (struct entry *) 0x40 <cache+8>", 0x40},
        {"(void (*)(int)) 0x10", 0x10},
        {"0x7f00:", 0x7f00},
        {"\ufeff \"0x20\"\r\n", 0x20},
        {"\u201c0x20\u201d\u00a0", 0x20},
        {"0xdead_beef", 0xdeadbeef},
    };
    expect_values(parse_word, examples, COUNT_OF(examples));
}

static void malformed_words_name_the_cause(void **state) {
    (void)state;
    static const char *const malformed[] = {"",    "0x",  "7fa0", "0x12g",
                                            "1 2", "--1", "1.5",  "cache"};
    static const char *const too_large[] = {"0x10000000000000000", "18446744073709551616",
                                            "-9223372036854775809"};
    expect_refusals(parse_word, malformed, COUNT_OF(malformed), "is not a word");
    expect_refusals(parse_word, too_large, COUNT_OF(too_large), "does not fit");
}

static void counts_take_separators_only_between_thousands(void **state) {
    (void)state;
    static const struct example examples[] = {{"0", 0}, {" 1,000,000 ", 1000000}, {"1_000", 1000}};
    static const char *const malformed[] = {"", "-1", "1,5", "1,0000", "1e3", "ten"};
    expect_values(parse_count, examples, COUNT_OF(examples));
    expect_refusals(parse_count, malformed, COUNT_OF(malformed), "whole number");
}

static void sizes_are_powers_of_1024(void **state) {
    (void)state;
    static const struct example examples[] = {
        {"4096", 4096},       {"10M", 10 << 20},         {"10MB", 10 << 20},
        {"10 MiB", 10 << 20}, {"10\u00a0mib", 10 << 20}, {"1.5g", 3 << 29},
        {"512Mi", 512 << 20}, {"1,024 bytes", 1024},     {"8G", UINT64_C(8) << 30},
    };
    static const char *const malformed[] = {"",    "M",    "-1M",  "1,5G", "1.5",
                                            "10X", "0x10", "1e3M", "inf",  "99999999P"};
    expect_values(parse_size, examples, COUNT_OF(examples));
    expect_refusals(parse_size, malformed, COUNT_OF(malformed), "is not a size");
}

static void a_prime_is_part_of_a_name(void **state) {
    (void)state;
    assert_int_equal(parse_trim("Main.go'").length, strlen("Main.go'"));
    assert_int_equal(parse_trim("'cache'").length, strlen("cache"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_are_read_as_gdb_prints_them),
        cmocka_unit_test(malformed_words_name_the_cause),
        cmocka_unit_test(counts_take_separators_only_between_thousands),
        cmocka_unit_test(sizes_are_powers_of_1024),
        cmocka_unit_test(a_prime_is_part_of_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
