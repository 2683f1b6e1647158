/* The local stack, regions, and how locals and the heap work together. */
#include "cells.h"

#include "support/random.h"
#include "support/testing.h"

#include <sys/mman.h>
#include <unistd.h>

#define CELL_BYTES (cell_type->bytes)
#define MIB ((size_t)1 << 20)

static void assert_counts_down(const struct cell *list, size_t length) {
    for (; list; list = list->next) {
        require(list->number == length--);
    }
    assert_int_equal(length, 0);
}

static void an_end_frees_its_own_locals_only(void **state) {
    (void)state;
    start_heap("");
    hrt_region outer = hrt_region_begin(mutator);
    struct cell *kept = new_local_list(3);
    hrt_region inner = hrt_region_begin(mutator);
    struct cell *first = new_cell(HRT_LOCAL, kept, 4);
    assert_int_equal(statistics().open_regions, 2);
    assert_int_equal(inner.serial, outer.serial + 1);
    assert_contains(inner.site.text, "an_end_frees_its_own_locals_only (test_locals.c:");
    hrt_region_end(mutator, inner);

    struct cell *blank = hrt_alloc_in(mutator, HRT_LOCAL, cell_type);
    assert_ptr_equal(blank, first);
    assert_null(blank->next);
    assert_counts_down(kept, 3);
    assert_true(hrt_is_local(mutator, kept));
    assert_false(hrt_is_local(mutator, new_cell(HRT_HEAP, NULL, 0)));
    hrt_region_end(mutator, outer);

    assert_int_equal(statistics().regions, 2);
    assert_int_equal(statistics().bytes_in_use, 0);
    assert_int_equal(statistics().allocated_bytes, 5 * CELL_BYTES);
    assert_int_equal(statistics().high_water_bytes, 4 * CELL_BYTES);
}

static int leave_a_block(int way) {
    for (int i = 0; i < 2; i++) {
        HRT_REGION(mutator, region);
        new_local_list(2);
        if (way == 0) {
            return 0;
        }
        if (way == 1) {
            break;
        }
        if (way == 2) {
            continue;
        }
        if (way == 3) {
            goto out;
        }
    }
out:
    return 1;
}

static void a_block_ends_its_region_on_every_way_out(void **state) {
    (void)state;
    start_heap("check_regions");
    for (int way = 0; way < 5; way++) {
        leave_a_block(way);
        assert_int_equal(statistics().open_regions, 0);
        assert_int_equal(statistics().bytes_in_use, 0);
    }
    assert_int_equal(statistics().regions, 7);
}

static struct cell *return_a_local(void) {
    HRT_REGION(mutator, region);
    uintptr_t length = new_local_list(1000)->number;
    hrt_exclave(&region);
    return new_cell(HRT_LOCAL, NULL, length);
}

static void exclave_allocates_in_the_outer_region(void **state) {
    (void)state;
    start_heap("check_regions");
    HRT_REGION(mutator, region);
    assert_int_equal(return_a_local()->number, 1000);
    assert_int_equal(statistics().open_regions, 1);
    assert_int_equal(statistics().bytes_in_use, CELL_BYTES);
}

static __attribute__((noinline)) void descend(jmp_buf target, int depth) {
    HRT_REGION(mutator, region);
    hrt_push(mutator, new_local_list(50));
    if (depth == 0) {
        longjmp(target, 1);
    }
    if (depth > 0) {
        descend(target, depth - 1);
    }
}

static void catch_from(int depth) {
    jmp_buf target;
    if (setjmp(target) == 0) {
        descend(target, depth);
    }
}

static void unwinding_ends_what_longjmp_passed_by(void **state) {
    (void)state;
    start_heap("");
    HRT_REGION(mutator, region);
    struct cell *kept = new_local_list(2);
    hrt_unwind_point point = hrt_unwind_point_save(mutator);
    catch_from(300);
    assert_int_equal(statistics().open_regions, 302);
    hrt_unwind(mutator, point);
    assert_int_equal(statistics().open_regions, 1);
    assert_int_equal(statistics().bytes_in_use, 2 * CELL_BYTES);
    assert_ptr_equal(hrt_shadow_mark(mutator), point.shadow_mark);
    assert_counts_down(kept, 2);
}

