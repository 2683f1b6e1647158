/* Sound programs stopped at seeded random moments. The argument is how many cores to take. */
#include "harness.h"

#include "support/random.h"

#include <unistd.h>

enum {
    /* What the busy program keeps at the least, all of it from its stacks. */
    MIN_REACHABLE = 50000,
    MIN_SAMPLE_FOR_RATE = 100,
    MAX_DELAY_MICROSECONDS = 80000,
    LIVE_VIEWS = 20,
};

static unsigned core_count = 8;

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

/* Takes cores of `program`, every other one stripped, and returns how many are clean. */
static unsigned sample_cores(const struct ocaml_compiler *compiler, const char *program,
                             const char *label, unsigned count) {
    const char *programs[] = {program, compiler->is_tested ? stripped_copy(program) : program};
    uint64_t seed = 1;
    unsigned clean = 0;
    unsigned collecting = 0;
    for (unsigned i = 0; i < count; i++) {
        struct child child =
            child_start_ready(ARGV(programs[i % 2], i / 2 % 2 ? "one domain" : NULL));
        usleep((useconds_t)random_below(&seed, MAX_DELAY_MICROSECONDS));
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
    print_message("OCaml %s, %s: %u of %u cores are clean, and %u were taken in a collection\n",
                  compiler->version, label, clean, count, collecting);
    return clean;
}

static void random_cores_are_never_corrupt_and_mostly_clean(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        unsigned clean = sample_cores(compiler, busy_program(compiler), "busy", core_count);
        /* A small sample can miss the true rate by chance. */
        unsigned percent = core_count >= MIN_SAMPLE_FOR_RATE ? 80 : 25;
        assert_true(clean * 100 >= core_count * percent);
    }
}

/* Compaction turns the heap inside out, so no rate is promised. */
static void a_runtime_that_is_being_rearranged_is_never_corrupt(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        const char *program = ocaml_compile(compiler, fixture("busy.ml"), fixture("restless.ml"),
                                            fixture_for(compiler, "restless"));
        sample_cores(compiler, program, "restless", core_count / 4);
    }
}

static void a_heap_in_compaction_is_held_to_no_budget(void **state) {
    (void)state;
    need_program("gdb");
    FOR_EACH_OCAML(compiler) {
        /* OCaml 5.0 and 5.1 do not compact. */
        if (!compiler->is_tested) {
            continue;
        }
        const char *core = scratch_path("compacting.core");
        run("gdb", "-batch", "-nx", "-ex", "break caml_compact_heap", "-ex", "run", "-ex",
            text("gcore %s", core), ocaml_compile_plain(compiler, fixture("compacting.ml")));
        assert_contains(expect_status(3, heapscope("diff", core, core, "--max-growth", "1G")).out,
                        "in part");
        unlink(core);
    }
}

static void a_busy_process_is_caught_between_collections(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        /* Before 5.3 a domain spins while it waits for the others, which looks like work. */
        if (compiler->is_5 && !compiler->is_tested) {
            continue;
        }
        struct child child = child_start_ready(ARGV(busy_program(compiler)));
        bool is_settled = false;
        /* The tries are bounded, and a loaded machine may not run the program between them. */
        for (unsigned i = 0; i < LIVE_VIEWS && !is_settled; i++) {
            struct heap *heap = open_live(&child);
            is_settled = is_clean(heap) && heap_info(heap).state != HEAP_COLLECTING;
            heap_close(heap);
        }
        assert_true(is_settled);
        child_stop(&child);
    }
}

int main(int argc, char **argv) {
    if (argc > 1) {
        core_count = (unsigned)strtoul(argv[1], NULL, 10);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_cores_are_never_corrupt_and_mostly_clean),
        cmocka_unit_test(a_runtime_that_is_being_rearranged_is_never_corrupt),
        cmocka_unit_test(a_heap_in_compaction_is_held_to_no_budget),
        cmocka_unit_test(a_busy_process_is_caught_between_collections),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
