/* Application of closures, in both modes, and tail calls. */
#include "cells.h"

#include "support/testing.h"

#define STRESS "stress=1, evacuate=always, poison, check_regions"

/* Integers have tag 1, and references tag 0 or 2. */
static struct hrt_closures closures;
static int last_failure;

static uintptr_t of_int(uintptr_t number) {
    return number << 2 | 1;
}

static uintptr_t int_argument(const struct hrt_call *call, size_t index) {
    return hrt_argument(call, index) >> 2;
}

static uintptr_t note_failure(struct hrt_mutator *self, enum hrt_apply_failure why) {
    (void)self;
    last_failure = (int)why;
    return of_int(0);
}

static void start(const char *options) {
    struct heap_error error;
    start_heap(options);
    closures = (struct hrt_closures){
        .definition = DECODE_DYNTAGGEDREF(2, 0x5), .null = 2, .on_failure = note_failure};
    require(hrt_closures_register(&closures, &error));
    last_failure = -1;
}

static void push(uintptr_t value) {
    hrt_push_value(mutator, &closures, value);
}

static void push_digits(const char *digits) {
    for (; *digits; digits++) {
        push(of_int((uintptr_t)(*digits - '0')));
    }
}

static void push_function(hrt_code *code, uint32_t arity, enum hrt_function_kind kind) {
    struct hrt_function function = {.code = code, .arity = arity, .kind = kind};
    push(hrt_closure_new(mutator, &closures, HRT_HEAP, &function, 0));
}

static uintptr_t apply_to(enum hrt_mode mode, const char *digits) {
    push_digits(digits);
    return hrt_apply(mutator, &closures, mode, strlen(digits));
}

/* What it captured and then its arguments, read as the digits of a number. */
static uintptr_t join(struct hrt_call *call) {
    new_cell(HRT_HEAP, NULL, 0);
    const struct hrt_closure *self = hrt_callee(call);
    uintptr_t number = hrt_length(self) == 0 ? 0 : self->captured[0] >> 2;
    for (size_t i = 0; i < self->arity; i++) {
        number = 10 * number + int_argument(call, i);
    }
    return of_int(number);
}

/* Joins its arguments, and returns a function that joins two more to them. */
static uintptr_t join_in_stages(struct hrt_call *call) {
    push(join(call));
    struct hrt_function rest = {.code = join, .arity = 2};
    return hrt_closure_new(mutator, &closures, HRT_HEAP, &rest, 1);
}

static void every_split_of_the_arguments_gives_one_result(void **state) {
    (void)state;
    start(STRESS);
    hrt_handle base = hrt_shadow_mark(mutator);
    for (unsigned cuts = 0; cuts < 32; cuts++) {
        enum hrt_mode mode = cuts & 16 ? HRT_LOCAL : HRT_HEAP;
        HRT_REGION(mutator, region);
        push_function(join_in_stages, 3, HRT_CURRIED);
        size_t count = 0;
        for (unsigned i = 0; i < 5; i++) {
            push(of_int(i + 1));
            count++;
            if (i == 4 || cuts >> i & 1) {
                push(hrt_apply(mutator, &closures, mode, count));
                count = 0;
            }
        }
        assert_ptr_equal(hrt_shadow_mark(mutator), base + 1);
        assert_int_equal(hrt_pop_tagged(mutator, base), of_int(12345));
    }
}

static void the_mode_places_a_partial_application(void **state) {
    (void)state;
    start(STRESS);
    HRT_REGION(mutator, region);
    for (enum hrt_mode mode = HRT_HEAP; mode <= HRT_LOCAL; mode++) {
        push_function(join, 3, HRT_CURRIED);
        uintptr_t partial = apply_to(mode, "1");
        assert_int_equal(partial & 3, 2);
        assert_int_equal(hrt_is_local(mutator, (void *)(partial - 2)), mode == HRT_LOCAL);

        push_function(join_in_stages, 1, HRT_CURRIED);
        partial = apply_to(mode, "12");
        assert_int_equal(hrt_is_local(mutator, (void *)(partial - 2)), mode == HRT_LOCAL);
        push(partial);
        assert_int_equal(apply_to(mode, "3"), of_int(123));
    }
}

