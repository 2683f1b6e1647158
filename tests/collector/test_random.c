/* test_random COLLECTIONS: the random mutator in each mode, validated around every collection. */
#include "fixture.h"
#include "model.h"

static uint64_t wanted_collections;
static uint64_t validations;

static void validate(const struct hrt_event *event, void *data) {
    (void)event;
    (void)data;
    assert_heap_valid();
    validations++;
}

static void run_mode(void **state) {
    enum {
        STEPS_BETWEEN_LOOKS = 16,
        MAJOR_INTERVAL = 16
    };
    const char *options = *state;
    start_bare_heap(options);
    model_register_types();
    hrt_set_event_hook(validate, NULL);
    validations = 0;
    struct model *model = model_create(mutator, strlen(options));
    size_t most_live = 0;
    for (uint64_t round = 1; collections() < wanted_collections; round++) {
        for (uint64_t seen = collections(); collections() == seen;) {
            for (int step = 0; step < STEPS_BETWEEN_LOOKS; step++) {
                model_step(model);
            }
        }
        model_verify(model, false);
        if (round % MAJOR_INTERVAL == 0) {
            hrt_collect(mutator, round / MAJOR_INTERVAL % 2 ? HRT_MAJOR : HRT_COMPACT);
            size_t live = model_verify(model, true);
            assert_int_equal(statistics().survivor_bytes, live);
            most_live = live > most_live ? live : most_live;
        }
    }
    model_destroy(model);
    assert_int_equal(validations, 2 * collections());
    assert_true(most_live > 8 * KIB);
    assert_int_equal(statistics().evacuated_bytes == 0, strstr(options, "never") != NULL);
}

int main(int argc, char **argv) {
    wanted_collections = argc > 1 ? strtoull(argv[1], NULL, 10) : 1000;
    const struct CMUnitTest tests[] = {
        heap_test_with(run_mode, "max_heap=1M"),
        heap_test_with(run_mode, "nursery=96K"),
        heap_test_with(run_mode, "nursery=64K, evacuate=never"),
        heap_test_with(run_mode, "nursery=64K, evacuate=always, sites"),
        heap_test_with(run_mode, "nursery=64K, no_generations"),
        heap_test_with(run_mode, "heap_size=1M, nursery=128K, alignment=16"),
        heap_test_with(run_mode, "stress=150, seed=7, poison"),
        heap_test_with(run_mode, "stress=100, evacuate=always, poison, check_regions"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
