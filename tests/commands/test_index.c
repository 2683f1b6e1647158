/* The object index against a plain list of addresses. */
#include "support/random.h"
#include "support/testing.h"

#include "core/index.h"

#include <sys/mman.h>

enum {
    MEMORY_BYTES = 16 << 20,
    ROUNDS = 20
};

typedef VECTOR(uint64_t) address_list;

/* Areas that touch, lie close, or are far enough apart to start a new extent. */
static void add_random_areas(struct index *index, uint64_t base, uint64_t *seed) {
    static const uint64_t gaps[] = {0, 0, 8, 4096, 1 << 20};
    for (uint64_t offset = 0; offset < MEMORY_BYTES - (1 << 16);) {
        uint64_t size = 8 + 8 * random_below(seed, 2000);
        struct area area = {.range = {heap_addr_of(base + offset), size}};
        require(vector_push(&index->areas, area));
        offset += size + gaps[random_below(seed, COUNT_OF(gaps))];
    }
}

static void add_random_objects(struct index *index, address_list *expected, uint64_t *seed) {
    for (size_t i = 0; i < index->areas.count; i++) {
        const struct area *area = &index->areas.items[i];
        uint64_t spacing = UINT64_C(1) << random_below(seed, 12);
        for (uint64_t offset = 8 * random_below(seed, spacing); offset < area->range.size;
             offset += 8 + 8 * random_below(seed, spacing)) {
            heap_addr address = heap_addr_plus(area->range.start, offset);
            index_add_object(index, area, address);
            require(vector_push(expected, address.raw));
        }
    }
}

static void expect_lookups(const struct index *index, const address_list *expected) {
    const struct extent *extent = index->extents.items;
    for (heap_id id = 0; id < expected->count; id++) {
        heap_addr address = heap_addr_of(expected->items[id]);
        struct object_ref ref = index_ref(index, id);
        assert_int_equal(ref.address.raw, address.raw);
        assert_int_equal((uintptr_t)ref.bytes, address.raw);
        assert_int_equal(index_rank(index, index_find(index, address, &extent)), id);
        assert_int_equal(index_find(index, heap_addr_plus(address, 4), &extent), INDEX_NOWHERE);
        assert_int_equal(index_count_below(index, address), id);
        assert_int_equal(index_count_below(index, heap_addr_plus(address, 1)), id + 1);
        assert_int_equal(index_count_below(index, heap_addr_plus(address, 8)), id + 1);
        assert_true(heap_range_contains(index_area_at(index, address)->range, address));
    }
    assert_int_equal(index_count_below(index, heap_addr_of(0)), 0);
    assert_int_equal(index_count_below(index, heap_addr_of(UINT64_MAX)), expected->count);
}

static void expect_cursor(const struct index *index, const address_list *expected, uint64_t *seed) {
    heap_id next = (heap_id)random_below(seed, expected->count);
    heap_id end = next + (heap_id)random_below(seed, expected->count - next + 1);
    struct index_cursor cursor = index_cursor(index, next, end, false);
    struct object_ref objects[SCAN_OBJECTS];
    heap_id ids[SCAN_OBJECTS];
    for (size_t count; (count = index_cursor_next(&cursor, objects, ids)) > 0;) {
        for (size_t i = 0; i < count; i++, next++) {
            assert_int_equal(ids[i], next);
            assert_int_equal(objects[i].address.raw, expected->items[next]);
        }
    }
    assert_int_equal(next, end);
}

static void ids_follow_addresses(void **state) {
    (void)state;
    struct heap_error error;
    void *memory =
        mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct dump *dump = dump_open_self(&error);
    require(memory != MAP_FAILED && dump);
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t seed = round;
        struct index index = {0};
        AUTO_FREE address_list expected = {0};
        add_random_areas(&index, (uintptr_t)memory, &seed);
        require(index_lay_out(&index, dump, &error));
        add_random_objects(&index, &expected, &seed);
        require(index_number(&index, &error) && expected.count > 0);
        assert_int_equal(index.object_count, expected.count);
        expect_lookups(&index, &expected);
        expect_cursor(&index, &expected, &seed);
        index_deinit(&index);
    }
    dump_close(dump);
    munmap(memory, MEMORY_BYTES);
}

static void impossible_and_unsaved_areas_are_counted(void **state) {
    (void)state;
    static uint64_t memory[64];
    struct heap_error error;
    struct dump *dump = dump_open_self(&error);
    struct index index = {0};
    const struct heap_range ranges[] = {
        {{(uintptr_t)memory}, 256},
        {{(uintptr_t)memory + 128}, 256},
        {{UINT64_MAX - 7}, 16},
        {{64}, 128},
    };
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        require(vector_push(&index.areas, (struct area){.range = ranges[i]}));
    }
    require(dump && index_lay_out(&index, dump, &error) && index_number(&index, &error));
    assert_int_equal(index.overlapping_areas, 2);
    assert_int_equal(index.missing_bytes, 128);
    assert_int_equal(index.object_count, 0);
    index_deinit(&index);
    dump_close(dump);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_follow_addresses),
        cmocka_unit_test(impossible_and_unsaved_areas_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
