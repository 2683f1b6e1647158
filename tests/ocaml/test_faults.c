/* Each fault that C stubs commit gives exactly one finding, under the right rule. */
#include "harness.h"

#include <heap/blocks.h>
#include <support/cleanup.h>

#include <inttypes.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum blame {
    BLAMES_CULPRIT,
    BLAMES_NEXT, /* the block after the culprit, which it names as the one before */
    BLAMES_OTHER,
};

struct fault {
    const char *name;
    const char *rule;
    const char *message; /* part of it */
    enum blame blame;
    bool is_legal_in_4;
};

static const struct fault faults[] = {
    {"overrun", "header", "", BLAMES_NEXT, false},
    {"young-overrun", "header", "minor heap", BLAMES_NEXT, false},
    {"padding", "contents", "padding", BLAMES_CULPRIT, false},
    {"pointer-header", "header", "point", BLAMES_CULPRIT, false},
    {"large-header", "header", "point", BLAMES_CULPRIT, false},
    {"vacated", "dangling-pointer", "vacated", BLAMES_CULPRIT, false},
    {"freed", "dangling-pointer", "free", BLAMES_CULPRIT, false},
    {"interior", "interior-pointer", "80 bytes into", BLAMES_CULPRIT, false},
    {"misaligned", "misaligned-pointer", "2 bytes into", BLAMES_CULPRIT, false},
    {"float", "traced-float", "1.5", BLAMES_CULPRIT, true},
    {"closure", "contents", "no code", BLAMES_CULPRIT, false},
    {"custom", "contents", "no operations", BLAMES_CULPRIT, false},
    {"promoted", "header", "as promoted", BLAMES_CULPRIT, false},
    {"wiped-header", "header", "is 0", BLAMES_CULPRIT, false},
    {"null-field", "null-value", "NULL", BLAMES_CULPRIT, true},
    {"null-root", "null-value", "NULL", BLAMES_OTHER, true},
    {"malloc", "wild-pointer", "outside the heap", BLAMES_CULPRIT, true},
    {"barrier", "missed-barrier", "no remembered set", BLAMES_CULPRIT, false},
    {"generational", "missed-barrier", "listed as old", BLAMES_OTHER, false},
    {"remembered", "remembered-set", "c_variable", BLAMES_OTHER, false},
    {"unfilled", "unfilled", "900 of the fields from 100 to 999", BLAMES_CULPRIT, false},
    {"ephemeron", "ephemeron", "is alive, but its data", BLAMES_CULPRIT, false},
    {"local-roots", "metadata", "local C roots", BLAMES_OTHER, false},
    {"stack", "metadata", "an OCaml stack", BLAMES_OTHER, false},
};

static const struct fault unswept = {"unswept", "dangling-pointer", "found dead", BLAMES_CULPRIT,
                                     false};

static const char *program_of(const struct ocaml_compiler *compiler) {
    return ocaml_compile(compiler, fixture("faults_stubs.c"), fixture("faults.ml"));
}

static const char *core_with(const char *program, const char *fault, uint64_t *culprit) {
    struct child child = child_start(ARGV(program, fault));
    *culprit = await_number(&child, "culprit");
    child_await(&child, "ready");
    return take_core(&child);
}

/* An error on a version that we do not test is no verdict. */
static enum heap_verdict verdict_on_error(const struct ocaml_compiler *compiler) {
    return compiler->is_tested ? HEAP_CORRUPT : HEAP_INCONCLUSIVE;
}

static void check_fault(const struct ocaml_compiler *compiler, const struct fault *fault) {
    uint64_t culprit;
    struct heap *heap = open_core(core_with(program_of(compiler), fault->name, &culprit));
    const struct heap_check *check = check_heap(heap);
    /* An overrun goes through its string's padding on the way, which may be reported after it. */
    size_t allowed = fault->blame == BLAMES_NEXT ? 2 : 1;
    if (check->finding_count == 0 || check->finding_count > allowed) {
        fail_with("%s gives %zu findings on OCaml %s", fault->name, check->finding_count,
                  compiler->version);
    }
    const struct heap_finding *finding = &check->findings[0];
    bool is_legal = fault->is_legal_in_4 && !compiler->is_5;
    assert_string_equal(finding->rule->name, is_legal ? "foreign-pointer" : fault->rule);
    assert_int_equal(check->verdict, is_legal ? HEAP_CLEAN : verdict_on_error(compiler));
    assert_contains(finding->message, fault->message);
    if (fault->blame != BLAMES_OTHER) {
        heap_addr blamed = fault->blame == BLAMES_NEXT ? finding->previous : finding->address;
        assert_int_equal(blamed.raw, culprit);
    }
    heap_close(heap);
}

