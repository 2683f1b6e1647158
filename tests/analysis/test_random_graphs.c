/* Dominators, retained sizes and shortest paths, against their definitions. */
#include "model.h"

#include "support/random.h"
#include "support/scratch.h"
#include "support/testing.h"

#include <heap/diff.h>

#include <heap/retained.h>

enum {
    MOST_OBJECTS = 90,
    MOST_BUFFERS = 3,
    MOST_VERTICES = MOST_OBJECTS + MOST_BUFFERS,
    WIDE = 70,
    GRAPH_COUNT = 3000,
    UNREACHED = -1,
};

/* What was put in the model, in a form that shares nothing with the library. */
struct sketch {
    int object_count;
    int static_count;
    bool has_ephemerons;
    uint64_t bytes[MOST_VERTICES]; /* buffers follow MOST_OBJECTS */
    bool is_root[MOST_VERTICES];
    bool holds[MOST_VERTICES][MOST_VERTICES];
    bool is_ephemeron[MOST_VERTICES];
    int key[MOST_VERTICES];
    int data[MOST_VERTICES];
};

/* How many links lie between the roots and each vertex, when `removed` is not there. */
static void find_depths(const struct sketch *sketch, int removed, int depths[MOST_VERTICES]) {
    int queue[MOST_VERTICES];
    int count = 0;
    for (int i = 0; i < MOST_VERTICES; i++) {
        depths[i] = sketch->is_root[i] && i != removed ? 0 : UNREACHED;
        queue[count] = i;
        count += depths[i] == 0;
    }
    for (int next = 0; next < count; next++) {
        for (int i = 0; i < MOST_VERTICES; i++) {
            if (sketch->holds[queue[next]][i] && i != removed && depths[i] == UNREACHED) {
                depths[i] = depths[queue[next]] + 1;
                queue[count++] = i;
            }
        }
    }
}

static void settle_ephemerons(struct sketch *sketch) {
    for (bool changed = true; changed;) {
        int depths[MOST_VERTICES];
        find_depths(sketch, UNREACHED, depths);
        changed = false;
        for (int i = 0; i < sketch->object_count; i++) {
            int key = sketch->key[i];
            if (sketch->is_ephemeron[i] && depths[i] != UNREACHED &&
                (depths[key] != UNREACHED || key < sketch->static_count) &&
                !sketch->holds[i][sketch->data[i]]) {
                sketch->holds[i][sketch->data[i]] = changed = true;
            }
        }
    }
}

static void link_at_random(struct model *model, struct sketch *sketch, uint64_t *seed) {
    uint64_t count = (uint64_t)sketch->object_count;
    uint64_t reach = 1 + random_below(seed, count); /* a short one makes for deep trees */
    for (int from = 0; from < sketch->object_count; from++) {
        for (size_t field = 0; field < sketch->bytes[from] / 8 - 1; field++) {
            uint64_t step = random_below(seed, 8) == 0 ? random_below(seed, count)
                                                       : 1 + random_below(seed, reach);
            int to = (int)(((uint64_t)from + step) % count);
            model_link(model, (heap_id)from, field, (heap_id)to);
            if (sketch->is_ephemeron[from]) {
                *(field == 0 ? &sketch->key[from] : &sketch->data[from]) = to;
            } else {
                sketch->holds[from][to] = true;
            }
        }
    }
}

