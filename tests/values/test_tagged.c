#include "fixture.h"
#include "support/process.h"

#include <math.h>

HRT_TAGREF64(boxed, void);

static void use_moving_heap(void **state) {
    fixture_stop(state);
    sample_start(&(struct hrt_options){.evacuate = HRT_EVACUATE_ALWAYS, .poison = true});
}

static hrt_scheme registered(struct decode_scheme definition) {
    struct heap_error error;
    hrt_scheme scheme;
    require(hrt_scheme_register(definition, &scheme, &error));
    return scheme;
}

/* Element 0 of each array refers to the one before it, and they bear each reference tag in turn. */
static void check_chain(struct decode_scheme scheme, enum hrt_mode mode) {
    static const struct hrt_field fields[] = {HRT_ELEMENTS(struct vector, items, HRT_TAGGED)};
    const struct hrt_type *type = sample_register((struct hrt_type_spec){
        .name = "link", HRT_STRUCT(struct vector, fields), .kind = HRT_ARRAY, .scheme = &scheme});
    uintptr_t mask = (uintptr_t)decode_tag_mask(scheme);
    HRT_REGION(sample.mutator, region);
    hrt_handle chain = hrt_push_tagged(sample.mutator, registered(scheme), 0);
    for (uintptr_t index = 0; index < 256; index++) {
        if (decode_is_ref(scheme, index)) {
            struct vector *link = hrt_alloc_array_in(sample.mutator, index < 128 ? HRT_HEAP : mode,
                                                     type, index % 50 == 0 ? 2000 : 2 + index % 5);
            require(link);
            link->items[0].word = hrt_get_tagged(chain);
            link->items[1].word = decode_is_ref(scheme, ~index) ? ~index & mask : ~index;
            hrt_set_tagged(chain, (uintptr_t)link + (index & mask));
        }
    }
    uint64_t evacuated = hrt_get_statistics().collector.evacuated_bytes;
    hrt_collect(sample.mutator, HRT_COMPACT);
    assert_true(hrt_get_statistics().collector.evacuated_bytes > evacuated);

    uintptr_t word = hrt_pop_tagged(sample.mutator, chain);
    for (uintptr_t index = 256; index-- > 0;) {
        if (decode_is_ref(scheme, index)) {
            const struct vector *link = (const struct vector *)(word & ~mask);
            assert_int_equal(word & mask, index & mask);
            assert_int_equal(link->items[1].word,
                             decode_is_ref(scheme, ~index) ? ~index & mask : ~index);
            word = link->items[0].word;
        }
    }
    assert_int_equal(word, 0);
}

static void tags_and_alignment_survive_moves_regions_and_large_objects(void **state) {
    use_moving_heap(state);
    for (unsigned bits = 1; bits <= DECODE_MAX_TAG_BITS; bits++) {
        uint64_t pattern = UINT64_C(0x9b3c5a17e4d2c696) & DECODE_EVERY_TAG(bits);
        for (enum hrt_mode mode = HRT_HEAP; mode <= HRT_LOCAL; mode++) {
            check_chain((struct decode_scheme)DECODE_LOWTAGGEDREF(bits), mode);
            check_chain((struct decode_scheme)DECODE_DYNTAGGEDREF(bits, pattern), mode);
        }
    }
}

static void tagref64_is_traced_compared_and_serialized(void **state) {
    use_moving_heap(state);
    struct boxes {
        hrt_header header;
        boxed integer, real, reference, null;
    };
    static const struct hrt_field fields[] = {
        HRT_FIELD(struct boxes, integer, HRT_TAGGED), HRT_FIELD(struct boxes, real, HRT_TAGGED),
        HRT_FIELD(struct boxes, reference, HRT_TAGGED), HRT_FIELD(struct boxes, null, HRT_TAGGED)};
    const struct hrt_type *type = sample_register((struct hrt_type_spec){
        .name = "boxes", HRT_STRUCT(struct boxes, fields), .scheme = &boxed_scheme});
    struct hrt_text *before = hrt_text_new(sample.mutator, sample.text, "moved", 5);
    struct boxes *boxes = HRT_MAKE(sample.mutator, type, struct boxes,
                                   .integer = boxed_of_integer(-42), .real = boxed_of_double(1.25),
                                   .reference = boxed_ref(before, 45), .null = boxed_ref(NULL, 3));
    hrt_handle handle = hrt_push(sample.mutator, boxes);
    hrt_collect(sample.mutator, HRT_COMPACT);
    assert_ptr_not_equal(boxed_target(((struct boxes *)hrt_get(handle))->reference), before);

    boxes = round_trip(hrt_get(handle));
    assert_int_equal(order_of(boxes, hrt_get(handle)), 0);
    assert_true(boxed_is_integer(boxes->integer) && boxed_integer(boxes->integer) == -42);
    assert_true(boxed_double(boxes->real) == 1.25);
    assert_int_equal(boxed_tag(boxes->reference), 45);
    assert_string_equal(((struct hrt_text *)boxed_target(boxes->reference))->bytes, "moved");
    assert_true(boxed_is_null(boxes->null) && boxed_tag(boxes->null) == 3);

    hrt_scheme scheme = registered(boxed_scheme);
    struct hrt_value zero = {boxed_of_double(0.0).word, scheme};
    assert_int_equal(order_of_values(zero, (struct hrt_value){boxed_of_double(-0.0).word, scheme}),
                     0);
    assert_int_equal(order_of_values(zero, (struct hrt_value){boxed_of_double(NAN).word, scheme}),
                     1);
    assert_int_equal(order_of_values(zero, (struct hrt_value){boxed_of_integer(9).word, scheme}),
                     1);
}

/* Gives the assembly for `code`, which can use two reference types. */
static struct outcome compile(const char *code) {
    need_program(COMPILER);
    const char *source = text("#include <hrt/tagged.h>\n"
                              "struct apple; struct pear;\n"
                              "HRT_DYNTAGGEDREF(apple, struct apple, 4, 0x4400);\n"
                              "HRT_LOWTAGGEDREF(pear, struct pear, 3);\n%s\n",
                              code);
    return run_with_input(ARGV(COMPILER, "-O2", "-S", "-o", "-", "-I",
                               source_path("decode/include"), "-I", source_path("runtime/include"),
                               "-x", "c", "-"),
                          source);
}

static void mixing_up_typed_references_fails_to_compile(void **state) {
    (void)state;
    expect_status(0, compile("pear f(struct pear *p) { return pear_ref(p, 1); }"));
    assert_contains(expect_status(1, compile("pear f(apple a) { return a; }")).err, "incompatible");
    assert_contains(
        expect_status(1, compile("pear f(struct apple *p) { return pear_ref(p, 1); }")).err,
        "incompatible");
    assert_contains(expect_status(1, compile("HRT_DYNTAGGEDREF(fig, void, 2, 0x1f);")).err,
                    "too wide");
}

static void a_single_term_compiles_to_one_mask_test(void **state) {
    (void)state;
    assert_string_equal(
        expect_status(0, compile("bool f(apple a) { return apple_is_ref(a); }")).out,
        expect_status(0, compile("bool f(apple a) { return (a.word & 11) == 10; }")).out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        heap_test(tags_and_alignment_survive_moves_regions_and_large_objects),
        heap_test(tagref64_is_traced_compared_and_serialized),
        cmocka_unit_test(mixing_up_typed_references_fails_to_compile),
        cmocka_unit_test(a_single_term_compiles_to_one_mask_test),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