static void a_cursor_in_a_register_crosses_arenas(void **state) {
    (void)state;
    start_heap("");
    HRT_REGION(mutator, region);
    struct cell *list = NULL;
    hrt_local_cursor cursor = hrt_local_cursor_load(mutator);
    for (uintptr_t i = 1; i <= 10000; i++) {
        list =
            HRT_MAKE_LOCAL_AT(mutator, &cursor, cell_type, struct cell, .next = list, .number = i);
    }
    hrt_local_cursor_save(mutator, cursor);
    assert_int_equal(statistics().bytes_in_use, 10000 * CELL_BYTES);
    assert_counts_down(list, 10000);
}

static bool is_resident(const void *address) {
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    unsigned char state = 0;
    require(mincore((void *)((uintptr_t)address & -page), 1, &state) == 0);
    return state & 1;
}

static const struct cell *fill_a_region(size_t bytes) {
    HRT_REGION(mutator, region);
    struct cell *list = new_local_list(bytes / CELL_BYTES);
    assert_counts_down(list, bytes / CELL_BYTES);
    assert_true(is_resident(list));
    return list;
}

static void memory_is_given_back_unless_a_loop_needs_it(void **state) {
    (void)state;
    start_heap("");
    assert_false(is_resident(fill_a_region(32 * MIB)));
    assert_in_range(statistics().resident_bytes, 1, 8 * MIB);

    assert_true(is_resident(fill_a_region(32 * MIB)));
    for (int i = 0; i < 50000; i++) {
        HRT_REGION(mutator, region);
        new_local_list(1);
    }
    assert_in_range(statistics().resident_bytes, 1, 8 * MIB);

    const struct cell *last = fill_a_region(32 * MIB);
    hrt_locals_trim(mutator);
    assert_false(is_resident(last));
    assert_in_range(statistics().resident_bytes, 1, 2 * MIB);
}

static void the_limit_fails_cleanly(void **state) {
    start_heap(*state);
    for (int round = 0; round < 3; round++) {
        HRT_REGION(mutator, region);
        size_t count = 0;
        while (hrt_alloc_in(mutator, HRT_LOCAL, cell_type)) {
            count++;
        }
        assert_int_equal(count, MIB / CELL_BYTES);
        hrt_collect(mutator, HRT_MAJOR);
    }
    HRT_REGION(mutator, region);
    assert_null(hrt_text_new_in(mutator, HRT_LOCAL, text_type, NULL, MIB));
    assert_null(hrt_text_new_in(mutator, HRT_LOCAL, text_type, NULL, SIZE_MAX));
    assert_non_null(hrt_text_new_in(mutator, HRT_LOCAL, text_type, NULL, MIB - 64));
}

static void the_region_stack_has_a_limit_too(void **state) {
    (void)state;
    start_heap("local_limit=64K");
    hrt_region region;
    do {
        region = hrt_region_begin(mutator);
    } while (region.serial != 0);
    uint64_t open = statistics().open_regions;
    assert_in_range(open, 1000, 5000);
    hrt_region_end(mutator, region);
    assert_int_equal(statistics().open_regions, open);
    assert_int_equal(statistics().faults, 0);
}

static void locals_keep_their_alignment(void **state) {
    (void)state;
    start_heap("");
    HRT_REGION(mutator, region);
    for (size_t alignment = 16; alignment <= 64; alignment *= 2) {
        const struct hrt_type *type = register_type((struct hrt_type_spec){
            "aligned", HRT_STRUCT(struct cell, cell_fields), .alignment = alignment});
        for (size_t i = 0; i < 1000; i++) {
            hrt_text_new_in(mutator, HRT_LOCAL, text_type, NULL, i % 50);
            void *made = HRT_MAKE_IN(mutator, HRT_LOCAL, type, struct cell, .number = i);
            assert_int_equal((uintptr_t)made % alignment, 0);
            assert_int_equal((uintptr_t)hrt_alloc_in(mutator, HRT_LOCAL, type) % alignment, 0);
        }
    }
    hrt_collect(mutator, HRT_MAJOR);
}

static void what_needs_the_collector_cannot_be_local(void **state) {
    (void)state;
    start_heap("");
    const struct hrt_type *weak = register_type(
        (struct hrt_type_spec){"weak", HRT_STRUCT(struct cell, cell_fields), .kind = HRT_WEAK});
    assert_null(hrt_alloc_in(mutator, HRT_LOCAL, weak));
    assert_non_null(hrt_alloc_in(mutator, HRT_HEAP, weak));
}

