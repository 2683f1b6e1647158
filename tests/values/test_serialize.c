#include "fixture.h"
#include "reseal.h"
#include "support/random.h"

#include <heap/assertions.h>

/* Version 1 of the format, as it was first released. It must stay readable. */
static const char stored[] = "tests/values/version-1/value.bin";

/* One of each kind of object and slot, with sharing and a cycle. */
static struct vector *new_assortment(void) {
    struct hrt_mutator *mutator = sample.mutator;
    struct hrt_text *word = new_text("caf\xc3\xa9");
    struct spot *spot =
        pinned(HRT_MAKE(mutator, sample.spot, struct spot, .other = spot_ref_ref(NULL, 63),
                        .pick = choice_immediate(-9, 14)));
    struct vector *shelf = pinned(hrt_alloc_array(mutator, sample.shelf, 1));
    shelf->items[0].word = choice_ref(spot, 10).word;
    struct reals *reals = pinned(hrt_alloc_array(mutator, sample.reals, 2));
    reals->reals[1] = -2.5;
    struct buffer *buffer = pinned(sample_buffer("bytes"));
    buffer->label = word;
    struct mixed *mixed = new_mixed(.next = word, .value = item_immediate(-300, 1), .weight = 0.1,
                                    .serial = INT64_MIN, .count = -5, .cache = &sample);
    struct cell *ring = close_ring(new_list(2, 2, 1));
    struct vector *all = pinned(hrt_alloc_array(mutator, sample.vector, 6));
    void *const parts[] = {mixed, shelf, reals, buffer, ring, NULL};
    for (size_t index = 0; index < 6; index++) {
        all->items[index] = item_ref(parts[index], 0);
    }
    return all;
}

static void *read_back(const void *bytes, size_t size, struct heap_error *error) {
    uintptr_t word = 0;
    hrt_handle mark = hrt_shadow_mark(sample.mutator);
    bool done = hrt_deserialize(sample.mutator, bytes, size, (hrt_scheme){0}, &word, error);
    assert_ptr_equal(hrt_shadow_mark(sample.mutator), mark);
    assert_true(done || word == 0);
    return (void *)word;
}

static void the_stored_sample_reads_back_with_its_sharing(void **state) {
    (void)state;
    size_t size;
    const char *bytes = read_file(source_path(stored), &size);
    struct heap_error error;
    struct vector *all = pinned(read_back(bytes, size, &error));
    assert_int_equal(order_of(all, new_assortment()), 0);

    struct mixed *mixed = item_target(all->items[0]);
    struct buffer *buffer = item_target(all->items[3]);
    struct cell *ring = item_target(all->items[4]);
    assert_ptr_equal(mixed->next, buffer->label);
    assert_ptr_equal(ring->tail->tail, ring);
    assert_null(mixed->cache);

    struct hrt_bytes written = serialized(new_assortment());
    assert_int_equal(written.size, size);
    assert_memory_equal(written.data, bytes, size);
}

static void the_bytes_are_those_that_the_format_prescribes(void **state) {
    (void)state;
    struct hrt_bytes bytes = serialized(close_ring(new_list(2, 2, -1)));
    assert_memory_equal(bytes.data, "hrtv\x01", 5);
    assert_non_null(memmem(bytes.data, bytes.size, "\x05\004cell", 6));
    /* The word 1, a new cell, the word -1 and label 0. */
    assert_memory_equal(bytes.data + bytes.size - 12, "\x08\x01\x04\x02", 4);
}

static void immediates_of_any_size_round_trip(void **state) {
    (void)state;
    for (unsigned shift = 0; shift < 8 * sizeof(intptr_t); shift++) {
        struct cell *cell = new_cell((item){(uintptr_t)(INTPTR_MAX >> shift) | 1},
                                     new_cell((item){(uintptr_t)(INTPTR_MIN >> shift) | 1}, NULL));
        struct cell *copy = round_trip(cell);
        assert_int_equal(copy->head.word, cell->head.word);
        assert_int_equal(copy->tail->head.word, cell->tail->head.word);
    }
}

static void shared_objects_are_written_once(void **state) {
    (void)state;
    struct cell *diamonds = new_diamonds(100000, 1);
    assert_true(serialized(diamonds).size < 5 * 100000);
    size_t depth = 0;
    for (struct cell *cell = round_trip(diamonds); cell->tail; cell = cell->tail) {
        assert_ptr_equal(item_target(cell->head), cell->tail);
        depth++;
    }
    assert_int_equal(depth, 100000);
}

static void reading_survives_a_move_at_every_allocation(void **state) {
    struct hrt_bytes bytes = serialized(new_assortment());
    fixture_stop(state);
    sample_start(
        &(struct hrt_options){.stress = 1, .evacuate = HRT_EVACUATE_ALWAYS, .poison = true});
    struct heap_error error;
    struct vector *all = pinned(read_back(bytes.data, bytes.size, &error));
    assert_memory_equal(serialized(all).data, bytes.data, bytes.size);
}