static struct heap *draw(struct sketch *sketch, uint64_t seed) {
    *sketch = (struct sketch){.object_count = 1 + (int)random_below(&seed, MOST_OBJECTS)};
    struct model *model = model_create((size_t)sketch->object_count * 6 + 4 * WIDE);
    int static_count = random_below(&seed, 4) == 0 ? sketch->object_count / 8 : 0;
    uint64_t most_fields = 1 + random_below(&seed, 4);
    int wide_count = 0;
    sketch->has_ephemerons = random_below(&seed, 2) == 0;
    for (int i = 0; i < sketch->object_count; i++) {
        sketch->is_ephemeron[i] =
            sketch->has_ephemerons && i >= static_count && random_below(&seed, 25) == 0;
        size_t fields = random_below(&seed, most_fields + 1);
        if (random_below(&seed, 150) == 0 && wide_count++ < 4) {
            fields = 30 + random_below(&seed, WIDE - 30);
        }
        fields = sketch->is_ephemeron[i] ? 2 : fields;
        model_add(model, sketch->is_ephemeron[i] ? MODEL_EPHEMERON : MODEL_RECORD, fields);
        sketch->bytes[i] = 8 + 8 * fields;
        if (i + 1 == static_count) {
            model_make_static(model);
            sketch->static_count = static_count;
        }
    }
    link_at_random(model, sketch, &seed);
    for (uint64_t roots = 1 + random_below(&seed, 3); roots > 0; roots--) {
        uint64_t object = random_below(&seed, (uint64_t)sketch->object_count);
        model_add_root(model, "root", (heap_id)object);
        sketch->is_root[object] = true;
    }
    for (uint64_t holders = random_below(&seed, 6); holders > 0; holders--) {
        uint64_t buffer = MOST_OBJECTS + random_below(&seed, MOST_BUFFERS);
        uint64_t holder = random_below(&seed, (uint64_t)sketch->object_count);
        sketch->bytes[buffer] = buffer == MOST_OBJECTS ? UINT64_C(0x1fffffff0) : 1000 * buffer;
        sketch->holds[holder][buffer] = true;
        model_add_external(model, (heap_id)holder, buffer, sketch->bytes[buffer]);
    }
    settle_ephemerons(sketch);
    return model_open(model);
}

static uint64_t length_of(const struct heap_path *path) {
    uint64_t length = 0;
    for (size_t i = 0; i < path->count; i++) {
        length += path->steps[i].length;
    }
    return length;
}

static void check_path(struct heap *heap, heap_id object, int depth) {
    struct heap_path path;
    succeed(heap_path_to, heap, object, &path);
    for (size_t i = 1; i < path.count; i++) {
        if (path.steps[i].length == 1) {
            struct heap_field field;
            heap_field(heap, path.steps[i - 1].object, path.steps[i].field, &field);
            assert_int_equal(field.object, path.steps[i].object);
        }
    }
    assert_int_equal(length_of(&path), depth + 1);
    assert_true(path.count == 0 || path.steps[path.count - 1].object == object);
    heap_path_deinit(&path);
}

static void check_totals(struct heap *heap) {
    struct heap_summary counted;
    struct heap_summary traced;
    succeed(heap_summarize_totals, heap, &counted);
    succeed(heap_summarize, heap, &traced);
    assert_memory_equal(&counted.reachable, &traced.reachable, sizeof traced.reachable);
    assert_int_equal(counted.held_bytes, traced.held_bytes);
}

static void check_graph(uint64_t seed) {
    static struct sketch sketch;
    struct heap *heap = draw(&sketch, seed);
    int depths[MOST_VERTICES];
    find_depths(&sketch, UNREACHED, depths);
    for (int i = 0; i < sketch.object_count; i++) {
        bool is_unrooted = i < sketch.static_count && depths[i] == UNREACHED;
        check_path(heap, (heap_id)i, is_unrooted ? 0 : depths[i]);
    }
    /* Static data outlives its holders, but holds nothing itself unless a root leads to it. */
    for (int i = 0; i < sketch.static_count; i++) {
        if (depths[i] == UNREACHED) {
            memset(sketch.holds[i], 0, sizeof sketch.holds[i]);
        }
        sketch.is_root[i] = true;
    }
    find_depths(&sketch, UNREACHED, depths);
    uint64_t retained[MOST_OBJECTS] = {0};
    heap_id nearest[MOST_VERTICES];
    memset(nearest, 0xff, sizeof nearest);
    for (int removed = 0; removed < sketch.object_count; removed++) {
        int left[MOST_VERTICES];
        find_depths(&sketch, removed, left);
        for (int i = 0; i < MOST_VERTICES; i++) {
            bool is_freed = depths[i] != UNREACHED && left[i] == UNREACHED;
            retained[removed] += is_freed ? sketch.bytes[i] : 0;
            if (is_freed && i != removed &&
                (nearest[i] == HEAP_NO_OBJECT || depths[removed] > depths[nearest[i]])) {
                nearest[i] = (heap_id)removed;
            }
        }
    }
    for (int i = 0; i < sketch.object_count; i++) {
        struct heap_retention retention;
        succeed(heap_retention, heap, (heap_id)i, &retention);
        if (retention.is_reachable != (depths[i] != UNREACHED) || retention.bytes != retained[i] ||
            retention.dominator != nearest[i]) {
            fail_with("seed %d, object %d: %zu bytes under %d, where %zu under %d is right",
                      (int)seed, i, (size_t)retention.bytes, (int)retention.dominator,
                      (size_t)retained[i], (int)nearest[i]);
        }
    }
    check_totals(heap);
    struct heap_error error;
    struct heap_diff *diff = heap_diff_create(&error);
    require(diff);
    succeed(heap_diff_add, diff, heap);
    check_totals(heap);
    heap_diff_destroy(diff);
    heap_close(heap);
}

