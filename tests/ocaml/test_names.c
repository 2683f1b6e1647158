/* What values are called and how large they are, against Obj.reachable_words. */
#include "harness.h"

#include <support/cleanup.h>

#include <inttypes.h>

struct value {
    const char *label;
    const char *type;
    const char *preview; /* part of it */
    bool has_static;     /* Obj.reachable_words treats static blocks by version */
};

/* In the order of fixtures/values.ml. */
static const struct value values[] = {
    {"list", "list?", "[0; 1; 2", false},
    {"pair", "record or tuple of 2", "(\"twice\", \"twice\")", false},
    {"triple", "record or tuple of 3", "(1, \"two\", 0)", false},
    {"sharing", "record or tuple of 3", "", false},
    {"cycle", "list?", "[1; 1; 1", false},
    {"array", "array?", "length 300", false},
    {"hashtbl", "Hashtbl?", "length 100, with ", false},
    {"map", "Map?", "\" -> 1", false},
    {"set", "Set?", "height", false},
    {"queue", "Queue?", "length 100", false},
    {"buffer", "Buffer?", "length 100", false},
    {"string", "string", "\"some text\"", false},
    {"zeros", "string", "\"a\\x00\\x00b\"", false},
    {"float", "float", "1.5", false},
    {"floats", "float array", "[|0.; 1.; 2.|]", false},
    {"int32", "int32", "-7", false},
    {"int64", "int64", "9000000000", false},
    {"nativeint", "nativeint", "5", false},
    {"constructor", "constructor #1 of 2", "(1, 2)", false},
    {"mutex", "custom _mutex", "", false},
    {"forced", "lazy, forced", "(1.)", false},
    {"lazy", "lazy", "(<fun>)", true},
    {"exception", "exception Values.Refused?", "", true},
    {"constant", "exception Not_found", "", true},
    {"object", "object", "", true},
    {"function", "closure Values.add_three (values.ml:11)", "Values.add_three (values.ml:11)",
     true},
    {"anonymous", "closure Values.make_handler.(fun) (values.ml:12)", "", false},
    {"callback", "closure Values.make_callback.(fun) (values.ml:13)", "", true},
    {"curried", "closure Values.add_three (values.ml:11), partially applied", "", true},
    {"partial", "closure Values.add_three (values.ml:11), partially applied", "", true},
    {"weak", "weak array", "", false},
};

struct sample {
    struct heap *heap;
    const char *core;
    uint64_t addresses[COUNT_OF(values)];
    uint64_t words[COUNT_OF(values)];
    uint64_t matrix;
};

static struct sample take_sample(const char *program) {
    struct sample sample;
    struct child child = child_start(ARGV(program));
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        sample.addresses[i] = await_number(&child, values[i].label);
        sample.words[i] = await_number(&child, "words");
    }
    sample.matrix = await_number(&child, "matrix");
    child_await(&child, "ready");
    sample.core = take_core(&child);
    sample.heap = open_core(sample.core);
    return sample;
}

static uint64_t address_of(const struct sample *sample, const char *label) {
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        if (strcmp(values[i].label, label) == 0) {
            return sample->addresses[i];
        }
    }
    fail_with("no value is labelled %s", label);
}

static const char *program_of(const struct ocaml_compiler *compiler) {
    return ocaml_compile(compiler, fixture("values.ml"));
}

static void each_kind_of_value_has_its_name(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        struct sample sample = take_sample(program_of(compiler));
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            struct heap_object object = describe_at(sample.heap, sample.addresses[i]);
            /* Flambda has its own names for the functions that it makes up. */
            if (compiler->is_flambda && strstr("partial callback", values[i].label)) {
                assert_contains(object.type, "closure Values.");
                continue;
            }
            assert_string_equal(object.type, values[i].type);
            assert_contains(object.preview, values[i].preview);
        }
        assert_sound(sample.heap);
        heap_close(sample.heap);
    }
}

static void reachable_bytes_agree_with_reachable_words(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        struct sample sample = take_sample(program_of(compiler));
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            struct heap_error error;
            struct heap_amount amount;
            heap_id id = heap_object_at(sample.heap, heap_addr_of(sample.addresses[i]));
            require(heap_reachable_from(sample.heap, id, &amount, &error));
            if (!values[i].has_static && amount.bytes != sample.words[i] * 8) {
                fail_with("%s reaches %" PRIu64 " bytes, and OCaml %s says %" PRIu64 " words",
                          values[i].label, amount.bytes, compiler->version, sample.words[i]);
            }
        }
        json_t *shown =
            heapscope_json(0, "show", sample.core, text("%#" PRIx64, sample.addresses[0]));
        assert_int_equal(integer_at(shown, "reachable_bytes"), sample.words[0] * 8);
        assert_int_equal(address_at(shown, "address"), sample.addresses[0]);
        assert_string_equal(string_at(shown, "fields.0.kind"), "immediate");
        assert_string_equal(string_at(shown, "fields.1.name"), "tail");
        heap_close(sample.heap);
    }
}

static struct heap_field field_of(struct heap *heap, uint64_t address, uint64_t index) {
    struct heap_field field;
    heap_field(heap, heap_object_at(heap, heap_addr_of(address)), index, &field);
    return field;
}

