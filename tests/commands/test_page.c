/* Pages as text and JSON. */
#include "support/cli.h"
#include "support/testing.h"

#include "page/format.h"
#include "page/print.h"
#include "page/value.h"

#include <locale.h>
#include <math.h>

typedef bool printer(const struct page *page, FILE *stream, struct heap_error *error);

static const char *printed(printer *print, const struct page *page) {
    char *output;
    size_t size;
    struct heap_error error;
    FILE *stream = open_memstream(&output, &size);
    require(stream && print(page, stream, &error));
    fclose(stream);
    return keep(output);
}

static void add_rows(struct page *page, const char *const *names, size_t count) {
    static const struct column columns[] = {
        {"name", "name", FORMAT_TEXT},
        {"absent", "absent", FORMAT_TEXT},
        {"bytes", "bytes", FORMAT_BYTES},
        {0},
    };
    page_add_table(page, (struct table){.key = "rows", .columns = columns});
    for (size_t i = 0; i < count; i++) {
        json_t *values =
            json_pack("{soso}", "name", value_text(names[i]), "bytes", value_count(1536 * i));
        page_add_row(page, (struct row){.values = values});
    }
}

static void numbers_are_short_and_exact_where_they_can_be(void **state) {
    (void)state;
    assert_string_equal(format_count(999).text, "999");
    assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(format_bytes(1023).text, "1023 B");
    assert_string_equal(format_bytes((1 << 20) - 1).text, "1.0 MiB");
    assert_string_equal(format_bytes(UINT64_MAX).text, "16.0 EiB");
}

static void wide_characters_align_and_empty_columns_vanish(void **state) {
    (void)state;
    require(setlocale(LC_CTYPE, "C.UTF-8"));
    AUTO_PAGE struct page page = {0};
    add_rows(&page, (const char *[]){"日本語", "ab"}, 2);
    assert_string_equal(printed(print_text, &page), "name      bytes\n"
                                                    "日本語      0 B\n"
                                                    "ab      1.5 KiB\n");
}

static void heap_text_stays_text(void **state) {
    (void)state;
    require(setlocale(LC_CTYPE, "C.UTF-8"));
    AUTO_PAGE struct page page = {0};
    add_rows(&page, (const char *[]){"\033[2J\n\xff\xc2\x9b\"é"}, 1);
    assert_contains(printed(print_text, &page), "\\x1b[2J\\n\\xff\\xc2\\x9b\"é");

    const char *document = printed(print_json, &page);
    assert_lacks(document, "\xc2");
    assert_string_equal(string_at(parse_json(document), "rows.0.name"),
                        "\033[2J\n\\xff\xc2\x9b\"é");

    require(setlocale(LC_CTYPE, "C"));
    assert_contains(printed(print_text, &page), "\"\\xc3\\xa9");
}

static void a_long_cell_is_cut_visibly(void **state) {
    (void)state;
    struct cell cell;
    format_text(text("%*s", 3 * CELL_SIZE, "x"), &cell);
    assert_int_equal(cell.width, strlen(cell.text));
    assert_string_equal(cell.text + cell.width - 3, "...");
}

static void json_has_facts_and_tables_but_no_prose(void **state) {
    (void)state;
    AUTO_PAGE struct page page = {0};
    page_add_line(&page, TONE_PLAIN, NO_LINK, "for people");
    page_add_facts(&page, json_pack("{soso}", "a", value_real(NAN), "b", value_real(-INFINITY)));
    add_rows(&page, NULL, 0);
    assert_string_equal(printed(print_json, &page), "{\"a\":\"nan\",\"b\":\"-inf\",\"rows\":[]}\n");
    assert_string_equal(printed(print_text, &page), "for people\n");
}

static void a_page_that_lost_a_row_is_not_printed(void **state) {
    (void)state;
    AUTO_PAGE struct page page = {0};
    struct heap_error error;
    add_rows(&page, NULL, 0);
    page_add_row(&page, (struct row){.values = NULL});
    assert_false(print_json(&page, stdout, &error));
    assert_int_equal(error.code, HEAP_ERROR_MEMORY);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_short_and_exact_where_they_can_be),
        cmocka_unit_test(wide_characters_align_and_empty_columns_vanish),
        cmocka_unit_test(heap_text_stays_text),
        cmocka_unit_test(a_long_cell_is_cut_visibly),
        cmocka_unit_test(json_has_facts_and_tables_but_no_prose),
        cmocka_unit_test(a_page_that_lost_a_row_is_not_printed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
