/* Weak references, ephemerons, finalizers and external bytes. */
#include "fixture.h"

static const struct hrt_type *weak_type;
static const struct hrt_type *ephemeron_type;

static void start(const char *options) {
    start_heap(options);
    struct heap_error error;
    weak_type = hrt_weak_type_register("weak", &error);
    ephemeron_type = hrt_ephemeron_type_register("ephemeron", &error);
    require(weak_type && ephemeron_type);
}

static hrt_handle push_weak(void *target) {
    return hrt_push(mutator, HRT_MAKE(mutator, weak_type, struct hrt_weak, .target = target));
}

static void *target_of(hrt_handle weak) {
    return ((struct hrt_weak *)hrt_get(weak))->target;
}

static struct hrt_ephemeron *new_ephemeron(void *key, void *value) {
    return HRT_MAKE(mutator, ephemeron_type, struct hrt_ephemeron, .key = key, .value = value);
}

static void a_weak_reference_follows_its_target_until_it_dies(void **state) {
    (void)state;
    start("evacuate=always, poison");
    hrt_handle strong = hrt_push(mutator, new_list(3));
    void *before = hrt_get(strong);
    hrt_handle weak = push_weak(before);
    hrt_collect(mutator, HRT_MAJOR);
    assert_ptr_not_equal(hrt_get(strong), before);
    assert_ptr_equal(target_of(weak), hrt_get(strong));
    hrt_set(strong, NULL);
    hrt_collect(mutator, HRT_MAJOR);
    assert_null(target_of(weak));
}

static void a_value_does_not_keep_its_own_key(void **state) {
    (void)state;
    start("");
    struct cell *value = new_list(2);
    hrt_handle held = hrt_push(mutator, new_ephemeron(value->next, value));
    hrt_collect(mutator, HRT_MINOR);
    const struct hrt_ephemeron *ephemeron = hrt_get(held);
    assert_true(!ephemeron->key && !ephemeron->value);
    assert_int_equal(statistics().survivor_bytes, sizeof *ephemeron);
}

/* Each value is the next key. Going over them all until nothing changes would take hours. */
static void a_long_chain_of_ephemerons_resolves_in_either_order(void **state) {
    enum {
        COUNT = 200000
    };
    start(*state);
    hrt_handle table = hrt_push(mutator, new_vector(2 * COUNT));
    hrt_handle first = hrt_push(mutator, new_cell(NULL, 0));
    hrt_handle key = hrt_push(mutator, hrt_get(first));
    for (size_t link = 0; link < 2 * COUNT; link++) {
        struct cell *value = new_cell(NULL, (intptr_t)link + 1);
        struct hrt_ephemeron *ephemeron = new_ephemeron(hrt_get(key), value);
        hrt_set(key, ephemeron->value);
        size_t index = link < COUNT ? link : 3 * COUNT - 1 - link;
        HRT_SET(mutator, (struct vector *)hrt_get(table), items[index], ephemeron);
    }
    hrt_pop(mutator, key);
    hrt_collect(mutator, HRT_MAJOR);
    const struct hrt_ephemeron *last = ((struct vector *)hrt_get(table))->items[COUNT];
    require(last->value);
    assert_int_equal(((struct cell *)last->value)->number, 2 * COUNT);
    hrt_pop(mutator, first);
    hrt_collect(mutator, HRT_MAJOR);
    assert_int_equal(statistics().survivor_bytes,
                     hrt_size_of(hrt_get(table)) + 2 * COUNT * sizeof *last);
}

static void resurrect(struct hrt_mutator *caller, void *object, void *handle) {
    hrt_set(handle, object);
    hrt_collect(caller, HRT_MAJOR);
}

static void count_queued(const struct hrt_event *event, void *count) {
    *(size_t *)count = event->queued_finalizers;
}

static void a_finalizer_waits_in_the_queue_and_may_keep_its_object(void **state) {
    (void)state;
    start("evacuate=always, poison");
    hrt_handle saved = hrt_push(mutator, new_list(4));
    assert_true(hrt_finalizer_add(mutator, hrt_get(saved), resurrect, saved, 0));
    assert_true(hrt_finalizer_add(mutator, hrt_get(saved), resurrect, saved, 0));
    hrt_handle weak = push_weak(hrt_get(saved));
    hrt_collect(mutator, HRT_MAJOR);
    assert_int_equal(hrt_finalizers_run(mutator), 0);

    size_t queued = 0;
    hrt_set_event_hook(count_queued, &queued);
    hrt_set(saved, NULL);
    hrt_collect(mutator, HRT_MAJOR);
    hrt_collect(mutator, HRT_MAJOR);
    hrt_set_event_hook(NULL, NULL);
    assert_int_equal(queued, 2);
    assert_null(target_of(weak));
    assert_null(hrt_get(saved));
    assert_heap_valid();
    assert_int_equal(hrt_finalizers_run(mutator), 2);
    assert_list(hrt_get(saved), 4);

    hrt_set(saved, NULL);
    hrt_collect(mutator, HRT_MAJOR);
    assert_int_equal(hrt_finalizers_run(mutator), 0);
    assert_int_equal(statistics().survivor_bytes, sizeof(struct hrt_weak));
}

static void add_number(void *object, void *total) {
    *(intptr_t *)total += ((struct cell *)object)->number;
}

static void each_destructor_runs_once(void **state) {
    start("nursery=64K");
    static intptr_t total;
    hrt_handle kept = hrt_push(mutator, NULL);
    for (intptr_t number = 1; number <= 20000; number++) {
        struct cell *cell = new_cell(number % 4 == 0 ? hrt_get(kept) : NULL, number);
        assert_true(hrt_destructor_add(mutator, cell, add_number, &total, 0));
        if (number % 4 == 0) {
            hrt_set(kept, cell);
        }
    }
    hrt_collect(mutator, HRT_COMPACT);
    assert_int_equal(total, 20000 * 20001 / 2 - 4 * (5000 * 5001 / 2));
    assert_false(hrt_destructor_add(mutator, &total, add_number, &total, 0));
    stop_heap(state);
    assert_int_equal(total, 20000 * 20001 / 2);
}

/* Each holder lives long enough to grow old, so only major collections free its bytes. */
static void external_bytes_bring_collections_forward(void **state) {
    (void)state;
    start("");
    hrt_handle recent = hrt_push(mutator, new_vector(8));
    uint64_t most = 0;
    for (size_t round = 0; round < 2000; round++) {
        struct cell *holder = new_cell(NULL, 0);
        assert_true(hrt_destructor_add(mutator, holder, NULL, NULL, 4 * MIB));
        HRT_SET(mutator, (struct vector *)hrt_get(recent), items[round % 8], holder);
        uint64_t external = hrt_get_statistics().external_bytes;
        most = external > most ? external : most;
    }
    assert_in_range(most, 32 * MIB, 128 * MIB);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        heap_test(a_weak_reference_follows_its_target_until_it_dies),
        heap_test(a_value_does_not_keep_its_own_key),
        heap_test_with(a_long_chain_of_ephemerons_resolves_in_either_order, ""),
        heap_test_with(a_long_chain_of_ephemerons_resolves_in_either_order, "evacuate=always"),
        heap_test(a_finalizer_waits_in_the_queue_and_may_keep_its_object),
        heap_test(each_destructor_runs_once),
        heap_test(external_bytes_bring_collections_forward),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