static void the_parts_of_a_container_are_named_after_it(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        struct sample sample = take_sample(program_of(compiler));
        struct heap *heap = sample.heap;
        struct heap_field buckets = field_of(heap, address_of(&sample, "hashtbl"), 1);
        assert_string_equal(buckets.name, "data");
        assert_string_equal(describe_at(heap, buckets.raw).type, "Hashtbl buckets?");
        uint64_t bucket = 0;
        while (field_of(heap, buckets.raw, bucket).kind != HEAP_FIELD_REF) {
            bucket++;
        }
        uint64_t binding = field_of(heap, buckets.raw, bucket).raw;
        assert_string_equal(describe_at(heap, binding).type, "Hashtbl binding?");
        assert_string_equal(field_of(heap, binding, 0).name, "key");
        uint64_t cell = field_of(heap, address_of(&sample, "queue"), 1).raw;
        assert_string_equal(describe_at(heap, cell).type, "Queue cell?");
        heap_close(heap);
    }
}

static void functions_keep_their_names_and_rough_lines_when_stripped(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        if (compiler->is_tested && !compiler->is_flambda) {
            struct sample sample = take_sample(stripped_copy(program_of(compiler)));
            assert_string_equal(describe_at(sample.heap, address_of(&sample, "partial")).type,
                                "closure Values.add_three (near values.ml:11), partially applied");
            /* All that this one does is a tail call, which has no debug record. */
            assert_string_equal(describe_at(sample.heap, address_of(&sample, "callback")).type,
                                "closure Values.make_callback.(fun)");
            heap_close(sample.heap);
        }
    }
}

static struct heap_root root_named(struct heap *heap, const char *name) {
    for (size_t i = 0; i < heap_root_count(heap); i++) {
        struct heap_error error;
        struct heap_root root;
        require(heap_root(heap, i, &root, &error));
        if (strcmp(root.name, name) == 0) {
            return root;
        }
    }
    fail_with("no root is named %s", name);
}

/* The module's name has one letter, the shortest that a symbol can have. */
static void globals_are_named_after_their_definitions_or_not_at_all(void **state) {
    (void)state;
    static const char *const variables[] = {
        "G.cache?", "G.first?", "G.second?", "G.pair?",   "G.queue?",       "",
        "",         "",         "",          "G.chosen?", "G.Inner.buffer?"};
    FOR_EACH_OCAML(compiler) {
        const char *program = ocaml_compile_plain(compiler, fixture("g.ml"));
        struct child child =
            child_start_ready(ARGV(compiler->is_tested ? stripped_copy(program) : program));
        struct heap *heap = open_core(take_core(&child));
        assert_sound(heap);
        struct heap_root cache = root_named(heap, compiler->is_flambda ? "G.cache" : "G.(0)");
        assert_string_equal(describe_at(heap, cache.value.raw).type, "Hashtbl?");
        for (size_t i = 0; i < COUNT_OF(variables) && !compiler->is_flambda; i++) {
            assert_string_equal(root_named(heap, text("G.(%zu)", i)).value.name, variables[i]);
        }
        heap_close(heap);
    }
}

static void roots_and_backtraces_have_the_names_of_the_source(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        const char *program = ocaml_compile_plain(compiler, fixture("dune__exe__Main.ml"));
        struct child child =
            child_start_ready(ARGV(compiler->is_tested ? stripped_copy(program) : program));
        const char *core = take_core(&child);
        const char *threads = expect_status(0, heapscope("threads", core)).out;
        assert_contains(threads, "  Main.wait (dune__exe__Main.ml:6)");
        const char *roots = expect_status(0, heapscope("roots", core)).out;
        assert_contains(roots, " Main.wait (dune__exe__Main.ml:6)");
        assert_contains(roots, " Stdlib.List.iter (list.ml:");
        assert_contains(roots, " Main.words");
    }
}

static void a_shared_buffer_is_counted_once_and_whole(void **state) {
    (void)state;
    FOR_EACH_OCAML(compiler) {
        struct sample sample = take_sample(program_of(compiler));
        struct heap_object matrix = describe_at(sample.heap, sample.matrix);
        assert_string_equal(matrix.type, "Bigarray");
        assert_contains(matrix.preview, "100 x 50 float64, with 40000 bytes");
        /* Where the runtime has forgotten the buffer's size, malloc's record has rounded it. */
        int64_t external = integer_at(heapscope_json(0, "summary", sample.core), "external_bytes");
        assert_in_range(external, 10040000, 10040000 + 4096);
        heap_close(sample.heap);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_value_has_its_name),
        cmocka_unit_test(reachable_bytes_agree_with_reachable_words),
        cmocka_unit_test(the_parts_of_a_container_are_named_after_it),
        cmocka_unit_test(functions_keep_their_names_and_rough_lines_when_stripped),
        cmocka_unit_test(globals_are_named_after_their_definitions_or_not_at_all),
        cmocka_unit_test(roots_and_backtraces_have_the_names_of_the_source),
        cmocka_unit_test(a_shared_buffer_is_counted_once_and_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
