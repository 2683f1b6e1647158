/* Allocation, generations, evacuation and the heap's size. */
#include "fixture.h"

#include <stdio.h>
#include <unistd.h>

static size_t process_resident_bytes(void) {
    FILE *file = fopen("/proc/self/statm", "r");
    size_t pages = 0;
    require(file && fscanf(file, "%*u %zu", &pages) == 1);
    fclose(file);
    return pages * (size_t)getpagesize();
}

static void objects_start_as_zeros_in_reused_memory(void **state) {
    (void)state;
    start_heap("heap_size=1M");
    for (size_t round = 0; round < 2000; round++) {
        size_t length = round * 37 % 20000;
        struct hrt_text *text = hrt_text_new(mutator, text_type, NULL, length);
        require(text && text->length == length);
        for (size_t index = 0; index <= length; index++) {
            require(text->bytes[index] == 0);
        }
        memset(text->bytes, 0xff, length);
        struct vector *vector = new_vector(round % 40);
        for (size_t index = 0; index < round % 40; index++) {
            require(!vector->items[index]);
        }
        struct cell *cell = hrt_alloc(mutator, cell_type);
        require(cell && !cell->next && cell->number == 0);
    }
    assert_true(collections() > 10);
}

static void the_cursor_can_live_in_a_register(void **state) {
    (void)state;
    start_heap("nursery=64K, evacuate=always");
    hrt_cursor cursor = hrt_cursor_load(mutator);
    struct cell *list = NULL;
    for (intptr_t number = 0; number < 20000; number++) {
        list =
            HRT_MAKE_AT(mutator, &cursor, cell_type, struct cell, .next = list, .number = number);
    }
    hrt_cursor_save(mutator, cursor);
    assert_list(list, 20000);
    assert_true(statistics().evacuated_bytes > 0);
}

static void a_minor_collection_leaves_the_old_alone(void **state) {
    (void)state;
    start_heap("");
    hrt_handle old = hrt_push(mutator, new_list(100));
    hrt_collect(mutator, HRT_MINOR);
    HRT_SET(mutator, (struct cell *)hrt_get(old), next, new_list(5));
    churn(10 * KIB);
    hrt_collect(mutator, HRT_MINOR);
    assert_int_equal(statistics().survivor_bytes, 105 * sizeof(struct cell));
    hrt_collect(mutator, HRT_MAJOR);
    assert_int_equal(statistics().survivor_bytes, 6 * sizeof(struct cell));
    assert_list(((struct cell *)hrt_get(old))->next, 5);
    assert_int_equal(statistics().allocated_bytes, (105 + 427) * sizeof(struct cell));
}

static void endless_stores_take_bounded_memory(void **state) {
    (void)state;
    start_heap("");
    hrt_handle old = hrt_push(mutator, new_vector(2));
    hrt_collect(mutator, HRT_MINOR);
    struct cell *young = new_list(3);
    struct vector *vector = hrt_get(old);
    for (int round = 0; round < 3 * MIB; round++) {
        HRT_SET(mutator, vector, items[0], young);
        HRT_SET(mutator, vector, items[0], NULL);
    }
    HRT_SET(mutator, vector, items[1], young);
    assert_true(mutator->shared.remembered.count.word <= 2 * MIB);
    churn(MIB / 2);
    assert_int_equal(statistics().major_collections, 1);
    assert_list(((struct vector *)hrt_get(old))->items[1], 3);
}

static void the_nursery_follows_survival(void **state) {
    (void)state;
    start_heap("heap_size=64M");
    churn(8 * MIB);
    uint64_t small = statistics().nursery_bytes;
    hrt_handle list = hrt_push(mutator, new_list(400000));
    assert_true(statistics().nursery_bytes >= 8 * small);

    /* With this many roots it looks for no lull, so full cycles run. */
    for (int count = 0; count < 300; count++) {
        hrt_push(mutator, NULL);
    }
    churn(200 * (size_t)MIB);
    assert_true(statistics().nursery_bytes <= 4 * small);
    assert_list(hrt_get(list), 400000);
}

static void collections_fall_between_phases(void **state) {
    (void)state;
    enum {
        CELLS = 500000,
        PHASES = 12
    };
    start_heap("heap_size=256M");
    assert_list(new_list(CELLS), CELLS);
    uint64_t promoted = statistics().survivor_bytes;
    uint64_t before = collections();
    for (int phase = 0; phase < PHASES; phase++) {
        hrt_handle first = hrt_push(mutator, new_cell(NULL, 0));
        assert_list(new_list(CELLS), CELLS);
        hrt_pop(mutator, first);
    }
    assert_true(collections() - before >= PHASES / 2);
    assert_true(statistics().survivor_bytes < promoted + MIB);
    assert_true(hrt_get_statistics().resident_bytes < 48 * MIB);
}

