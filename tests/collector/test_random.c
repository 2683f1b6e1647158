/* test_random COLLECTIONS: the random mutator in each mode, validated around every collection. */
#include "fixture.h"
#include "model.h"

#include <heap/collections.h>

struct mode {
    const char *options;
    intptr_t ballast; /* cells that stay alive, and leave evacuation short of room */
    size_t garbage;   /* bytes after each step, which scatter the survivors */
};

static const struct mode modes[] = {
    {.options = "max_heap=1M"},
    {.options = "nursery=96K"},
    {.options = "heap_size=2M", .garbage = 2 * KIB},
    {.options = "nursery=64K, evacuate=never"},
    {.options = "nursery=64K, evacuate=always, sites"},
    {.options = "heap_size=1M, nursery=32K, evacuate=always", .ballast = 20000},
    {.options = "nursery=64K, no_generations"},
    {.options = "heap_size=1M, nursery=128K, alignment=16"},
    {.options = "stress=150, seed=7, poison"},
    {.options = "stress=100, evacuate=always, poison, check_regions"},
};

static uint64_t wanted_collections;
static uint64_t validations;

static void validate(const struct hrt_event *event, void *verifier) {
    heap_verify_event(event, verifier);
    validations++;
}

static void step_until_collection(struct model *model, const struct mode *mode) {
    for (uint64_t seen = validations; validations == seen;) {
        model_step(model);
        churn(mode->garbage);
    }
}

static void run_mode(void **state) {
    enum {
        MAJOR_INTERVAL = 16
    };
    const struct mode *mode = *state;
    start_heap(mode->options);
    model_register_types();
    struct heap_verifier verifier = {0};
    hrt_set_event_hook(validate, &verifier);
    validations = 0;
    hrt_handle ballast = hrt_push(mutator, new_list(mode->ballast));
    struct model *model = model_create(mutator, (uint64_t)(mode - modes));
    size_t most_live = 0;
    for (uint64_t round = 1; collections() < wanted_collections; round++) {
        step_until_collection(model, mode);
        model_verify(model, false);
        if (round % MAJOR_INTERVAL == 0) {
            hrt_collect(mutator, round / MAJOR_INTERVAL % 2 ? HRT_MAJOR : HRT_COMPACT);
            size_t live = model_verify(model, true);
            assert_int_equal(statistics().survivor_bytes,
                             live + (size_t)mode->ballast * sizeof(struct cell));
            most_live = live > most_live ? live : most_live;
        }
    }
    model_destroy(model);
    heap_verifier_deinit(&verifier);
    assert_list(hrt_get(ballast), mode->ballast);
    assert_int_equal(validations, 2 * collections());
    assert_true(most_live > 4 * KIB);
    assert_int_equal(statistics().evacuated_bytes == 0, strstr(mode->options, "never") != NULL);
}

int main(int argc, char **argv) {
    wanted_collections = argc > 1 ? strtoull(argv[1], NULL, 10) : 1000;
    struct CMUnitTest tests[sizeof modes / sizeof *modes];
    for (size_t index = 0; index < sizeof modes / sizeof *modes; index++) {
        tests[index] = (struct CMUnitTest){.name = modes[index].options,
                                           .test_func = run_mode,
                                           .teardown_func = stop_heap,
                                           .initial_state = (void *)&modes[index]};
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
