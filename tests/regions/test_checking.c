/* Misuse of regions, as the runtime itself sees it. */
#include "cells.h"

#include "support/testing.h"

#include <pthread.h>

static struct decode_region_fault last_fault;
static char last_message[1024];

static void remember(const struct decode_region_fault *fault, const char *message, void *data) {
    (void)data;
    last_fault = *fault;
    snprintf(last_message, sizeof last_message, "%s", message);
}

static int start_checking(void **state) {
    (void)state;
    start_heap("check_regions");
    hrt_set_region_fault_hook(remember, NULL);
    last_fault.kind = DECODE_REGION_FAULT_NONE;
    return 0;
}

static hrt_site site(const char *name) {
    return hrt_site_at(name, "some/where/f.c", 1);
}

static void expect_fault(enum decode_region_fault_kind kind, const char *first,
                         const char *second) {
    assert_int_equal(last_fault.kind, kind);
    assert_contains(last_message, first);
    assert_contains(last_message, second);
    last_fault.kind = DECODE_REGION_FAULT_NONE;
}

static void bad_ends_name_both_sites(void **state) {
    (void)state;
    hrt_region outer = hrt_region_begin_at(mutator, site("outer"));
    hrt_region inner = hrt_region_begin_at(mutator, site("inner"));
    hrt_region_end(mutator, outer);
    expect_fault(DECODE_REGION_FAULT_OUT_OF_ORDER, "outer (f.c:1)", "inner (f.c:1)");
    assert_int_equal(statistics().open_regions, 0);

    hrt_region_end(mutator, hrt_region_innermost(mutator));
    expect_fault(DECODE_REGION_FAULT_NOT_OPEN, "none was open", __func__);

    HRT_REGION(mutator, unrelated);
    hrt_region_end_at(mutator, inner, site("again"));
    expect_fault(DECODE_REGION_FAULT_ENDED_TWICE, "inner (f.c:1)", "again (f.c:1)");
    assert_int_equal(statistics().open_regions, 1);
    assert_int_equal(statistics().faults, 3);
}

static void on_another_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    hrt_step_aside(mutator);
    require(pthread_create(&thread, NULL, body, argument) == 0);
    pthread_join(thread, NULL);
    hrt_step_back(mutator);
}

static struct hrt_mutator *attach(void) {
    struct heap_error error;
    return hrt_attach(&error);
}

static void *end_it(void *region) {
    struct hrt_mutator *self = attach();
    HRT_REGION(self, own); /* with the same serial number */
    hrt_region_end_at(self, *(hrt_region *)region, site("thief"));
    hrt_exclave(&own);
    hrt_detach(self);
    return NULL;
}

static void *leave_one_open(void *unused) {
    struct hrt_mutator *self = attach();
    hrt_region_begin_at(self, site("forgetful"));
    hrt_detach(self);
    return unused;
}

static void *hold_it(void *local) {
    struct hrt_mutator *self = attach();
    struct cell *own = hrt_alloc_in(self, HRT_LOCAL, cell_type);
    HRT_SET(self, own, next, local);
    hrt_detach(self);
    return NULL;
}

static void threads_keep_to_their_own_regions(void **state) {
    (void)state;
    hrt_region region = hrt_region_begin_at(mutator, site("owner"));
    on_another_thread(end_it, &region);
    expect_fault(DECODE_REGION_FAULT_WRONG_THREAD, "owner (f.c:1)", "thief (f.c:1)");
    on_another_thread(leave_one_open, NULL);
    expect_fault(DECODE_REGION_FAULT_NEVER_ENDED, "forgetful (f.c:1)", "still open");
    on_another_thread(hold_it, new_local_list(1));
    expect_fault(DECODE_REGION_FAULT_THREAD_ESCAPE, "local", "different thread");
}