static void no_shape_overflows_the_marker(void **state) {
    (void)state;
    enum {
        COUNT = 2000000
    };
    start_heap("");
    hrt_handle deep = hrt_push(mutator, new_list(COUNT));
    hrt_handle wide = hrt_push(mutator, new_vector(COUNT));
    const struct hrt_type *empty = must_register((struct hrt_type_spec){.name = "empty"});
    for (size_t index = 0; index < COUNT; index++) {
        HRT_SET(mutator, (struct vector *)hrt_get(wide), items[index], hrt_alloc(mutator, empty));
    }
    hrt_collect(mutator, HRT_MAJOR);
    assert_int_equal(statistics().survivor_bytes,
                     COUNT * (sizeof(struct cell) + 8) + hrt_size_of(hrt_get(wide)));
    assert_list(hrt_get(deep), COUNT);
}

/* Leaves one cell in `stride` of a long list. */
static hrt_handle sparse_list(intptr_t kept, intptr_t stride) {
    hrt_handle list = hrt_push(mutator, new_list(kept * stride));
    hrt_collect(mutator, HRT_MAJOR);
    for (struct cell *cell = hrt_get(list); cell; cell = cell->next) {
        struct cell *next = cell;
        for (intptr_t skipped = 0; skipped < stride; skipped++) {
            next = next->next;
        }
        cell->number /= stride;
        HRT_SET(mutator, cell, next, next);
    }
    return list;
}

static void evacuation_makes_room_for_a_large_object(void **state) {
    (void)state;
    start_heap("heap_size=8M");
    hrt_handle list = sparse_list(10000, 30);
    assert_int_equal(hrt_length(new_vector(6 * MIB / sizeof(void *))), 6 * MIB / sizeof(void *));
    assert_list(hrt_get(list), 10000);
    assert_true(hrt_get_statistics().resident_bytes <= 8 * MIB);
}

/* Blocks of a few big survivors, or with a pin, would use up the reserve and free nothing. */
static void compaction_finds_the_blocks_worth_emptying(void **state) {
    enum {
        VECTORS = 800,
        STRIDE = 101
    };
    start_heap(*state);
    hrt_handle made = hrt_push(mutator, new_vector(VECTORS));
    for (size_t index = 0; index < VECTORS; index++) {
        HRT_SET(mutator, (struct vector *)hrt_get(made), items[index * STRIDE % VECTORS],
                new_vector(1000));
    }
    hrt_handle list = sparse_list(100000, 4);
    for (struct cell *cell = hrt_get(list); cell; cell = cell->next) {
        assert_true(cell->number > 5000 || cell->number % 100 != 0 || hrt_pin(cell));
    }
    churn(32 * MIB);
    assert_non_null(hrt_alloc_array(mutator, vector_type, 5 * MIB / sizeof(void *)));
    assert_list(hrt_get(list), 100000);
    assert_heap_valid();
}

static void scattered_young_survivors_are_gathered(void **state) {
    (void)state;
    enum {
        KEPT = 40000
    };
    start_heap("heap_size=32M");
    hrt_handle list = hrt_push(mutator, NULL);
    for (intptr_t number = 0; number < KEPT; number++) {
        hrt_set(list, new_cell(hrt_get(list), number));
        churn(KIB);
    }
    assert_int_equal(statistics().major_collections, 0);
    assert_true(statistics().evacuated_bytes > KEPT / 2 * sizeof(struct cell));
    assert_true(hrt_get_statistics().resident_bytes < 16 * MIB);
    assert_list(hrt_get(list), KEPT);
    assert_heap_valid();
}

static void without_evacuation_nothing_moves(void **state) {
    (void)state;
    start_heap("heap_size=8M, evacuate=never");
    hrt_handle list = sparse_list(10000, 30);
    void *before = hrt_get(list);
    assert_null(hrt_alloc_array(mutator, vector_type, 6 * MIB / sizeof(void *)));
    churn(16 * MIB);
    assert_ptr_equal(hrt_get(list), before);
    assert_list(hrt_get(list), 10000);
}

