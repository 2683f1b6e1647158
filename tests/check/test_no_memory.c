/*
 * Fails each of libheap's allocations in turn while it opens and checks a heap. The linker sends
 * them here; those inside libelf and libdwarf are not among them.
 */
#include "cores.h"

#include <heap/heap.h>

#include <errno.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__real_reallocarray(void *memory, size_t count, size_t size);
char *__real_strdup(const char *string);
int __real_vasprintf(char **out, const char *format, va_list arguments);
void __real_free(void *memory);
__typeof__(__real_malloc) __wrap_malloc;
__typeof__(__real_calloc) __wrap_calloc;
__typeof__(__real_realloc) __wrap_realloc;
__typeof__(__real_reallocarray) __wrap_reallocarray;
__typeof__(__real_strdup) __wrap_strdup;
__typeof__(__real_vasprintf) __wrap_vasprintf;
__typeof__(__real_free) __wrap_free;

enum {
    MAX_LIVE = 1 << 16
};

static struct {
    bool is_armed;
    uint64_t until_failure;
    bool has_failed;
    void *live[MAX_LIVE];
    size_t live_count;
} ledger;

static bool may_allocate(void) {
    if (ledger.is_armed && ledger.until_failure-- == 0) {
        ledger.has_failed = true;
        errno = ENOMEM;
        return false;
    }
    return true;
}

static void *remember(void *memory) {
    if (ledger.is_armed && memory) {
        require(ledger.live_count < MAX_LIVE);
        ledger.live[ledger.live_count++] = memory;
    }
    return memory;
}

static void forget(const void *memory) {
    for (size_t i = ledger.live_count; i-- > 0;) {
        if (ledger.live[i] == memory) {
            ledger.live[i] = ledger.live[--ledger.live_count];
            return;
        }
    }
}

void *__wrap_malloc(size_t size) {
    return may_allocate() ? remember(__real_malloc(size)) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
    return may_allocate() ? remember(__real_calloc(count, size)) : NULL;
}

void *__wrap_reallocarray(void *memory, size_t count, size_t size) {
    if (!may_allocate()) {
        return NULL;
    }
    forget(memory);
    return remember(__real_reallocarray(memory, count, size));
}

void *__wrap_realloc(void *memory, size_t size) {
    if (!may_allocate()) {
        return NULL;
    }
    forget(memory);
    return remember(__real_realloc(memory, size));
}

char *__wrap_strdup(const char *string) {
    return may_allocate() ? remember(__real_strdup(string)) : NULL;
}

int __wrap_vasprintf(char **out, const char *format, va_list arguments) {
    int length = may_allocate() ? __real_vasprintf(out, format, arguments) : -1;
    remember(length < 0 ? NULL : *out);
    return length;
}

void __wrap_free(void *memory) {
    forget(memory);
    __real_free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* What a check says, boiled down so that two can be compared. */
struct result {
    bool succeeded;
    struct heap_error error;
    uint64_t digest;
};

static uint64_t digest_of(const struct heap_check *check) {
    uint64_t digest = check->verdict + 3 * check->objects;
    for (size_t i = 0; i < check->finding_count; i++) {
        digest = 31 * digest + check->findings[i].fingerprint + strlen(check->findings[i].message);
    }
    return 31 * digest + check->skipped_count;
}

static struct result check_failing_at(const char *core, uint64_t allocation) {
    struct result result = {0};
    ledger.until_failure = allocation;
    ledger.has_failed = false;
    ledger.is_armed = true;
    struct heap *heap = heap_open_file(core, NULL, &result.error);
    const struct heap_check *check = heap ? heap_check(heap, &result.error) : NULL;
    result.succeeded = check != NULL;
    result.digest = check ? digest_of(check) : 0;
    heap_close(heap);
    ledger.is_armed = false;
    return result;
}

/* A failure gives an error, or is got round with no change to the answer. */
static void fail_each_allocation(const char *core) {
    struct result expected = check_failing_at(core, UINT64_MAX);
    require(expected.succeeded);
    uint64_t errors = 0;
    for (uint64_t allocation = 0; allocation == 0 || ledger.has_failed; allocation++) {
        struct result result = check_failing_at(core, allocation);
        if (ledger.live_count != 0) {
            fail_with("failing allocation %ju leaks %zu blocks", allocation, ledger.live_count);
        }
        if (result.succeeded ? result.digest != expected.digest
                             : result.error.code != HEAP_ERROR_MEMORY) {
            fail_with("failing allocation %ju gives: %s", allocation,
                      result.succeeded ? "another answer" : result.error.message);
        }
        errors += !result.succeeded;
    }
    assert_true(errors > 50);
}

static void libhrt_checks_survive(void **state) {
    (void)state;
    const char *faults[] = {"wild_twice", "overrun", "pin_moved", "region_dangling"};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        fail_each_allocation(faulty_snapshot(faults[i]).core);
    }
}

static void ocaml_checks_survive(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        const char *core = ocaml_graph_core(compiler);
        json_t *found = heapscope_json(0, "find", core, "--string", "buyer 150");
        poke_core(core, address_at(found, "rows.0.address") - 8, UINT64_MAX / 3);
        fail_each_allocation(core);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libhrt_checks_survive),
        cmocka_unit_test(ocaml_checks_survive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
