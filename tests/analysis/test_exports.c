/* Each export is read back by a program or library that owes nothing to ours. */
#include "dumps.h"
#include "model.h"

#include <heap/export.h>
#include <support/cleanup.h>

static const char *export(const char *dump, const char *name, const char *flag) {
    const char *file = scratch_path(name);
    expect_status(0, heapscope("export", dump, "-o", file, flag));
    return file;
}

static int64_t live_bytes(const char *dump) {
    json_t *summary = heapscope_json(0, "summary", dump);
    return integer_at(summary, "reachable.bytes") + integer_at(summary, "external_bytes");
}

static bool has_string(json_t *snapshot, const char *wanted) {
    size_t i;
    json_t *string;
    json_array_foreach(json_at(snapshot, "strings"), i, string) {
        if (strcmp(json_string_value(string), wanted) == 0) {
            return true;
        }
    }
    return false;
}

/* DevTools itself would accept dangling edges and wrong counts. */
static void a_heapsnapshot_is_consistent(void **state) {
    (void)state;
    const char *dump = awkward_dump("image");
    json_t *snapshot = parse_json(read_file(export(dump, "a.heapsnapshot", NULL), NULL));
    int64_t node_count = integer_at(snapshot, "snapshot.node_count");
    int64_t string_count = (int64_t)length_at(snapshot, "strings");
    const json_t *nodes = json_at(snapshot, "nodes");
    const json_t *edges = json_at(snapshot, "edges");
    assert_int_equal(json_array_size(nodes), 5 * node_count);
    int64_t edge_count = 0;
    int64_t bytes = 0;
    for (size_t i = 0; i < json_array_size(nodes); i += 5) {
        assert_in_range(json_integer_value(json_array_get(nodes, i + 1)), 0, string_count - 1);
        bytes += json_integer_value(json_array_get(nodes, i + 3));
        edge_count += json_integer_value(json_array_get(nodes, i + 4));
    }
    assert_int_equal(bytes, live_bytes(dump));
    assert_int_equal(edge_count, integer_at(snapshot, "snapshot.edge_count"));
    assert_int_equal(json_array_size(edges), 3 * edge_count);
    for (size_t i = 0; i < json_array_size(edges); i += 3) {
        int64_t target = json_integer_value(json_array_get(edges, i + 2));
        assert_in_range(target, 5, 5 * (node_count - 1));
        assert_int_equal(target % 5, 0);
    }
    assert_true(has_string(snapshot, "secret \"quoted\"\n\\ \\xff \xc3\xa9"));
    assert_true(has_string(snapshot, "caf\\xe9 \x1b[2J caf\xc3\xa9"));
    assert_true(has_string(snapshot, "item"));
}

/* Each edge after the roots' own, as "name>object ". */
static const char *edges_of(struct model *model) {
    const char *path = scratch_path("model.heapsnapshot");
    struct heap *heap = model_open(model);
    FILE *file = fopen(path, "we");
    require(file);
    succeed(heap_export, heap, &(struct heap_export_options){0}, file);
    require(fclose(file) == 0);
    heap_close(heap);
    json_t *snapshot = parse_json(read_file(path, NULL));
    const char *edges = "";
    for (size_t i = 6; i < length_at(snapshot, "edges"); i += 3) {
        int name = (int)integer_at(snapshot, text("edges.%zu", i + 1));
        bool is_element = integer_at(snapshot, text("edges.%zu", i)) == 1;
        edges = text("%s%s>%d ", edges,
                     is_element ? text("%d", name) : string_at(snapshot, text("strings.%d", name)),
                     (int)integer_at(snapshot, text("edges.%zu", i + 2)) / 5 - 2);
    }
    return edges;
}

static void edges_are_named_by_their_fields(void **state) {
    (void)state;
    struct model *model = model_create(6000);
    heap_id array = model_add(model, MODEL_ARRAY, 5000);
    heap_id list = model_add_list(model, 3);
    const size_t elements[] = {0, 7, 1500, 1501, 4999};
    for (size_t i = 0; i < COUNT_OF(elements); i++) {
        model_link(model, array, elements[i], list + i % 2);
    }
    model_link(model, list, 1, list + 1);
    model_link(model, list + 2, 1, array);
    model_add_root(model, "array", array);
    assert_string_equal(edges_of(model),
                        "0>1 7>2 1500>1 1501>2 4999>1 next>2 item>2 next>3 item>0 ");
}

static const char *query(const char *csv, const char *sql) {
    struct outcome outcome =
        expect_status(0, run("sqlite3", ":memory:", text(".import --csv %s heap", csv), sql));
    assert_string_equal(outcome.err, "");
    return outcome.out;
}

