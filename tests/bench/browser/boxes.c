/* Usage: bench-boxes N FILE. Snapshots a heap whose root `boxes` is an array of N small objects. */
#include <hrt/hrt.h>

#include <stdio.h>
#include <stdlib.h>

struct box {
    hrt_header header;
    uintptr_t number;
};

struct boxes {
    hrt_long_header header;
    struct box *items[];
};

static struct boxes *boxes;
static struct heap_error error = {.message = "out of memory"};

static void check(bool succeeded) {
    if (!succeeded) {
        fprintf(stderr, "bench-boxes: %s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv) {
    static const struct hrt_field box_fields[] = {HRT_FIELD(struct box, number, HRT_RAW)};
    static const struct hrt_field items[] = {HRT_ELEMENTS(struct boxes, items, HRT_POINTER)};
    if (argc != 3) {
        fputs("usage: bench-boxes N FILE\n", stderr);
        return 2;
    }
    struct hrt_mutator *mutator = hrt_init(&(struct hrt_options){0}, &error);
    check(mutator);
    const struct hrt_type *box_type = hrt_type_register(
        &(struct hrt_type_spec){"box", HRT_STRUCT(struct box, box_fields)}, &error);
    const struct hrt_type *array_type = hrt_type_register(
        &(struct hrt_type_spec){"array", HRT_STRUCT(struct boxes, items), .kind = HRT_ARRAY},
        &error);
    check(box_type && array_type && hrt_root_add("boxes", &boxes));

    size_t count = strtoul(argv[1], NULL, 10);
    boxes = hrt_alloc_array(mutator, array_type, count);
    check(boxes);
    for (size_t index = 0; index < count; index++) {
        struct box *box = HRT_MAKE(mutator, box_type, struct box, .number = index);
        check(box);
        hrt_store(mutator, boxes, &boxes->items[index], (uintptr_t)box);
    }
    check(hrt_snapshot(argv[2], &error));
    return 0;
}
