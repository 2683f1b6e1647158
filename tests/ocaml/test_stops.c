/* Sound programs stopped at seeded random moments. The argument is how many cores to take. */
#include "harness.h"

#include "support/random.h"

#include <unistd.h>

enum {
    /* What the busy program keeps at the least, all of it from its stacks. */
    MIN_REACHABLE = 50000,
    MIN_SAMPLE_FOR_RATE = 100,
    LIVE_VIEWS = 5,
};

static unsigned core_count = 12;

static const char *busy_program(const struct ocaml_compiler *compiler) {
    return ocaml_compile(compiler, fixture("busy.ml"), fixture_for(compiler, "busy"));
}

static bool is_clean(struct heap *heap) {
    const struct heap_check *check = check_heap(heap);
    if (check->verdict == HEAP_CORRUPT) {
        fail_with("OCaml %s is blamed under %s: %s", heap_info(heap).version,
                  check->findings[0].rule->name, check->findings[0].message);
    }
    return check->verdict == HEAP_CLEAN;
}

static void random_cores_are_never_corrupt_and_mostly_clean(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        const char *programs[] = {busy_program(compiler), busy_program(compiler)};
        programs[1] = compiler->is_tested ? stripped_copy(programs[1]) : programs[1];
        uint64_t seed = 1;
        unsigned clean = 0;
        unsigned collecting = 0;
        for (unsigned i = 0; i < core_count; i++) {
            struct child child = child_start_ready(ARGV(programs[i % 2]));
            usleep((useconds_t)random_below(&seed, 80000));
            const char *core = take_core(&child);
            struct heap *heap = open_core(core);
            if (is_clean(heap)) {
                assert_in_range(space_named(heap, "major").reachable.objects +
                                    space_named(heap, "minor").reachable.objects,
                                MIN_REACHABLE, UINT32_MAX);
                clean++;
            }
            collecting += heap_info(heap).state == HEAP_COLLECTING;
            heap_close(heap);
            unlink(core);
        }
        print_message("OCaml %s: %u of %u cores are clean, and %u were taken in a collection\n",
                      compiler->version, clean, core_count, collecting);
        /* A small sample can miss the true rate by chance. */
        unsigned percent = core_count >= MIN_SAMPLE_FOR_RATE ? 80 : 50;
        assert_true(clean * 100 >= core_count * percent);
    }
}

static void a_busy_process_is_caught_between_collections(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        struct child child = child_start_ready(ARGV(busy_program(compiler)));
        unsigned settled = 0;
        for (unsigned i = 0; i < LIVE_VIEWS; i++) {
            struct heap *heap = open_live(&child);
            settled += is_clean(heap) && heap_info(heap).state != HEAP_COLLECTING;
            heap_close(heap);
        }
        /* The tries are bounded, and a loaded machine may not run the program between them. */
        assert_true(settled > 0);
        child_stop(&child);
    }
}

int main(int argc, char **argv) {
    if (argc > 1) {
        core_count = (unsigned)strtoul(argv[1], NULL, 10);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_cores_are_never_corrupt_and_mostly_clean),
        cmocka_unit_test(a_busy_process_is_caught_between_collections),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
