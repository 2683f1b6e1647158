/* A heap with one list type, for the tests and the fixture here. */
#ifndef TESTS_REGIONS_CELLS_H
#define TESTS_REGIONS_CELLS_H

#include <hrt/hrt.h>

#include <stdio.h>
#include <stdlib.h>

struct cell {
    hrt_header header;
    struct cell *next;
    struct cell *other;
    uintptr_t number;
};

static const struct hrt_field cell_fields[] = {
    HRT_FIELD(struct cell, next, HRT_POINTER),
    HRT_FIELD(struct cell, other, HRT_POINTER),
    HRT_FIELD(struct cell, number, HRT_RAW),
};

static struct hrt_mutator *mutator;
static const struct hrt_type *cell_type;
static const struct hrt_type *text_type;

static inline const struct hrt_type *register_type(struct hrt_type_spec spec) {
    struct heap_error error;
    const struct hrt_type *type = hrt_type_register(&spec, &error);
    if (!type) {
        fprintf(stderr, "%s\n", error.message);
        abort();
    }
    return type;
}

static inline void start_heap(const char *option_text) {
    struct heap_error error;
    struct hrt_options options = {.attach = true, .ignore_environment = true};
    mutator = hrt_options_parse(&options, option_text, &error) ? hrt_init(&options, &error) : NULL;
    if (!mutator) {
        fprintf(stderr, "%s\n", error.message);
        abort();
    }
    cell_type = register_type((struct hrt_type_spec){"cell", HRT_STRUCT(struct cell, cell_fields)});
    text_type = register_type((struct hrt_type_spec){"text", .kind = HRT_TEXT});
}

static inline int stop_heap(void **state) {
    (void)state;
    hrt_unwind_point outermost = {0, hrt_shadow_mark(mutator)};
    hrt_unwind(mutator, outermost);
    hrt_shutdown(mutator);
    return 0;
}

static inline struct cell *new_cell(enum hrt_mode mode, struct cell *next, uintptr_t number) {
    struct cell *cell =
        HRT_MAKE_IN(mutator, mode, cell_type, struct cell, .next = next, .number = number);
    if (!cell) {
        abort();
    }
    return cell;
}

/* Its numbers count down from `length` to 1. */
static inline struct cell *new_local_list(size_t length) {
    struct cell *list = NULL;
    for (size_t i = 1; i <= length; i++) {
        list = new_cell(HRT_LOCAL, list, i);
    }
    return list;
}

static inline struct hrt_region_statistics statistics(void) {
    return hrt_get_region_statistics(mutator);
}

static inline uint64_t collections(void) {
    struct decode_statistics collector = hrt_get_statistics().collector;
    return collector.minor_collections + collector.major_collections;
}

#endif