/* With a dominator tree at hand, paths are found backwards. */
static void paths_are_the_same_in_either_direction(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < GRAPH_COUNT / 3; seed++) {
        static struct sketch sketch;
        struct heap *forwards = draw(&sketch, seed);
        struct heap *backwards = draw(&sketch, seed);
        uint64_t total;
        succeed(heap_retained_total, backwards, &total);
        for (heap_id object = 0; object < heap_object_count(forwards); object += 3) {
            struct heap_path expected;
            struct heap_path path;
            succeed(heap_path_to, forwards, object, &expected);
            succeed(heap_path_to, backwards, object, &path);
            assert_int_equal(length_of(&path), length_of(&expected));
            /* Searching forwards takes an ephemeron's link after those of its neighbours. */
            for (size_t i = 0; !sketch.has_ephemerons && i < path.count; i++) {
                assert_int_equal(path.steps[i].object, expected.steps[i].object);
                assert_string_equal(path.steps[i].label, expected.steps[i].label);
            }
            heap_path_deinit(&expected);
            heap_path_deinit(&path);
        }
        heap_close(forwards);
        heap_close(backwards);
    }
}

static void small_graphs_agree_with_brute_force(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < GRAPH_COUNT; seed++) {
        check_graph(seed);
    }
}

enum {
    LARGE_COUNT = 200000,
    LARGE_FIELDS = 2,
    SAMPLES = 25,
};

static size_t count_reachable(const heap_id *targets, heap_id removed, heap_id *queue, bool *seen) {
    memset(seen, 0, LARGE_COUNT);
    size_t count = removed != 0;
    queue[0] = 0;
    seen[0] = true;
    for (size_t next = 0; next < count; next++) {
        for (size_t field = 0; field < LARGE_FIELDS; field++) {
            heap_id target = targets[queue[next] * LARGE_FIELDS + field];
            if (target != removed && !seen[target]) {
                seen[target] = true;
                queue[count++] = target;
            }
        }
    }
    return count;
}

/* Large enough for both threads and many bins. Brute force can afford only some of its objects. */
static void a_large_graph_agrees_with_brute_force(void **state) {
    (void)state;
    uint64_t seed = 1;
    struct model *model = model_create(LARGE_COUNT * (LARGE_FIELDS + 1));
    heap_id *targets = keep(calloc(LARGE_COUNT * LARGE_FIELDS, sizeof *targets));
    for (heap_id i = 0; i < LARGE_COUNT; i++) {
        model_add(model, MODEL_RECORD, LARGE_FIELDS);
    }
    for (heap_id i = 0; i < LARGE_COUNT * LARGE_FIELDS; i++) {
        uint64_t kind = random_below(&seed, 100);
        uint64_t near = kind < 20 ? i / LARGE_FIELDS + random_below(&seed, 9) : i + 1;
        targets[i] = (heap_id)(kind == 0 ? random_below(&seed, LARGE_COUNT) : near % LARGE_COUNT);
        model_link(model, i / LARGE_FIELDS, i % LARGE_FIELDS, targets[i]);
    }
    model_add_root(model, "root", 0);
    struct heap *heap = model_open(model);
    struct heap_objects largest;
    succeed(heap_largest, heap, SAMPLES * SAMPLES * SAMPLES, &largest);
    heap_id *queue = keep(calloc(LARGE_COUNT, sizeof *queue));
    bool *seen = keep(malloc(LARGE_COUNT));
    size_t all = count_reachable(targets, HEAP_NO_OBJECT, queue, seen);
    assert_true(all > LARGE_COUNT / 2);
    for (size_t i = 0; i < SAMPLES; i++) {
        heap_id object = largest.items[i * i * i];
        struct heap_retention retention;
        succeed(heap_retention, heap, object, &retention);
        size_t freed = all - count_reachable(targets, object, queue, seen);
        assert_int_equal(retention.bytes, freed * 8 * (LARGE_FIELDS + 1));
    }
    heap_objects_deinit(&largest);
    heap_close(heap);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_graphs_agree_with_brute_force),
        cmocka_unit_test(paths_are_the_same_in_either_direction),
        cmocka_unit_test(a_large_graph_agrees_with_brute_force),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
