/* Snapshots of version 1, with their descriptors, which every later heapscope must read whole. */
#include "support/cli.h"
#include "support/testing.h"

struct stored {
    const char *name;
    int word_size;
    const char *codec;
};

static const char *path_of(void **state) {
    const struct stored *stored = *state;
    return source_path(text("tests/values/version-1/%s.core.xz", stored->name));
}

static json_t *field_of(const char *path, json_t *holder, int index) {
    return heapscope_json(0, "show", path, string_at(holder, text("fields.%d.target", index)));
}

static void all_of_it_is_found_and_sound(void **state) {
    const struct stored *stored = *state;
    json_t *check = heapscope_json(0, "check", path_of(state));
    assert_int_equal(length_at(check, "findings"), 0);

    json_t *summary = heapscope_json(0, "summary", path_of(state));
    assert_string_equal(string_at(summary, "state"), "quiescent");
    assert_int_equal(integer_at(summary, "word_size"), stored->word_size);
    assert_int_equal(integer_at(summary, "missing_bytes"), 0);
    assert_int_equal(integer_at(summary, "collections"), 1);
    assert_int_equal(integer_at(summary, "reachable.objects"), 14);
    assert_int_equal(integer_at(summary, "unreachable.objects"), 1);
    assert_int_equal(integer_at(summary, "external_bytes"), 5);
    assert_int_equal(integer_at(row_where(summary, "spaces", "name", "large"), "objects"), 1);
    assert_int_equal(integer_at(row_where(summary, "spaces", "name", "local"), "objects"), 3);
}

static void its_objects_hold_what_was_written(void **state) {
    const struct stored *stored = *state;
    const char *path = path_of(state);
    json_t *all = heapscope_json(0, "show", path, "all");
    assert_string_equal(string_at(all, "header.0.codec"), stored->codec);

    json_t *mixed = field_of(path, all, 0);
    assert_int_equal(integer_at(row_where(mixed, "fields", "name", "value"), "value"), -300);
    assert_true(json_number_value(json_at(row_where(mixed, "fields", "name", "weight"), "value")) ==
                0.5);
    assert_int_equal(integer_at(row_where(mixed, "fields", "name", "serial"), "value"), INT64_C(1)
                                                                                            << 40);
    assert_contains(string_at(field_of(path, all, 1), "preview"), "version one");
    assert_string_equal(string_at(field_of(path, all, 2), "space"), "large");
    assert_string_equal(string_at(field_of(path, all, 3), "type"), "buffer");
    assert_int_equal(address_at(field_of(path, all, 4), "fields.0.target"),
                     address_at(all, "address"));
    assert_int_equal(integer_at(field_of(path, all, 5), "fields.0.value"), 2);

    json_t *spot = heapscope_json(0, "show", path, "tagged");
    assert_int_equal(integer_at(spot, "fields.1.tag"), 14);
    assert_int_equal(integer_at(spot, "fields.1.value"), -9);
}

static void its_regions_are_as_they_were_left(void **state) {
    json_t *thread = json_at(heapscope_json(0, "regions", path_of(state)), "threads.0");
    assert_int_equal(integer_at(thread, "regions_begun"), 3);
    assert_int_equal(length_at(thread, "regions"), 2);
    assert_string_equal(string_at(thread, "regions.0.site"), "outer (sample.c:1)");
    assert_int_equal(integer_at(thread, "regions.0.heap_objects"), 1);
    assert_string_equal(string_at(thread, "regions.1.site"), "inner (sample.c:3)");
    assert_int_equal(integer_at(thread, "regions.1.reachable_objects"), 2);
}

int main(void) {
    struct stored wide = {"x86_64-prefix", 8, "prefix64"};
    struct stored narrow = {"i386-pair", 4, "pair32"};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(all_of_it_is_found_and_sound, &wide),
        cmocka_unit_test_prestate(all_of_it_is_found_and_sound, &narrow),
        cmocka_unit_test_prestate(its_objects_hold_what_was_written, &wide),
        cmocka_unit_test_prestate(its_objects_hold_what_was_written, &narrow),
        cmocka_unit_test_prestate(its_regions_are_as_they_were_left, &wide),
        cmocka_unit_test_prestate(its_regions_are_as_they_were_left, &narrow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