static void each_fault_is_found(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        for (size_t i = 0; i < COUNT_OF(faults); i++) {
            check_fault(compiler, &faults[i]);
        }
    }
}

static void a_collector_that_dies_of_a_fault_does_not_excuse_it(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        struct child child =
            child_start(ARGV("sh", "-c", "exec \"$0\" fatal 2>&-", program_of(compiler)));
        uint64_t culprit = await_number(&child, "culprit");
        require(fgetc(child.output) == EOF);
        struct heap *heap = open_core(child_crash(&child));
        const struct heap_check *check = check_heap(heap);
        assert_int_equal(heap_info(heap).state, HEAP_COLLECTING);
        assert_int_equal(check->verdict, verdict_on_error(compiler));
        assert_string_equal(check->findings[0].rule->name, "header");
        assert_int_equal(check->findings[0].address.raw, culprit);
        heap_close(heap);
    }
}

/* The runtime aborts in the middle of a minor collection, and the heap is not to blame. */
static void a_program_that_runs_out_of_memory_is_clean(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        struct child child =
            child_start_ready(ARGV("sh", "-c", "exec \"$0\" swollen 2>&-", program_of(compiler)));
        uint64_t pages = strtoull(run("cat", text("/proc/%d/statm", child.pid)).out, NULL, 10);
        rlim_t limit = pages * 4096 + (4 << 20);
        require(prlimit(child.pid, RLIMIT_AS, &(struct rlimit){limit, limit}, NULL) == 0);
        require(fputs("\n", child.input) >= 0 && fflush(child.input) == 0);
        require(fgetc(child.output) == EOF);
        struct heap *heap = open_core(child_crash(&child));
        assert_string_equal(heap_info(heap).phase, "minor collection");
        assert_sound(heap);
        heap_close(heap);
    }
}

/* OCaml 5's colors rotate, so each is tried: just one of the three means dead and not yet swept. */
static void a_reference_to_an_unswept_dead_block_dangles(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        if (!compiler->is_5) {
            check_fault(compiler, &unswept);
            continue;
        }
        uint64_t holder;
        const char *core = core_with(program_of(compiler), "none", &holder);
        unsigned dangling = 0;
        for (uint64_t color = 0; color < 3; color++) {
            poke_core(core, holder - 8, 1 << 10 | color << 8);
            struct heap *heap = open_core(core);
            const struct heap_check *check = check_heap(heap);
            if (check->finding_count > 0) {
                assert_string_equal(check->findings[0].rule->name, "dangling-pointer");
                assert_int_equal(check->findings[0].word, holder);
                dangling++;
            }
            heap_close(heap);
        }
        assert_int_equal(dangling, 1);
    }
}

/* A pool starts with its link. A chunk's lies in the head before it, which grew in 4.14. */
static void a_broken_list_of_pools_or_chunks_is_one_finding(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        uint64_t holder;
        const char *core = core_with(program_of(compiler), "none", &holder);
        struct heap *heap = open_core(core);
        struct heap_error error;
        struct heap_block block;
        require(heap_block(heap, heap_block_at(heap, heap_addr_of(holder)), &block, &error));
        heap_close(heap);
        uint64_t before = compiler->is_5 ? 0 : strcmp(compiler->version, "4.14") > 0 ? 32 : 24;
        poke_core(core, block.range.start.raw - before, 0x4141414141414140);
        heap = open_core(core);
        const struct heap_check *check = check_heap(heap);
        assert_int_equal(check->verdict, verdict_on_error(compiler));
        assert_int_equal(check->finding_count, 1);
        assert_string_equal(check->findings[0].rule->name, "metadata");
        assert_contains(check->findings[0].message, compiler->is_5 ? "pools" : "chunks");
        heap_close(heap);
    }
}

static void a_core_cut_anywhere_is_never_corrupt(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        uint64_t holder;
        const char *core = core_with(program_of(compiler), "none", &holder);
        struct stat status;
        require(stat(core, &status) == 0);
        for (off_t size = status.st_size * 15 / 16; size > 4096; size = size * 3 / 4) {
            require(truncate(core, size) == 0);
            struct outcome outcome = heapscope("check", core);
            if (outcome.status != 2 && outcome.status != 3) {
                fail_with("cut to %jd bytes, exit %d: %s", (intmax_t)size, outcome.status,
                          outcome.out);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_is_found),
        cmocka_unit_test(a_collector_that_dies_of_a_fault_does_not_excuse_it),
        cmocka_unit_test(a_program_that_runs_out_of_memory_is_clean),
        cmocka_unit_test(a_reference_to_an_unswept_dead_block_dangles),
        cmocka_unit_test(a_broken_list_of_pools_or_chunks_is_one_finding),
        cmocka_unit_test(a_core_cut_anywhere_is_never_corrupt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
