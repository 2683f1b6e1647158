/* calls DUMP: libheap's calls on one object, in nanoseconds, for objects taken at random. */
#include "../values/timing.h"
#include "support/random.h"

#include <heap/heap.h>

#include <stdio.h>

static struct heap *heap;
static struct heap_error error;

static void require(bool is_done) {
    if (!is_done) {
        fprintf(stderr, "calls: %s\n", error.message);
        exit(1);
    }
}

static heap_id any_object(void) {
    static uint64_t seed = 1;
    return (heap_id)random_below(&seed, heap_object_count(heap));
}

static void object_at(void) {
    heap_id object = any_object();
    require(heap_object_at(heap, heap_object_address(heap, object)) == object);
}

static void describe_and_field(void) {
    heap_id object = any_object();
    struct heap_object description;
    struct heap_field field;
    require(heap_describe(heap, object, &description, &error));
    if (description.field_count > 0) {
        heap_field(heap, object, 0, &field);
    }
}

static void retention(void) {
    struct heap_retention out;
    require(heap_retention(heap, any_object(), &out, &error));
}

static void dominated(void) {
    struct heap_objects out;
    require(heap_dominated(heap, any_object(), &out, &error));
    heap_objects_deinit(&out);
}

static void path_to(void) {
    struct heap_path out;
    require(heap_path_to(heap, any_object(), &out, &error));
    heap_path_deinit(&out);
}

static void referrers(void) {
    struct heap_referrers out;
    require(heap_referrers(heap, any_object(), &out, &error));
    heap_referrers_deinit(&out);
}

/* The first call pays for the analysis that the others share. */
static void time_call(const char *name, void (*call)(void)) {
    call();
    printf("%s\t%.0f\n", name, nanoseconds(call));
}

int main(int argc, char **argv) {
    heap = heap_open_file(argc > 1 ? argv[1] : "core", NULL, &error);
    require(heap != NULL);
    time_call("heap_object_at", object_at);
    time_call("heap_describe", describe_and_field);
    time_call("heap_retention", retention);
    time_call("heap_dominated", dominated);
    time_call("heap_path_to", path_to);
    time_call("heap_referrers", referrers);
    heap_close(heap);
    return 0;
}
