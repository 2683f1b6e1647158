/* operations [NAME]: nanoseconds for each operation on regions, closures and custom blocks. */
#include "timing.h"
#include "values/sample.h"

#include <decode/minimize.h>

enum {
    LONG_LIST = 100000
};

static struct hrt_mutator *mutator;
static struct hrt_closures closures = {.definition = DECODE_OCAML};
static hrt_handle add;         /* of two arguments */
static hrt_handle add_tupled;  /* of a pair */
static hrt_handle add_partial; /* has its first argument */
static hrt_handle adder;       /* takes one argument, and returns add_partial */
static hrt_handle count_down;
static void *local_cell;
static void *short_list;
static void *long_list;
static const struct hrt_type *handle_type;

static void *cons(enum hrt_mode mode, void *tail) {
    return HRT_MAKE_IN(mutator, mode, sample.cell, struct cell, .head = {1}, .tail = tail);
}

static void *local_list(size_t length) {
    void *list = NULL;
    while (length-- > 0) {
        list = cons(HRT_LOCAL, list);
    }
    return list;
}

static void push(uintptr_t value) {
    hrt_push_value(mutator, &closures, value);
}

static void push_call(hrt_handle function, size_t count) {
    push(hrt_get_tagged(function));
    while (count-- > 0) {
        push(3);
    }
}

static uintptr_t add_code(struct hrt_call *call) {
    return hrt_argument(call, 0) + hrt_argument(call, 1) - 1;
}

static uintptr_t adder_code(struct hrt_call *call) {
    (void)call;
    return hrt_get_tagged(add_partial);
}

static uintptr_t count_down_code(struct hrt_call *call) {
    if (hrt_argument(call, 0) == 1) {
        return 1;
    }
    push(hrt_get_tagged(call->frame));
    push(hrt_argument(call, 0) - 2);
    return hrt_tail_call(call, HRT_HEAP, 1);
}

static void empty_region(void) {
    HRT_REGION(mutator, region);
}

static void one_local(void) {
    HRT_REGION(mutator, region);
    cons(HRT_LOCAL, NULL);
}

static void many_locals(void) {
    HRT_REGION(mutator, region);
    local_list(100);
}

static void local_arrays(void) {
    HRT_REGION(mutator, region);
    for (int count = 0; count < 100; count++) {
        hrt_alloc_array_in(mutator, HRT_LOCAL, sample.vector, 4);
    }
}

static void local_texts(void) {
    HRT_REGION(mutator, region);
    for (int count = 0; count < 100; count++) {
        hrt_text_new_in(mutator, HRT_LOCAL, sample.text, "customer-123456", 15);
    }
}

static void local_store(void) {
    HRT_SET(mutator, (struct cell *)local_cell, tail, local_cell);
}

static void unwind(void) {
    hrt_unwind_point point = hrt_unwind_point_save(mutator);
    hrt_region_begin(mutator);
    cons(HRT_LOCAL, NULL);
    hrt_unwind(mutator, point);
}

static void copy_cell(void) {
    hrt_copy_to_heap(mutator, local_cell);
}

static void copy_short_list(void) {
    hrt_copy_to_heap(mutator, short_list);
}

static void copy_long_list(void) {
    long_list = long_list ? long_list : local_list(LONG_LIST);
    hrt_copy_to_heap(mutator, long_list);
}

static void new_closure(enum hrt_mode mode) {
    push(3);
    hrt_closure_new(mutator, &closures, mode, &(struct hrt_function){.code = add_code, .arity = 2},
                    1);
}

static void heap_closure(void) {
    new_closure(HRT_HEAP);
}

static void local_closure(void) {
    HRT_REGION(mutator, region);
    new_closure(HRT_LOCAL);
}

static void apply_exactly(void) {
    push_call(add, 2);
    hrt_apply(mutator, &closures, HRT_HEAP, 2);
}

static void apply_tupled(void) {
    push_call(add_tupled, 2);
    hrt_apply_tupled(mutator, &closures, HRT_HEAP, 2);
}