static void pins_hold_objects_alive_and_in_place(void **state) {
    (void)state;
    enum {
        COUNT = 500
    };
    start_heap("evacuate=always, poison");
    struct cell *pinned[COUNT];
    for (intptr_t index = 0; index < COUNT; index++) {
        pinned[index] = new_list(2);
        assert_true(hrt_pin(pinned[index]) && hrt_pin(pinned[index]));
    }
    for (size_t index = 0; index < COUNT; index++) {
        assert_true(hrt_unpin(pinned[index]) && (index % 2 == 0 || hrt_unpin(pinned[index])));
    }
    hrt_collect(mutator, HRT_MAJOR);
    assert_int_equal(statistics().survivor_bytes, COUNT * sizeof(struct cell));
    assert_int_equal(statistics().evacuated_bytes, COUNT / 2 * sizeof(struct cell));
    for (size_t index = 0; index < COUNT; index += 2) {
        assert_list(pinned[index], 2);
        assert_true(hrt_unpin(pinned[index]));
        assert_false(hrt_unpin(pinned[index]) || hrt_unpin(pinned[index + 1]));
    }
    assert_false(hrt_pin(NULL) || hrt_pin(pinned));
}

static void a_stack_root_ends_at_its_top(void **state) {
    (void)state;
    start_heap("evacuate=always");
    struct cell *stack[3] = {NULL, NULL, NULL};
    struct cell **top = stack;
    assert_true(
        hrt_root_register(&(struct hrt_root_spec){.name = "stack", .slots = stack, .end = &top}));
    for (intptr_t length = 1; length <= 3; length++) {
        struct cell *list = new_list(length);
        *top++ = list;
    }
    top--;
    hrt_collect(mutator, HRT_MAJOR);
    assert_int_equal(statistics().survivor_bytes, 3 * sizeof(struct cell));
    assert_list(stack[1], 2);
    assert_true(hrt_root_remove(stack));
    assert_false(hrt_root_remove(stack));
    hrt_collect(mutator, HRT_MAJOR);
    assert_int_equal(statistics().survivor_bytes, 0);
}

/* Each variable is registered twice, and the oldest go first, which leaves gaps to close. */
static void roots_come_and_go_in_any_order(void **state) {
    (void)state;
    enum {
        COUNT = 3000
    };
    start_heap("evacuate=always, poison");
    static struct cell *variables[COUNT];
    for (size_t index = 0; index < 2 * COUNT; index++) {
        assert_true(hrt_root_add("variable", &variables[index % COUNT]));
        variables[index % COUNT] = new_cell(NULL, (intptr_t)(index % COUNT));
    }
    for (size_t index = 0; index < 2 * COUNT; index++) {
        size_t chosen = index % COUNT;
        assert_true((index >= COUNT && chosen % 10 == 0) || hrt_root_remove(&variables[chosen]));
    }
    assert_false(hrt_root_remove(&variables[1]));
    hrt_collect(mutator, HRT_MAJOR);
    assert_int_equal(statistics().survivor_bytes, COUNT / 10 * sizeof(struct cell));
    for (size_t index = 0; index < COUNT; index += 10) {
        assert_int_equal(variables[index]->number, index);
    }
    assert_heap_valid();
}

static void a_young_pin_outlives_minor_collections(void **state) {
    (void)state;
    start_heap("poison");
    hrt_handle list = hrt_push(mutator, new_list(1000));
    for (struct cell *cell = hrt_get(list); cell; cell = cell->next) {
        assert_true(hrt_pin(cell));
    }
    hrt_collect(mutator, HRT_MINOR);
    for (struct cell *cell = hrt_pop(mutator, list); cell; cell = cell->next) {
        assert_true(hrt_unpin(cell));
    }
    struct cell *young = new_list(2);
    assert_true(hrt_pin(young));
    churn(4 * MIB);
    hrt_collect(mutator, HRT_COMPACT);
    assert_int_equal(statistics().survivor_bytes, 2 * sizeof(struct cell));
    assert_list(young, 2);
    assert_true(hrt_unpin(young));
}

static void a_growing_heap_gives_memory_back(void **state) {
    (void)state;
    start_heap("sites");
    hrt_handle small = hrt_push(mutator, new_list(2000000));
    hrt_push(mutator, hrt_text_new(mutator, text_type, NULL, 48 * MIB));
    memset(((struct hrt_text *)hrt_get(small + 1))->bytes, 1, 48 * MIB);
    size_t before = process_resident_bytes();
    hrt_shadow_unwind(mutator, small);
    hrt_collect(mutator, HRT_MAJOR);
    assert_true(hrt_get_statistics().resident_bytes <= 16 * MIB);
    assert_true(process_resident_bytes() + 64 * MIB < before);
    hrt_collect(mutator, HRT_COMPACT);
    assert_int_equal(hrt_get_statistics().resident_bytes, 0);
    size_t tables = 2000000 * sizeof(struct cell) / 4;
    assert_true(process_resident_bytes() + 90 * MIB + tables < before);
}