static uintptr_t identity(struct hrt_call *call) {
    return hrt_argument(call, 0);
}

static void tuples_are_built_and_taken_apart_only_when_need_be(void **state) {
    (void)state;
    start(STRESS);
    HRT_REGION(mutator, region);
    push_function(join, 3, HRT_TUPLED);
    push_digits("123");
    assert_int_equal(hrt_apply_tupled(mutator, &closures, HRT_LOCAL, 3), of_int(123));
    assert_int_equal(statistics().bytes_in_use, 0);

    for (enum hrt_mode mode = HRT_HEAP; mode <= HRT_LOCAL; mode++) {
        push_function(join_in_stages, 3, HRT_TUPLED);
        push_function(identity, 1, HRT_CURRIED);
        push_digits("123");
        uintptr_t tuple = hrt_apply_tupled(mutator, &closures, mode, 3);
        assert_int_equal(hrt_is_local(mutator, (void *)(tuple - 2)), mode == HRT_LOCAL);
        push(tuple);
        push_digits("45");
        assert_int_equal(hrt_apply(mutator, &closures, mode, 3), of_int(12345));
    }
}

static void a_failure_reaches_the_hook_and_pops_the_operands(void **state) {
    (void)state;
    start("local_limit=4K");
    hrt_handle base = hrt_shadow_mark(mutator);
    push_function(join, 1, HRT_CURRIED);
    apply_to(HRT_HEAP, "12");
    assert_int_equal(last_failure, HRT_APPLY_NOT_A_FUNCTION);

    push_function(join, 3, HRT_TUPLED);
    push_digits("12");
    push(hrt_tuple_new(mutator, &closures, HRT_HEAP, 2));
    hrt_apply(mutator, &closures, HRT_HEAP, 1);
    assert_int_equal(last_failure, HRT_APPLY_NOT_A_TUPLE);

    HRT_REGION(mutator, region);
    new_local_list(4096 / cell_type->bytes);
    push_function(join, 2, HRT_CURRIED);
    apply_to(HRT_LOCAL, "1");
    assert_int_equal(last_failure, HRT_APPLY_OUT_OF_MEMORY);
    assert_ptr_equal(hrt_shadow_mark(mutator), base);
}

static uintptr_t count_down(struct hrt_call *call) {
    HRT_REGION(call->mutator, region);
    uintptr_t left = int_argument(call, 0);
    if (left == 0) {
        return hrt_argument(call, 1);
    }
    push(hrt_get_tagged(call->frame));
    push(of_int(left - 1));
    push(of_int(int_argument(call, 1) + new_local_list(2)->number));
    return hrt_tail_call(call, HRT_HEAP, 2);
}

static void ten_million_tail_calls_run_in_constant_space(void **state) {
    (void)state;
    start("shadow_stack=64K");
    push_function(count_down, 2, HRT_CURRIED);
    push(of_int(10000000));
    push(of_int(0));
    assert_int_equal(hrt_apply(mutator, &closures, HRT_HEAP, 2), of_int(20000000));
    assert_int_equal(collections(), 0);
    assert_int_equal(statistics().regions, 10000001);
    assert_int_equal(statistics().high_water_bytes, 2 * cell_type->bytes);
    assert_int_equal(statistics().resident_bytes, 4096);
}

#define TEST(function) cmocka_unit_test_teardown(function, stop_heap)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_split_of_the_arguments_gives_one_result),
        TEST(the_mode_places_a_partial_application),
        TEST(tuples_are_built_and_taken_apart_only_when_need_be),
        TEST(a_failure_reaches_the_hook_and_pops_the_operands),
        TEST(ten_million_tail_calls_run_in_constant_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