static void heap_partial(void) {
    push_call(add, 1);
    hrt_apply(mutator, &closures, HRT_HEAP, 1);
}

static void local_partial(void) {
    HRT_REGION(mutator, region);
    push_call(add, 1);
    hrt_apply(mutator, &closures, HRT_LOCAL, 1);
}

static void finish_partial(void) {
    push_call(add_partial, 1);
    hrt_apply(mutator, &closures, HRT_HEAP, 1);
}

static void over_apply(void) {
    push_call(adder, 2);
    hrt_apply(mutator, &closures, HRT_HEAP, 2);
}

static void tail_calls(void) {
    push_call(count_down, 0);
    push(2 * 100 + 1);
    hrt_apply(mutator, &closures, HRT_HEAP, 1);
}

static void finalize_nothing(void *object) {
    (void)object;
}

static void custom_block(void) {
    hrt_custom_alloc(mutator, handle_type, 0);
}

static void minimize(void) {
    static uint64_t state;
    state = state * UINT64_C(6364136223846793005) + 1;
    struct decode_mask_test test;
    decode_minimize(state ^ state >> 32, DECODE_MAX_TAG_BITS, &test);
}

static hrt_handle define(struct hrt_function function) {
    return hrt_push_value(mutator, &closures,
                          hrt_closure_new(mutator, &closures, HRT_HEAP, &function, 0));
}

static void start(void) {
    static const struct hrt_custom_ops handle_ops = {.finalize = finalize_nothing};
    static const struct hrt_field descriptor = {.name = "descriptor", .kind = HRT_RAW};
    struct heap_error error;
    sample_start(NULL);
    mutator = sample.mutator;
    if (!hrt_closures_register(&closures, &error)) {
        abort();
    }
    handle_type = sample_register((struct hrt_type_spec){.name = "handle",
                                                         .kind = HRT_CUSTOM,
                                                         .ops = &handle_ops,
                                                         .fields = &descriptor,
                                                         .field_count = 1});
    add = define((struct hrt_function){.code = add_code, .arity = 2});
    add_tupled = define((struct hrt_function){.code = add_code, .arity = 2, .kind = HRT_TUPLED});
    adder = define((struct hrt_function){.code = adder_code, .arity = 1});
    count_down = define((struct hrt_function){.code = count_down_code, .arity = 1});
    push_call(add, 1);
    add_partial = hrt_push_value(mutator, &closures, hrt_apply(mutator, &closures, HRT_HEAP, 1));
    local_cell = local_list(1);
    short_list = local_list(10);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
        int steps; /* that one run takes */
    } operations[] = {
        {"begin and end", empty_region, 1},
        {"begin, one local, end", one_local, 1},
        {"local record", many_locals, 100},
        {"local array of 4", local_arrays, 100},
        {"local text of 15 bytes", local_texts, 100},
        {"store in a local", local_store, 1},
        {"begin, one local, unwind", unwind, 1},
        {"heap closure", heap_closure, 1},
        {"local closure, with its region", local_closure, 1},
        {"exact application", apply_exactly, 1},
        {"tupled application", apply_tupled, 1},
        {"heap partial application", heap_partial, 1},
        {"local partial application, with its region", local_partial, 1},
        {"finishing a partial application", finish_partial, 1},
        {"over-application", over_apply, 1},
        {"tail call", tail_calls, 100},
        {"custom block, finalized", custom_block, 1},
        {"mask test of a random 6-bit pattern", minimize, 1},
        {"copy to the heap, 1 cell", copy_cell, 1},
        {"copy to the heap, a cell of 10", copy_short_list, 10},
        {"copy to the heap, a cell of 100,000", copy_long_list, LONG_LIST},
    };
    start();
    for (size_t index = 0; index < sizeof operations / sizeof *operations; index++) {
        if (argc == 1 || strstr(operations[index].name, argv[1])) {
            printf("%-44s %9.1f\n", operations[index].name,
                   nanoseconds(operations[index].run) / operations[index].steps);
        }
    }
    return EXIT_SUCCESS;
}
