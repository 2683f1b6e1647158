#include "fixture.h"

static void the_table_comes_first_and_then_the_visited_fields(void **state) {
    (void)state;
    struct buffer *first = pinned(sample_buffer("a"));
    struct buffer *twin = pinned(sample_buffer("a"));
    struct buffer *second = pinned(sample_buffer("bb"));
    assert_int_equal(order_of(first, twin), 0);
    HRT_SET(sample.mutator, twin, label, new_text("label"));
    assert_int_equal(order_of(first, twin), -1);
    assert_int_equal(order_of(twin, second), -1);
    assert_int_not_equal(hrt_hash(hrt_value_of(first), 9, 0), hrt_hash(hrt_value_of(second), 9, 0));

    struct buffer *copy = round_trip(twin);
    assert_int_equal(order_of(twin, copy), 0);
    assert_ptr_not_equal(copy->bytes, twin->bytes);
}

static void the_collector_visits_only_the_fields_whose_bit_is_set(void **state) {
    (void)state;
    struct buffer *holder = pinned(sample_buffer("holder"));
    holder->size = (uintptr_t)sample_buffer("named by a raw field");
    HRT_SET(sample.mutator, holder, label, sample_buffer("named by a visited field"));
    size_t raw = holder->size;
    hrt_collect(sample.mutator, HRT_COMPACT);
    assert_int_equal(sample.buffers_finalized, 1);
    assert_int_equal(holder->size, raw);
    assert_string_equal(((struct buffer *)holder->label)->bytes, "named by a visited field");
}

static void external_bytes_count_until_the_block_is_finalized(void **state) {
    (void)state;
    struct buffer *buffer = pinned(sample_buffer("12345"));
    struct buffer *copy = round_trip(buffer);
    hrt_collect(sample.mutator, HRT_MAJOR);
    assert_int_equal(hrt_get_statistics().external_bytes, 10);
    assert_int_equal(sample.buffers_finalized, 0);

    require(hrt_unpin(buffer) && hrt_unpin(copy));
    hrt_collect(sample.mutator, HRT_MAJOR);
    hrt_collect(sample.mutator, HRT_MAJOR);
    assert_int_equal(hrt_get_statistics().external_bytes, 0);
    assert_int_equal(sample.buffers_finalized, 2);
}

static void blocks_without_compare_cannot_be_compared(void **state) {
    (void)state;
    const struct hrt_type *type = sample_register(
        (struct hrt_type_spec){.name = "handle", .kind = HRT_CUSTOM, .ops = &no_operations});
    void *left = pinned(hrt_custom_alloc(sample.mutator, type, 0));
    void *right = pinned(hrt_custom_alloc(sample.mutator, type, 0));
    struct heap_error error;
    int order;
    assert_false(hrt_compare(hrt_value_of(left), hrt_value_of(right), &order, &error));
    assert_contains(error.message, "handle has no compare");
    assert_int_equal(order_of(left, left), 0);
}

static void write_reals(const void *object, struct hrt_writer *writer) {
    (void)object;
    hrt_write_double(writer, 0.1);
    hrt_write_double(writer, -0.0);
}

static double reals_read[2];

static bool read_reals(void *object, struct hrt_reader *reader, size_t *external_bytes) {
    (void)object;
    reals_read[0] = hrt_read_double(reader);
    reals_read[1] = hrt_read_double(reader);
    *external_bytes = 0;
    return true;
}

static void doubles_are_serialized_bit_for_bit(void **state) {
    (void)state;
    static const struct hrt_custom_ops ops = {.serialize = write_reals, .deserialize = read_reals};
    const struct hrt_type *type =
        sample_register((struct hrt_type_spec){.name = "range", .kind = HRT_CUSTOM, .ops = &ops});
    round_trip(pinned(hrt_custom_alloc(sample.mutator, type, 0)));
    static const double written[] = {0.1, -0.0};
    assert_memory_equal(reals_read, written, sizeof written);
}

static const char *printed(const void *object, size_t limit) {
    char *output = NULL;
    size_t size;
    FILE *stream = open_memstream(&output, &size);
    require(stream);
    hrt_print(hrt_value_of(object), limit, stream);
    fclose(stream);
    return keep(output);
}

static void printing_uses_the_table_and_is_bounded(void **state) {
    (void)state;
    struct buffer *buffer = pinned(sample_buffer("data"));
    HRT_SET(sample.mutator, buffer, label, new_text("a\x1b"));
    assert_string_equal(printed(new_mixed(.next = buffer, .weight = 1.5, .count = -1), 20),
                        "mixed{next: buffer{<data>, label: \"a\\x1b\"}, value: null, weight: 1.5, "
                        "serial: 0, count: -1}");
    struct spot *spot = HRT_MAKE(sample.mutator, sample.spot, struct spot,
                                 .other = spot_ref_ref(NULL, 9), .pick = choice_immediate(4, 3));
    assert_string_equal(printed(spot, 20), "spot{other: #9 null, pick: #3 4}");
    struct cell *ring = close_ring(new_list(1, 1, 7));
    assert_string_equal(printed(ring, 3), "cell{head: 7, tail: cell{head: 7, ...}}");
    assert_contains(printed(ring, SIZE_MAX), "cell{...}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        heap_test(the_table_comes_first_and_then_the_visited_fields),
        heap_test(the_collector_visits_only_the_fields_whose_bit_is_set),
        heap_test(external_bytes_count_until_the_block_is_finalized),
        heap_test(blocks_without_compare_cannot_be_compared),
        heap_test(doubles_are_serialized_bit_for_bit),
        heap_test(printing_uses_the_table_and_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