static void sqlite_loads_the_csv(void **state) {
    (void)state;
    need_program("sqlite3");
    const char *dump = awkward_dump("image");
    const char *csv = export(dump, "a.csv", NULL);
    json_t *summary = heapscope_json(0, "summary", dump);
    assert_string_equal(query(csv, "select count(distinct id), sum(bytes) from heap"),
                        text("%d|%d\n", (int)integer_at(summary, "reachable.objects"),
                             (int)integer_at(summary, "reachable.bytes")));
    assert_int_equal(
        strtoll(query(csv, "select sum(retained_bytes) from heap where dominator_id = '1'"), NULL,
                10),
        live_bytes(dump));
    assert_string_equal(query(csv, "select count(*) from heap where dominator_id != '1' and "
                                   "dominator_id not in (select id from heap)"),
                        "0\n");
    const char *types = query(csv, "select distinct type from heap");
    assert_contains(types, "'=SUM(1,2)\n");
    assert_contains(types, "\nsay \"a;b\",\nthen \\\n");
    assert_contains(types, "\ncaf\\xe9 \\x1b[2J caf\xc3\xa9\n");
}

static void folded_stacks_add_up(void **state) {
    (void)state;
    const char *dump = awkward_dump("image");
    char *stacks = read_file(export(dump, "a.folded", NULL), NULL);
    assert_contains(stacks, "image;image;(external buffer) 5368709120\n");
    assert_contains(stacks, "copies;cell;string ");
    assert_contains(stacks, ";say \"a\\x3bb\",\\nthen \\;");
    int64_t bytes = 0;
    for (char *line = strtok(stacks, "\n"); line; line = strtok(NULL, "\n")) {
        require(strrchr(line, ' '));
        bytes += strtoll(strrchr(line, ' '), NULL, 10);
    }
    assert_int_equal(bytes, live_bytes(dump));
}

static void graphviz_draws_a_neighbourhood(void **state) {
    (void)state;
    need_program("dot");
    const char *drawing = export(awkward_dump(""), "a.dot", "tagged");
    struct outcome svg = expect_status(0, run("dot", "-Tsvg", drawing));
    assert_string_equal(svg.err, "");
    const char *const labels[] = {">tagged<", "=SUM(1,2)", "say &quot;a;b&quot;,\\nthen \\<",
                                  "caf\\xe9", "secret",    ">.next<"};
    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++) {
        assert_contains(svg.out, labels[i]);
    }
}

static void redaction_leaves_out_every_string(void **state) {
    (void)state;
    const char *dump = awkward_dump("");
    const char *const formats[] = {"heapsnapshot", "csv", "folded", "dot"};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        const char *object = strcmp(formats[i], "dot") == 0 ? "boxes" : NULL;
        const char *out =
            expect_status(0, heapscope("export", dump, "--format", formats[i], "--redact", object))
                .out;
        assert_contains(out, "string");
        assert_lacks(out, "secret");
    }
}

static void files_are_private_and_failures_are_reported(void **state) {
    (void)state;
    const char *dump = awkward_dump("");
    expect_private(export(dump, "a.CSV", NULL));
    assert_contains(
        expect_status(2, heapscope("export", dump, "--format", "csv", "-o", "/dev/full")).err,
        "No space left");
    assert_contains(expect_status(2, heapscope("export", dump, "--format", "csv", "-o", dump)).err,
                    "overwrite");
    const char *other = awkward_dump("");
    assert_contains(expect_status(2, heapscope("export", "--format", "csv", "-o", other, dump)).err,
                    "overwrite");
    expect_status(0, heapscope("check", other));
    expect_status(0, heapscope("export", dump, "-o", export(dump, "again.csv", NULL)));
    const char *program = scratch_path("awkward");
    expect_status(0, run("cp", built_path("tests/analysis/awkward"), program));
    struct outcome onto_program =
        heapscope("export", dump, "--exe", program, "--format", "csv", "-o", program);
    assert_contains(expect_status(2, onto_program).err, "overwrite");
    assert_contains(expect_status(2, heapscope("export", dump, "-o", scratch_path("a.txt"))).err,
                    "--format");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_heapsnapshot_is_consistent),
        cmocka_unit_test(edges_are_named_by_their_fields),
        cmocka_unit_test(sqlite_loads_the_csv),
        cmocka_unit_test(folded_stacks_add_up),
        cmocka_unit_test(graphviz_draws_a_neighbourhood),
        cmocka_unit_test(redaction_leaves_out_every_string),
        cmocka_unit_test(files_are_private_and_failures_are_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
