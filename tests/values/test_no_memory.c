/* Fails each allocation in turn. The sanitizer build shows that nothing leaks. */
#include "fixture.h"

static long allocations_left = -1;

static bool may_allocate(void) {
    return allocations_left < 0 || allocations_left-- > 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names. */
#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters {                                                               \
        return may_allocate() ? __real_##name arguments : NULL;                                    \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
WRAP(strdup, (const char *text), (text))
/* NOLINTEND(bugprone-reserved-identifier) */

static struct cell *left;
static struct cell *right;
static struct cell *locals;
static struct hrt_bytes bytes;

static bool compare(struct heap_error *error) {
    int order;
    return hrt_compare(hrt_value_of(left), hrt_value_of(right), &order, error) && order == 0;
}

static bool serialize(struct heap_error *error) {
    struct hrt_bytes written = {0};
    bool same = hrt_serialize(hrt_value_of(left), &written, error) && written.size == bytes.size &&
                memcmp(written.data, bytes.data, bytes.size) == 0;
    free(written.data);
    return same;
}

static bool deserialize(struct heap_error *error) {
    uintptr_t word;
    return hrt_deserialize(sample.mutator, bytes.data, bytes.size, (hrt_scheme){0}, &word, error);
}

static bool copy(struct heap_error *error) {
    return hrt_copy_to_heap(sample.mutator, locals) || heap_fail_memory(error);
}

static void check_each_failure(bool (*operation)(struct heap_error *error)) {
    for (long allowed = 0;; allowed++) {
        struct heap_error error = {0};
        allocations_left = allowed;
        bool succeeded = operation(&error);
        bool one_failed = allocations_left < 0;
        allocations_left = -1;
        if (!one_failed) {
            assert_true(succeeded && allowed > 2);
            return;
        }
        assert_true(succeeded || error.code == HEAP_ERROR_MEMORY);
    }
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    left = new_diamonds(2000, 1);
    right = new_diamonds(2000, 1);
    bytes = serialized(left);
    check_each_failure(compare);
    check_each_failure(serialize);
    check_each_failure(deserialize);
    HRT_REGION(sample.mutator, region);
    for (int depth = 0; depth < 2000; depth++) {
        locals = HRT_MAKE_IN(sample.mutator, HRT_LOCAL, sample.cell, struct cell,
                             .head = item_ref(locals, 0), .tail = locals);
    }
    check_each_failure(copy);
    assert_int_equal(order_of(left, round_trip(right)), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {heap_test(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