static void escapes_are_caught_at_the_store(void **state) {
    (void)state;
    struct cell *in_heap = new_cell(HRT_HEAP, NULL, 0);
    hrt_region_begin_at(mutator, site("outer"));
    struct cell *older = new_local_list(1);
    hrt_region_begin_at(mutator, site("inner"));
    struct cell *list = new_local_list(1000);

    HRT_SET(mutator, list, other, older);
    HRT_SET(mutator, list->next, other, list);
    HRT_SET(mutator, older, other, in_heap);
    assert_int_equal(statistics().faults, 0);

    HRT_SET(mutator, in_heap, next, older);
    assert_int_equal(last_fault.slot, (uintptr_t)&in_heap->next);
    expect_fault(DECODE_REGION_FAULT_HEAP_ESCAPE, "outer (f.c:1)", "in the heap");
    HRT_SET(mutator, older, other, list);
    expect_fault(DECODE_REGION_FAULT_OUTER_ESCAPE, "inner (f.c:1)", "outer (f.c:1)");
    new_cell(HRT_HEAP, list, 0);
    expect_fault(DECODE_REGION_FAULT_HEAP_ESCAPE, "inner (f.c:1)", "in the heap");
}

static struct cell *outlive_a_region(const char *name) {
    hrt_region region = hrt_region_begin_at(mutator, site(name));
    struct cell *local = new_local_list(1);
    hrt_region_end_at(mutator, region, site("end"));
    return local;
}

static void ended_regions_are_poisoned_and_not_reused_at_once(void **state) {
    (void)state;
    HRT_REGION(mutator, region);
    struct cell *holder = new_local_list(1);
    struct cell *stale = outlive_a_region("first");
    for (int i = 0; i < 1000; i++) {
        assert_ptr_not_equal(outlive_a_region("later"), stale);
    }
    assert_int_equal(stale->number & 0xff, DECODE_FREED_BYTE);
    HRT_SET(mutator, holder, next, stale);
    expect_fault(DECODE_REGION_FAULT_DANGLING, "first (f.c:1)", "end (f.c:1)");
    holder->next = NULL;

    for (int i = 0; i < 1000000; i++) {
        HRT_REGION(mutator, iteration);
        new_local_list(2);
    }
    assert_in_range(statistics().resident_bytes, 1, 8 << 20);
    assert_int_equal(holder->number, 1);
}

static void a_copy_made_too_late_is_caught(void **state) {
    (void)state;
    assert_null(hrt_copy_to_heap(mutator, outlive_a_region("early")));
    expect_fault(DECODE_REGION_FAULT_DANGLING, "early (f.c:1)", "end (f.c:1)");
}

/* Given 0 it returns a freed local, and given 1 it passes one to itself. */
static uintptr_t hand_on_a_local(struct hrt_call *call) {
    if (hrt_argument(call, 0) % 2 == 0) {
        return 1;
    }
    uintptr_t local = (uintptr_t)outlive_a_region("callee");
    if (hrt_argument(call, 0) / 2 == 0) {
        return local;
    }
    hrt_push_value(mutator, call->closures, hrt_get_tagged(call->frame));
    hrt_push_value(mutator, call->closures, local);
    return hrt_tail_call(call, HRT_HEAP, 1);
}

static void a_closure_cannot_hand_on_a_freed_local(void **state) {
    (void)state;
    struct heap_error error;
    struct hrt_closures closures = {.definition = DECODE_OCAML};
    struct hrt_function function = {.code = hand_on_a_local, .arity = 1};
    require(hrt_closures_register(&closures, &error));
    for (uintptr_t way = 0; way < 2; way++) {
        uintptr_t closure = hrt_closure_new(mutator, &closures, HRT_HEAP, &function, 0);
        hrt_push_value(mutator, &closures, closure);
        hrt_push_value(mutator, &closures, 2 * way + 1);
        hrt_apply(mutator, &closures, HRT_HEAP, 1);
        expect_fault(DECODE_REGION_FAULT_DANGLING, "callee (f.c:1)", "end (f.c:1)");
    }
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, start_checking, stop_heap)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(bad_ends_name_both_sites),
        TEST(threads_keep_to_their_own_regions),
        TEST(escapes_are_caught_at_the_store),
        TEST(ended_regions_are_poisoned_and_not_reused_at_once),
        TEST(a_copy_made_too_late_is_caught),
        TEST(a_closure_cannot_hand_on_a_freed_local),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
