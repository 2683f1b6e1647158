#include "harness.h"

#include <sys/resource.h>

const char *fixture(const char *name) {
    return source_path(text("tests/ocaml/fixtures/%s", name));
}

const char *fixture_for(const struct ocaml_compiler *compiler, const char *name) {
    return fixture(text("%s_%d.ml", name, compiler->is_5 ? 5 : 4));
}

const char *every_root_program(const struct ocaml_compiler *compiler) {
    return ocaml_compile(compiler, fixture("every_root_stubs.c"), fixture("every_root.ml"),
                         fixture_for(compiler, "every_root"));
}

uint64_t await_number(const struct child *child, const char *label) {
    return strtoull(child_await(child, text("%s ", label)), NULL, 0);
}

uint64_t start_counting(const char *const *argv, struct child *child) {
    *child = child_start(argv);
    uint64_t live_blocks = await_number(child, "live_blocks");
    child_await(child, "ready");
    return live_blocks;
}

static bool kernel_writes_cores(void) {
    struct rlimit limit;
    const char *pattern = run("cat", "/proc/sys/kernel/core_pattern").out;
    return !strpbrk(pattern, "|/@") && getrlimit(RLIMIT_CORE, &limit) == 0 &&
           limit.rlim_max == RLIM_INFINITY;
}

const char *take_core(struct child *child) {
    const char *core = kernel_writes_cores() ? child_crash(child) : child_gcore(child);
    child_stop(child);
    return core;
}

static struct heap *opened(struct heap *heap, const struct heap_error *error) {
    if (!heap) {
        fail_with("%s", error->message);
    }
    return heap;
}

struct heap *open_core(const char *core) {
    struct heap_error error;
    return opened(heap_open_file(core, NULL, &error), &error);
}

struct heap *open_live(const struct child *child) {
    struct heap_error error;
    need_attach(child);
    return opened(heap_open_process(child->pid, NULL, &error), &error);
}

const struct heap_check *check_heap(struct heap *heap) {
    struct heap_error error;
    const struct heap_check *check = heap_check(heap, &error);
    if (!check) {
        fail_with("%s", error.message);
    }
    return check;
}

struct heap_object describe_at(struct heap *heap, uint64_t address) {
    struct heap_error error;
    struct heap_object object;
    heap_id id = heap_object_at(heap, heap_addr_of(address));
    require(id != HEAP_NO_OBJECT && heap_describe(heap, id, &object, &error));
    return object;
}

void assert_sound(struct heap *heap) {
    const struct heap_check *check = check_heap(heap);
    if (check->finding_count > 0) {
        fail_with("OCaml %s, %s: %s", heap_info(heap).version, check->findings[0].rule->name,
                  check->findings[0].message);
    }
    if (check->verdict != HEAP_CLEAN) {
        fail_with("OCaml %s is inconclusive: %s", heap_info(heap).version,
                  check->skipped[0].reason);
    }
}

struct heap_space space_named(struct heap *heap, const char *name) {
    struct heap_error error;
    struct heap_summary summary;
    require(heap_summarize(heap, &summary, &error));
    for (size_t i = 0; i < summary.space_count; i++) {
        if (strcmp(summary.spaces[i].name, name) == 0) {
            return summary.spaces[i];
        }
    }
    fail_with("there is no space named %s", name);
}

void assert_live_blocks(struct heap *heap, uint64_t live_blocks) {
    assert_sound(heap);
    struct heap_space major = space_named(heap, "major");
    assert_int_equal(major.all.objects, live_blocks);
    assert_int_equal(major.reachable.objects, live_blocks);
}