static intptr_t fill_heap(hrt_handle list) {
    intptr_t length = 0;
    for (struct cell *cell; (cell = HRT_MAKE(mutator, cell_type, struct cell, .next = hrt_get(list),
                                                                              .number = length));) {
        hrt_set(list, cell);
        length++;
    }
    return length;
}

static void running_out_leaves_the_heap_valid(void **state) {
    start_heap(*state);
    hrt_handle list = hrt_push(mutator, NULL);
    intptr_t length = fill_heap(list);
    assert_in_range(length * sizeof(struct cell), 19 * MIB, 20 * MIB);
    assert_null(hrt_alloc_array(mutator, vector_type, MIB));
    assert_null(hrt_alloc_array(mutator, vector_type, SIZE_MAX));
    assert_null(hrt_text_new(mutator, text_type, NULL, SIZE_MAX));
    assert_list(hrt_get(list), length);
    assert_heap_valid();
    hrt_set(list, NULL);
    new_vector(2 * MIB);
}

static bool drop_list(struct hrt_mutator *caller, size_t bytes, void *list) {
    assert_ptr_equal(caller, mutator);
    assert_int_equal(bytes, sizeof(struct cell));
    bool had_one = hrt_get(list) != NULL;
    hrt_set(list, NULL);
    return had_one;
}

static void the_out_of_memory_hook_can_make_room(void **state) {
    (void)state;
    start_heap("heap_size=1M");
    hrt_handle ballast = hrt_push(mutator, new_list(30000));
    hrt_set_out_of_memory_hook(drop_list, ballast);
    hrt_handle list = hrt_push(mutator, NULL);
    intptr_t length = fill_heap(list);
    assert_true(length > 30000);
    assert_list(hrt_get(list), length);
}

static void record_event(const struct hrt_event *event, void *next) {
    *(*(struct hrt_event **)next)++ = *event;
}

static void events_bracket_each_collection(void **state) {
    (void)state;
    start_heap("stress=3");
    struct hrt_event events[4];
    struct hrt_event *next = events;
    hrt_set_event_hook(record_event, &next);
    new_list(5);
    hrt_collect(mutator, HRT_MAJOR);
    require(next == events + 4);
    for (size_t index = 0; index < 4; index++) {
        assert_int_equal(events[index].kind,
                         index % 2 ? HRT_EVENT_AFTER_COLLECTION : HRT_EVENT_BEFORE_COLLECTION);
        assert_int_equal(events[index].collection, index < 2 ? HRT_MINOR : HRT_MAJOR);
    }
    assert_int_equal(events[1].pause_ns + events[3].pause_ns, statistics().total_pause_ns);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        heap_test(objects_start_as_zeros_in_reused_memory),
        heap_test(the_cursor_can_live_in_a_register),
        heap_test(a_minor_collection_leaves_the_old_alone),
        heap_test(endless_stores_take_bounded_memory),
        heap_test(the_nursery_follows_survival),
        heap_test(collections_fall_between_phases),
        heap_test(no_shape_overflows_the_marker),
        heap_test(evacuation_makes_room_for_a_large_object),
        heap_test_with(compaction_finds_the_blocks_worth_emptying, "heap_size=16M"),
        heap_test_with(compaction_finds_the_blocks_worth_emptying,
                       "heap_size=16M, evacuate=always"),
        heap_test(scattered_young_survivors_are_gathered),
        heap_test(without_evacuation_nothing_moves),
        heap_test(pins_hold_objects_alive_and_in_place),
        heap_test(a_stack_root_ends_at_its_top),
        heap_test(roots_come_and_go_in_any_order),
        heap_test(a_young_pin_outlives_minor_collections),
        heap_test(a_growing_heap_gives_memory_back),
        heap_test_with(running_out_leaves_the_heap_valid, "heap_size=20M"),
        heap_test_with(running_out_leaves_the_heap_valid, "max_heap=20M"),
        heap_test(the_out_of_memory_hook_can_make_room),
        heap_test(events_bracket_each_collection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
