/* Cancelling an analysis, and refusing one that would not fit in memory. */
#include "model.h"

#include "core/model.h"
#include "support/scratch.h"
#include "support/testing.h"

#include <heap/diff.h>
#include <heap/export.h>
#include <heap/find.h>
#include <heap/leaks.h>
#include <support/cleanup.h>

#include <sys/resource.h>
#include <unistd.h>

enum {
    CELL_COUNT = 150000,
    LAST_STRING = 2 * CELL_COUNT - 1,
};

static struct model *list_of_strings(void) {
    struct model *model = model_create(CELL_COUNT * 5);
    heap_id list = model_add_list(model, CELL_COUNT);
    for (heap_id i = 0; i < CELL_COUNT; i++) {
        model_link(model, list + i, 1, model_add_string(model, i % 2 ? "odd" : "even"));
    }
    model_add_root(model, "list", list);
    return model;
}

/* Each gives a figure that depends on its whole answer. */
typedef bool analysis(struct heap *heap, uint64_t *figure, struct heap_error *error);

static bool count_suspects_cells(struct heap *heap, uint64_t *figure, struct heap_error *error) {
    struct heap_suspects suspects;
    bool is_done = heap_suspects(heap, &suspects, error);
    *figure = is_done ? suspects.items[0].parts[0].amount.objects : 0;
    return is_done;
}

static bool count_groups_cells(struct heap *heap, uint64_t *figure, struct heap_error *error) {
    CLEANUP(heap_groups_deinit) struct heap_groups groups = {0};
    bool is_done = heap_group(heap, HEAP_GROUP_TYPE, &groups, error);
    *figure = is_done ? groups.items[0].amount.objects : 0;
    return is_done;
}

static bool count_copies(struct heap *heap, uint64_t *figure, struct heap_error *error) {
    struct heap_duplicates duplicates;
    bool is_done = heap_duplicate_strings(heap, &duplicates, error);
    *figure = duplicates.items[0].copies + duplicates.items[1].copies;
    return is_done;
}

static bool count_links(struct heap *heap, uint64_t *figure, struct heap_error *error) {
    CLEANUP(heap_path_deinit) struct heap_path path = {0};
    bool is_done = heap_path_to(heap, LAST_STRING, &path, error);
    *figure = is_done ? path.steps[1].length + path.steps[2].length : 0;
    return is_done;
}

static bool count_matches(struct heap *heap, uint64_t *figure, struct heap_error *error) {
    CLEANUP(heap_objects_deinit) struct heap_objects found = {0};
    bool is_done = heap_find(heap, &(struct heap_query){.type = "cell"}, &found, error);
    *figure = found.count;
    return is_done;
}

static bool count_compared(struct heap *heap, uint64_t *figure, struct heap_error *error) {
    struct heap_diff *diff = heap_diff_create(error);
    struct heap_comparison comparison = {0};
    bool is_done = diff && heap_diff_add(diff, heap, error) && heap_diff_add(diff, heap, error) &&
                   heap_diff_compare(diff, &comparison, error);
    *figure = comparison.last.objects / 2;
    heap_diff_destroy(diff);
    return is_done;
}

static bool count_exported(struct heap *heap, uint64_t *figure, struct heap_error *error) {
    char *csv = NULL;
    size_t size;
    FILE *stream = open_memstream(&csv, &size);
    require(stream);
    bool is_done =
        heap_export(heap, &(struct heap_export_options){.format = HEAP_EXPORT_CSV}, stream, error);
    require(fclose(stream) == 0);
    *figure = 0;
    for (size_t i = 0; i + 1 < size; i++) {
        *figure += csv[i] == '"' && csv[i + 1] == 'c';
    }
    free(csv);
    return is_done;
}

static bool count_down(void *reports_left, const char *activity, uint64_t done, uint64_t total) {
    assert_true(activity[0] != '\0' && (total == 0 || done <= total));
    return (*(int *)reports_left)-- != 0;
}

/* Each attempt gets a report further than the one before, on the heap that those left behind. */
static void a_cancelled_analysis_can_be_asked_for_again(void **state) {
    (void)state;
    analysis *const analyses[] = {count_suspects_cells, count_groups_cells, count_copies,
                                  count_links,          count_matches,      count_compared,
                                  count_exported};
    struct model *model = list_of_strings();
    for (size_t i = 0; i < COUNT_OF(analyses); i++) {
        struct heap *heap = model_open(model);
        struct heap_error error;
        uint64_t figure;
        int reports_left = 0;
        int attempts = 0;
        heap_set_progress(heap, count_down, &reports_left);
        while (!analyses[i](heap, &figure, &error)) {
            assert_int_equal(error.code, HEAP_ERROR_CANCELLED);
            reports_left = ++attempts;
        }
        assert_true(attempts > 0);
        assert_int_equal(figure, CELL_COUNT);
        heap_close(heap);
    }
}

static uint64_t address_space_used(void) {
    char pages[32];
    FILE *file = fopen("/proc/self/statm", "re");
    require(file && fgets(pages, sizeof pages, file) && fclose(file) == 0);
    return strtoull(pages, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
}

static void too_large_a_heap_is_refused_with_the_figure(void **state) {
    (void)state;
    struct heap *heap = model_open(list_of_strings());
    struct rlimit usual;
    struct heap_error error;
    uint64_t total;
    require(getrlimit(RLIMIT_AS, &usual) == 0);
    struct rlimit tight = {address_space_used() + (4 << 20), usual.rlim_max};
    require(setrlimit(RLIMIT_AS, &tight) == 0);
    bool is_done = heap_retained_total(heap, &total, &error);
    require(setrlimit(RLIMIT_AS, &usual) == 0);
    assert_false(is_done);
    assert_int_equal(error.code, HEAP_ERROR_MEMORY);
    assert_contains(error.message, "300000 objects need about");
    succeed(heap_retained_total, heap, &total);
    heap_close(heap);
}

static void too_many_objects_are_refused_with_the_figure(void **state) {
    (void)state;
    struct heap *heap = model_open(list_of_strings());
    struct heap_error error;
    uint64_t total;
    /* So many would need 48 GiB, and the refusal must come before any is read. */
    heap->index.object_count = 3000000000;
    assert_false(heap_retained_total(heap, &total, &error));
    assert_contains(error.message, "3000000000 objects");
    heap_close(heap);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cancelled_analysis_can_be_asked_for_again),
        cmocka_unit_test(too_large_a_heap_is_refused_with_the_figure),
        cmocka_unit_test(too_many_objects_are_refused_with_the_figure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