static void every_cut_and_every_flipped_bit_is_an_error(void **state) {
    (void)state;
    struct hrt_bytes bytes = serialized(new_assortment());
    struct heap_error error;
    for (size_t size = 0; size < bytes.size; size++) {
        assert_null(read_back(bytes.data, size, &error));
    }
    for (size_t bit = 0; bit < 8 * bytes.size; bit++) {
        bytes.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_null(read_back(bytes.data, bytes.size, &error));
        assert_contains(error.message, bit < 32   ? "not a serialized"
                                       : bit < 40 ? "version"
                                                  : "checksum");
        bytes.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
}

static void damage_under_a_good_checksum_leaves_the_heap_valid(void **state) {
    (void)state;
    struct vector *original = new_assortment();
    struct hrt_bytes bytes = serialized(original);
    uint8_t *damaged = keep(malloc(bytes.size));
    uint64_t seed = 8;
    unsigned accepted = 0;
    for (unsigned round = 0; round < 20000; round++) {
        memcpy(damaged, bytes.data, bytes.size);
        damaged[random_below(&seed, bytes.size - 8)] = (uint8_t)random_next(&seed);
        reseal(damaged, bytes.size);
        struct heap_error error;
        void *value = read_back(damaged, bytes.size, &error);
        if (value && accepted++ % 16 == 0) {
            assert_int_equal(order_of(pinned(value), round_trip(value)), 0);
        }
        if (round % 1000 == 0) {
            assert_heap_valid();
            hrt_collect(sample.mutator, HRT_COMPACT);
        }
    }
    assert_in_range(accepted, 100, 10000);
    assert_memory_equal(serialized(original).data, bytes.data, bytes.size);
}

static void a_few_bytes_cannot_ask_for_a_huge_array(void **state) {
    (void)state;
    struct hrt_bytes bytes = serialized(pinned(hrt_alloc_array(sample.mutator, sample.reals, 1)));
    memcpy(bytes.data + bytes.size - 17, (uint8_t[]){0xff, 0xff, 0xff, 0x7f}, 4);
    reseal(bytes.data, bytes.size);
    struct heap_error error;
    assert_null(read_back(bytes.data, bytes.size, &error));
    assert_contains(error.message, "more slots than it has bytes");
}

static void a_full_heap_is_an_error_and_is_usable_afterwards(void **state) {
    struct hrt_bytes bytes = serialized(new_list(500000, 10, 0));
    fixture_stop(state);
    sample_start(&(struct hrt_options){.heap_size = 4 << 20});
    struct heap_error error;
    assert_null(read_back(bytes.data, bytes.size, &error));
    assert_int_equal(error.code, HEAP_ERROR_MEMORY);
    round_trip(new_list(50000, 10, 0));
}

static void the_reader_must_have_the_same_types_and_scheme(void **state) {
    (void)state;
    struct hrt_bytes bytes = serialized(new_list(1, 1, 0));
    struct heap_error error;
    uintptr_t word;
    assert_false(
        hrt_deserialize(sample.mutator, bytes.data, bytes.size, sample.item_scheme, &word, &error));
    assert_contains(error.message, "another tag scheme");

    hrt_shutdown(sample.mutator);
    sample.mutator = hrt_init(NULL, &error);
    assert_null(read_back(bytes.data, bytes.size, &error));
    assert_string_equal(error.message, "no type is named cell");
    sample_register((struct hrt_type_spec){.name = "cell", .kind = HRT_TEXT});
    assert_null(read_back(bytes.data, bytes.size, &error));
    assert_contains(error.message, "the type cell had other fields");
}

static const struct hrt_type *register_counter(size_t size) {
    const struct hrt_field field = {.name = "count", .kind = HRT_RAW, .size = size};
    return sample_register(
        (struct hrt_type_spec){.name = "counter", .fields = &field, .field_count = 1});
}

static void an_integer_too_wide_for_the_reader_is_refused(void **state) {
    const struct hrt_type *type = register_counter(sizeof(intptr_t));
    void *counter = pinned(hrt_alloc(sample.mutator, type));
    hrt_fields(type, counter)[0] = (uintptr_t)INT16_MIN;
    struct hrt_bytes fits = serialized(counter);
    hrt_fields(type, counter)[0] = INT16_MAX + 1;
    struct hrt_bytes overflows = serialized(counter);
    fixture_stop(state);
    fixture_start(state);
    type = register_counter(sizeof(int16_t));
    struct heap_error error;
    int16_t count;
    memcpy(&count, hrt_fields(type, pinned(read_back(fits.data, fits.size, &error))), sizeof count);
    assert_int_equal(count, INT16_MIN);
    assert_null(read_back(overflows.data, overflows.size, &error));
    assert_contains(error.message, "32768 does not fit in 16 bits");
}

static void expect_unwritable(const struct hrt_type *type, const char *cause) {
    struct cell *cell =
        new_cell(item_ref(pinned(hrt_alloc_array(sample.mutator, type, 0)), 0), NULL);
    struct heap_error error;
    struct hrt_bytes bytes;
    assert_false(hrt_serialize(hrt_value_of(cell), &bytes, &error));
    assert_contains(error.message, cause);
}

static void what_could_not_be_read_back_is_not_written(void **state) {
    (void)state;
    struct heap_error error;
    struct hrt_closures closures = {.definition = DECODE_OCAML};
    require(hrt_closures_register(&closures, &error));
    expect_unwritable(closures.closure_type, "holds addresses");
    expect_unwritable(sample_register((struct hrt_type_spec){.name = "text"}),
                      "two types are named");
    expect_unwritable(sample_register((struct hrt_type_spec){
                          .name = "handle", .kind = HRT_CUSTOM, .ops = &no_operations}),
                      "handle has no serialize");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        heap_test(the_stored_sample_reads_back_with_its_sharing),
        heap_test(the_bytes_are_those_that_the_format_prescribes),
        heap_test(immediates_of_any_size_round_trip),
        heap_test(shared_objects_are_written_once),
        heap_test(reading_survives_a_move_at_every_allocation),
        heap_test(every_cut_and_every_flipped_bit_is_an_error),
        heap_test(damage_under_a_good_checksum_leaves_the_heap_valid),
        heap_test(a_few_bytes_cannot_ask_for_a_huge_array),
        heap_test(a_full_heap_is_an_error_and_is_usable_afterwards),
        heap_test(the_reader_must_have_the_same_types_and_scheme),
        heap_test(an_integer_too_wide_for_the_reader_is_refused),
        heap_test(what_could_not_be_read_back_is_not_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
