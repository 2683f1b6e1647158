/*
 * list-graph CORE ROOT: the objects that a root leads to, numbered as they are met. It leaves out
 * addresses and sizes, so that one graph gives one listing on any machine.
 */
#include <heap/heap.h>
#include <support/cleanup.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct listing {
    struct heap *heap;
    uint32_t *numbers; /* by object; 0 until it is met */
    heap_id *objects;  /* by number */
    uint32_t count;
};

static uint32_t number_of(struct listing *listing, heap_id object) {
    if (object != HEAP_NO_OBJECT && listing->numbers[object] == 0) {
        listing->numbers[object] = ++listing->count;
        listing->objects[listing->count] = object;
    }
    return object == HEAP_NO_OBJECT ? 0 : listing->numbers[object];
}

static void list_field(struct listing *listing, const struct heap_field *field) {
    if (field->kind == HEAP_FIELD_REF || field->kind == HEAP_FIELD_NULL) {
        printf(" #%" PRIu32 "/%u", number_of(listing, field->object), field->tag);
    } else if (field->kind == HEAP_FIELD_FLOAT) {
        printf(" %a", field->real);
    } else if (field->kind != HEAP_FIELD_RAW) {
        printf(" %" PRId64 "/%u", field->integer, field->tag);
    }
}

static bool list_from(struct listing *listing, const char *root_name, struct heap_error *error) {
    for (size_t index = 0; index < heap_root_count(listing->heap); index++) {
        struct heap_root root;
        if (!heap_root(listing->heap, index, &root, error)) {
            return false;
        }
        if (strcmp(root.name, root_name) == 0) {
            number_of(listing, root.value.object);
        }
    }
    for (uint32_t number = 1; number <= listing->count; number++) {
        struct heap_object object;
        if (!heap_describe(listing->heap, listing->objects[number], &object, error)) {
            return false;
        }
        printf("#%" PRIu32 " %s %s", number, object.type, object.is_text ? object.preview : "");
        for (uint64_t index = 0; index < object.field_count; index++) {
            struct heap_field field;
            heap_field(listing->heap, listing->objects[number], index, &field);
            list_field(listing, &field);
        }
        putchar('\n');
    }
    return true;
}

static bool list_graph(struct heap *heap, const char *root_name, struct heap_error *error) {
    AUTO_FREE uint32_t *numbers = calloc(heap_object_count(heap) + 1, sizeof *numbers);
    AUTO_FREE heap_id *objects = calloc(heap_object_count(heap) + 1, sizeof *objects);
    struct listing listing = {heap, numbers, objects, 0};
    return numbers && objects ? list_from(&listing, root_name, error) : heap_fail_memory(error);
}

int main(int argc, char **argv) {
    struct heap_error error = {.message = "usage: list-graph CORE ROOT"};
    struct heap *heap = argc == 3 ? heap_open_file(argv[1], NULL, &error) : NULL;
    bool listed = heap && list_graph(heap, argv[2], &error);
    heap_close(heap);
    if (!listed) {
        fprintf(stderr, "%s\n", error.message);
    }
    return listed ? EXIT_SUCCESS : EXIT_FAILURE;
}
