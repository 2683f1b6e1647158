#include "fixture.h"

const struct hrt_custom_ops no_operations;

int fixture_start(void **state) {
    (void)state;
    sample_start(NULL);
    return 0;
}

int fixture_stop(void **state) {
    (void)state;
    hrt_shutdown(sample.mutator);
    return 0;
}

void *pinned(void *object) {
    require(object && hrt_pin(object));
    return object;
}

static struct cell *cons(item head, struct cell *tail) {
    struct cell *cell =
        HRT_MAKE(sample.mutator, sample.cell, struct cell, .head = head, .tail = tail);
    require(cell);
    return cell;
}

struct cell *new_cell(item head, struct cell *tail) {
    return pinned(cons(head, tail));
}

struct hrt_text *new_text(const char *bytes) {
    return pinned(hrt_text_new(sample.mutator, sample.text, bytes, strlen(bytes)));
}

struct cell *new_list(size_t length, intptr_t period, intptr_t last) {
    struct cell *list = cons(item_immediate(last, 1), NULL);
    for (intptr_t index = (intptr_t)length - 2; index >= 0; index--) {
        list = cons(item_immediate(index % period, 1), list);
    }
    return pinned(list);
}

struct cell *close_ring(struct cell *list) {
    struct cell *last = list;
    while (last->tail) {
        last = last->tail;
    }
    HRT_SET(sample.mutator, last, tail, list);
    return list;
}

struct cell *new_diamonds(size_t depth, intptr_t leaf) {
    struct cell *cell = cons(item_immediate(leaf, 1), NULL);
    while (depth-- > 0) {
        cell = cons(item_ref(cell, 0), cell);
    }
    return pinned(cell);
}

int order_of_values(struct hrt_value left, struct hrt_value right) {
    struct heap_error error;
    int order;
    int reverse;
    if (!hrt_compare(left, right, &order, &error) || !hrt_compare(right, left, &reverse, &error)) {
        fail_with("%s", error.message);
    }
    assert_int_equal(order, -reverse);
    if (order == 0) {
        assert_int_equal(hrt_hash(left, 1000, 0), hrt_hash(right, 1000, 0));
    }
    return order;
}

int order_of(const void *left, const void *right) {
    return order_of_values(hrt_value_of(left), hrt_value_of(right));
}

struct hrt_bytes serialized(const void *object) {
    struct heap_error error;
    struct hrt_bytes bytes;
    if (!hrt_serialize(hrt_value_of(object), &bytes, &error)) {
        fail_with("%s", error.message);
    }
    keep(bytes.data);
    return bytes;
}

void *round_trip(const void *object) {
    struct hrt_bytes bytes = serialized(object);
    struct heap_error error;
    uintptr_t copy;
    if (!hrt_deserialize(sample.mutator, bytes.data, bytes.size, (hrt_scheme){0}, &copy, &error)) {
        fail_with("%s", error.message);
    }
    return pinned((void *)copy);
}