static void locals_hold_the_heap_and_follow_it(void **state) {
    (void)state;
    start_heap("evacuate=always, poison");
    HRT_REGION(mutator, region);
    struct cell *local = new_cell(HRT_LOCAL, new_cell(HRT_HEAP, NULL, 42), 0);
    const struct cell *before = local->next;
    hrt_collect(mutator, HRT_MAJOR);
    assert_ptr_not_equal(local->next, before);
    assert_int_equal(local->next->number, 42);
}

static void a_copy_keeps_sharing_cycles_and_heap_parts(void **state) {
    (void)state;
    start_heap("check_regions, stress=1, evacuate=always, poison");
    hrt_region region = hrt_region_begin(mutator);
    hrt_handle shared = hrt_push(mutator, new_cell(HRT_HEAP, NULL, 7));
    struct cell *list = new_local_list(3);
    HRT_SET(mutator, list, other, list->next->next);
    HRT_SET(mutator, list->next, other, hrt_get(shared));
    HRT_SET(mutator, list->next->next, other, list);
    hrt_handle handle = hrt_push(mutator, hrt_copy_to_heap(mutator, list));
    hrt_region_end(mutator, region);
    hrt_collect(mutator, HRT_MAJOR);

    struct cell *copy = hrt_get(handle);
    assert_counts_down(copy, 3);
    assert_ptr_equal(copy->other, copy->next->next);
    assert_ptr_equal(copy->next->other, hrt_get(shared));
    assert_ptr_equal(copy->next->next->other, copy);
    assert_ptr_equal(hrt_copy_to_heap(mutator, copy), copy);
    assert_null(hrt_copy_to_heap(mutator, NULL));
}

static void a_copy_keeps_tags_floats_and_elements(void **state) {
    (void)state;
    struct row {
        hrt_long_header header;
        double weight;
        uintptr_t items[];
    };
    static const struct hrt_field fields[] = {HRT_FIELD(struct row, weight, HRT_FLOAT),
                                              HRT_ELEMENTS(struct row, items, HRT_TAGGED)};
    static const struct decode_scheme scheme = DECODE_DYNTAGGEDREF(2, 0x5);
    start_heap("check_regions");
    const struct hrt_type *type = register_type((struct hrt_type_spec){
        "row", HRT_STRUCT(struct row, fields), .kind = HRT_ARRAY, .scheme = &scheme});
    HRT_REGION(mutator, region);
    uintptr_t text = (uintptr_t)hrt_text_new_in(mutator, HRT_LOCAL, text_type, "local text", 10);
    struct row *row = hrt_alloc_array_in(mutator, HRT_LOCAL, type, 4);
    row->weight = 1.5;
    memcpy(row->items, (uintptr_t[]){text | 1, 2, text, text | 2}, 4 * sizeof text);

    const struct row *copy = hrt_copy_to_heap(mutator, row);
    assert_true(copy->weight == 1.5);
    assert_int_equal(copy->items[0], text | 1);
    assert_int_equal(copy->items[1], 2);
    assert_int_not_equal(copy->items[2], text);
    assert_int_equal(copy->items[3], copy->items[2] | 2);
    assert_string_equal(((const struct hrt_text *)copy->items[2])->bytes, "local text");
}

static void the_innermost_region_knows_its_own(void **state) {
    (void)state;
    start_heap("");
    struct cell *outside = new_local_list(1);
    assert_false(hrt_innermost_region_holds(mutator, outside));
    HRT_REGION(mutator, region);
    for (struct cell *cell = new_local_list(10000); cell; cell = cell->next) {
        require(hrt_innermost_region_holds(mutator, cell));
    }
    assert_false(hrt_innermost_region_holds(mutator, outside));
    assert_false(hrt_innermost_region_holds(mutator, new_cell(HRT_HEAP, NULL, 1)));
    assert_false(hrt_innermost_region_holds(mutator, NULL));
}

