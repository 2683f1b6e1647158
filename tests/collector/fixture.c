#include "fixture.h"

struct hrt_mutator *mutator;
const struct hrt_type *cell_type;
const struct hrt_type *vector_type;
const struct hrt_type *text_type;

const struct hrt_type *must_register(struct hrt_type_spec spec) {
    struct heap_error error;
    const struct hrt_type *type = hrt_type_register(&spec, &error);
    if (!type) {
        fail_with("%s", error.message);
    }
    return type;
}

void start_bare_heap(const char *options) {
    struct hrt_options parsed = {.ignore_environment = true};
    struct heap_error error;
    mutator = hrt_options_parse(&parsed, options, &error) ? hrt_init(&parsed, &error) : NULL;
    if (!mutator) {
        fail_with("%s", error.message);
    }
}

void start_heap(const char *options) {
    static const struct hrt_field cell[] = {HRT_FIELD(struct cell, next, HRT_POINTER),
                                            HRT_FIELD(struct cell, number, HRT_RAW)};
    static const struct hrt_field vector[] = {HRT_ELEMENTS(struct vector, items, HRT_POINTER)};
    start_bare_heap(options);
    cell_type =
        must_register((struct hrt_type_spec){.name = "cell", HRT_STRUCT(struct cell, cell)});
    vector_type = must_register((struct hrt_type_spec){
        .name = "vector", .kind = HRT_ARRAY, HRT_STRUCT(struct vector, vector)});
    text_type = must_register((struct hrt_type_spec){.name = "text", .kind = HRT_TEXT});
}

int stop_heap(void **state) {
    (void)state;
    if (mutator) {
        hrt_shutdown(mutator);
        mutator = NULL;
    }
    return 0;
}

struct cell *new_cell(struct cell *next, intptr_t number) {
    struct cell *cell = HRT_MAKE(mutator, cell_type, struct cell, .next = next, .number = number);
    require(cell);
    return cell;
}

struct vector *new_vector(size_t length) {
    struct vector *vector = hrt_alloc_array(mutator, vector_type, length);
    require(vector);
    return vector;
}

struct cell *new_list(intptr_t length) {
    struct cell *list = NULL;
    for (intptr_t number = 0; number < length; number++) {
        list = new_cell(list, number);
    }
    return list;
}

void assert_list(const struct cell *list, intptr_t length) {
    for (; length > 0; list = list->next) {
        require(list && list->number == --length);
    }
    assert_null(list);
}

void churn(size_t bytes) {
    for (size_t done = 0; done < bytes; done += sizeof(struct cell)) {
        new_cell(NULL, -1);
    }
}

struct decode_statistics statistics(void) {
    return hrt_get_statistics().collector;
}

uint64_t collections(void) {
    return statistics().minor_collections + statistics().major_collections;
}