static void a_record_keeps_its_long_header(void **state) {
    (void)state;
    struct wide {
        hrt_long_header header;
        struct cell *cell;
        double weight;
    };
    static const struct hrt_field fields[] = {HRT_FIELD(struct wide, cell, HRT_POINTER),
                                              HRT_FIELD(struct wide, weight, HRT_FLOAT)};
    start_heap("evacuate=always, poison");
    const struct hrt_type *type =
        register_type((struct hrt_type_spec){"wide", HRT_STRUCT(struct wide, fields)});
    HRT_REGION(mutator, region);
    struct cell *cell = new_cell(HRT_HEAP, NULL, 1);
    struct wide *wide = HRT_MAKE_IN(mutator, HRT_LOCAL, type, struct wide, .cell = cell);
    assert_memory_equal(wide, type->header, sizeof wide->header);
    hrt_collect(mutator, HRT_MAJOR);
    assert_counts_down(wide->cell, 1);
}

static void a_long_list_is_copied_or_refused(void **state) {
    (void)state;
    start_heap("heap_size=16M");
    HRT_REGION(mutator, region);
    assert_null(hrt_copy_to_heap(mutator, new_local_list(20 * MIB / CELL_BYTES)));
    assert_counts_down(hrt_copy_to_heap(mutator, new_local_list(200000)), 200000);
}

struct model_region {
    hrt_region region;
    struct cell *cells; /* each holds a heap cell of the same number */
    size_t cell_count;
    uint64_t bytes;
};

static void check_model(const struct model_region *model) {
    assert_counts_down(model->cells, model->cell_count);
    for (const struct cell *cell = model->cells; cell; cell = cell->next) {
        require(cell->other->number == cell->number);
    }
}

static void random_use_agrees_with_a_model(void **state) {
    enum {
        MAX_DEPTH = 12
    };
    start_heap(*state);
    struct model_region stack[MAX_DEPTH] = {0};
    size_t depth = 0;
    uint64_t in_use = 0;
    uint64_t seed = 5;
    for (int step = 0; step < 20000; step++) {
        uint64_t choice = random_below(&seed, 100);
        if (depth == 0 || (choice < 15 && depth < MAX_DEPTH)) {
            stack[depth++] = (struct model_region){.region = hrt_region_begin(mutator)};
            continue;
        }
        struct model_region *top = &stack[depth - 1];
        if (choice < 32) {
            check_model(top);
            hrt_region_end(mutator, top->region);
            in_use -= top->bytes;
            depth--;
        } else if (choice < 50) {
            size_t length = random_below(&seed, (uint64_t)2 << random_below(&seed, 22));
            size_t bytes =
                hrt_size_of(hrt_text_new_in(mutator, HRT_LOCAL, text_type, NULL, length));
            top->bytes += bytes;
            in_use += bytes;
        } else {
            top->cells = new_cell(HRT_LOCAL, top->cells, ++top->cell_count);
            HRT_SET(mutator, top->cells, other, new_cell(HRT_HEAP, NULL, top->cell_count));
            top->bytes += CELL_BYTES;
            in_use += CELL_BYTES;
        }
        require(statistics().bytes_in_use == in_use);
    }
    assert_true(collections() > 20);
}

#define TEST(function) cmocka_unit_test_teardown(function, stop_heap)
#define TEST_WITH(function, options)                                                               \
    cmocka_unit_test_prestate_setup_teardown(function, NULL, stop_heap, (char[]){options})

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_end_frees_its_own_locals_only),
        TEST(a_block_ends_its_region_on_every_way_out),
        TEST(exclave_allocates_in_the_outer_region),
        TEST(unwinding_ends_what_longjmp_passed_by),
        TEST(a_cursor_in_a_register_crosses_arenas),
        TEST(memory_is_given_back_unless_a_loop_needs_it),
        TEST_WITH(the_limit_fails_cleanly, "local_limit=1M"),
        TEST_WITH(the_limit_fails_cleanly, "local_limit=1M, check_regions"),
        TEST(the_region_stack_has_a_limit_too),
        TEST(locals_keep_their_alignment),
        TEST(what_needs_the_collector_cannot_be_local),
        TEST(locals_hold_the_heap_and_follow_it),
        TEST(a_copy_keeps_sharing_cycles_and_heap_parts),
        TEST(a_copy_keeps_tags_floats_and_elements),
        TEST(the_innermost_region_knows_its_own),
        TEST(a_record_keeps_its_long_header),
        TEST(a_long_list_is_copied_or_refused),
        TEST_WITH(random_use_agrees_with_a_model, "stress=100, poison"),
        TEST_WITH(random_use_agrees_with_a_model, "stress=100, evacuate=always, check_regions"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
