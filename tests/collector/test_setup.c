/* Options, types, and failures while setting a heap up. */
#include "fixture.h"

static struct hrt_options parsed(const char *text) {
    struct hrt_options options = {0};
    struct heap_error error;
    if (!hrt_options_parse(&options, text, &error)) {
        fail_with("%s: %s", text, error.message);
    }
    return options;
}

static void options_are_read_as_people_type_them(void **state) {
    (void)state;
    static const char *const spellings[] = {
        "heap_size=64M,poison",
        " Heap-Size = 64 MiB , POISON=yes,\r\n",
        "\xef\xbb\xbf\"heap_size=65536kb,,poison=1\"",
        "max_heap=1G\npoison=on\nheap_size='0x4000000'",
    };
    for (size_t index = 0; index < sizeof spellings / sizeof *spellings; index++) {
        struct hrt_options options = parsed(spellings[index]);
        assert_int_equal(options.heap_size, 64 * MIB);
        assert_true(options.poison && options.max_heap == 0);
    }
    assert_false(parsed("sites,sites=off").sites);
    assert_int_equal(parsed("snapshot_signal=sigusr2").snapshot_signal,
                     parsed("snapshot_signal=12").snapshot_signal);
    assert_string_equal(parsed("snapshot_path=/a b/x=%n").snapshot_path, "/a b/x=%n");
}

static void a_bad_option_is_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"poison,stres=1", "unknown option 'stres'"},
        {"poison sites", "commas separate"},
        {"x", "snapshot_on_crash, snapshot_path"},
        {"heap_size=1.5G", "heap_size takes a whole size"},
        {"heap_size=-1", "not '-1'"},
        {"heap_size=99999999999T", "heap_size takes"},
        {"stress", "stress takes a whole number"},
        {"poison=maybe", "on or off"},
        {"evacuate=sometimes", "never or always"},
        {"snapshot_signal=999", "a signal"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        struct hrt_options options = {0};
        struct heap_error error;
        assert_false(hrt_options_parse(&options, cases[index][0], &error));
        assert_contains(error.message, cases[index][1]);
        assert_false(options.poison);
    }
}

static void a_heap_that_cannot_be_made_says_why(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"nonsense", "HRT_OPTIONS: unknown option"},
        {"heap_size=64", "at least 256 KiB"},
        {"heap_size=100000T", "cannot reserve"},
        {"alignment=48", "power of two"},
        {"snapshot_signal=9", "signal 9"},
        {"snapshot_at_exit,snapshot_path=/no/such/place", "/no/such"},
    };
    struct heap_error error;
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        setenv("HRT_OPTIONS", cases[index][0], 1);
        assert_null(hrt_init(NULL, &error));
        assert_contains(error.message, cases[index][1]);
    }
    unsetenv("HRT_OPTIONS");
    assert_null(hrt_attach(&error));
    assert_contains(error.message, "no heap");
    start_heap("");
    assert_null(hrt_init(NULL, &error));
    assert_contains(error.message, "already has a heap");
    assert_null(hrt_attach(&error));
    assert_contains(error.message, "already attached");
}

struct odd {
    hrt_header header;
    int32_t small;
    int16_t smaller;
    void *children[2];
    char unlisted[9];
    double weight;
    char flag;
};

static const struct hrt_field odd_fields[] = {
    HRT_FIELD(struct odd, small, HRT_RAW),        HRT_FIELD(struct odd, smaller, HRT_RAW),
    HRT_FIELD(struct odd, children, HRT_POINTER), HRT_FIELD(struct odd, weight, HRT_FLOAT),
    HRT_FIELD(struct odd, flag, HRT_RAW),
};

static void a_struct_is_described_word_by_word(void **state) {
    (void)state;
    static const char *const names[] = {"small", "children[0]", "children[1]", NULL,
                                        NULL,    "weight",      "flag"};
    static const uint8_t sizes[] = {6, 8, 8, 0, 0, 8, 1};
    start_heap("stress=1, evacuate=always");
    const struct hrt_type *type =
        must_register((struct hrt_type_spec){.name = "odd", HRT_STRUCT(struct odd, odd_fields)});
    assert_ptr_equal(hrt_type_named("odd"), type);
    assert_int_equal(type->bytes, sizeof(struct odd));
    assert_int_equal(type->field_count, sizeof sizes);
    for (size_t index = 0; index < sizeof sizes; index++) {
        const char *name = (const char *)type->fields[index].name.word;
        assert_string_equal(name ? name : "", names[index] ? names[index] : "");
        assert_int_equal(type->fields[index].size, sizes[index]);
    }
    struct cell *list = new_list(2);
    const struct odd *odd =
        HRT_MAKE(mutator, type, struct odd, .smaller = -3, .children = {NULL, list}, .weight = 1.5);
    assert_true(odd->smaller == -3 && odd->weight == 1.5 && odd->children[1] != list);
    assert_list(odd->children[1], 2);
}

static void assert_refused(struct hrt_type_spec spec, const char *reason) {
    struct heap_error error;
    spec.name = "bad";
    assert_null(hrt_type_register(&spec, &error));
    assert_contains(error.message, reason);
}

static void a_type_that_would_be_misdescribed_is_refused(void **state) {
    (void)state;
    start_heap("");
    const struct hrt_field narrow[] = {HRT_FIELD(struct odd, small, HRT_POINTER)};
    assert_refused((struct hrt_type_spec){HRT_STRUCT(struct odd, narrow)}, "size or alignment");
    const struct hrt_field shuffled[] = {odd_fields[0], odd_fields[3], odd_fields[2]};
    assert_refused((struct hrt_type_spec){HRT_STRUCT(struct odd, shuffled)}, "out of order");
    const struct hrt_field headless[] = {{.name = "first", .kind = HRT_POINTER, .size = 8}};
    assert_refused((struct hrt_type_spec){HRT_STRUCT(struct odd, headless)}, "start with a header");
    const struct hrt_field tagged[] = {HRT_FIELD(struct cell, next, HRT_TAGGED)};
    assert_refused((struct hrt_type_spec){HRT_STRUCT(struct cell, tagged)}, "names a scheme");
    assert_refused((struct hrt_type_spec){.kind = HRT_WEAK, HRT_STRUCT(struct odd, odd_fields)},
                   "as it is weak");
    assert_refused((struct hrt_type_spec){.kind = HRT_ARRAY}, "needs a last field");
    assert_refused((struct hrt_type_spec){.alignment = 128}, "up to 64");
    struct hrt_field mixed[100];
    for (size_t index = 0; index < 100; index++) {
        mixed[index] =
            (struct hrt_field){.name = "field", .kind = index % 2 ? HRT_POINTER : HRT_FLOAT};
    }
    assert_refused((struct hrt_type_spec){.fields = mixed, .field_count = 100}, "cannot describe");
    assert_null(hrt_type_named("bad"));
}

/* The linker sends the library's calls here. The one that brings this to 0 fails. */
static long calls_until_failure;

#define FAILING(name, parameters, arguments)                                                       \
    void *real_##name parameters __asm__("__real_" #name);                                         \
    void *failing_##name parameters __asm__("__wrap_" #name);                                      \
    void *failing_##name parameters {                                                              \
        return --calls_until_failure == 0 ? NULL : real_##name arguments;                          \
    }

/* clang-format off */
FAILING(malloc, (size_t size), (size))
FAILING(calloc, (size_t count, size_t size), (count, size))
FAILING(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
FAILING(strdup, (const char *text), (text))
/* clang-format on */

static void ignore(struct hrt_mutator *caller, void *object, void *data) {
    (void)caller;
    (void)object;
    (void)data;
}

/* Touches every table, going on for as long as calls succeed. */
static void use_everything(void) {
    struct heap_error error;
    struct hrt_type_spec spec = {.name = "odd", HRT_STRUCT(struct odd, odd_fields)};
    const struct hrt_type *odd = hrt_type_register(&spec, &error);
    const struct hrt_type *ephemeron = hrt_ephemeron_type_register("ephemeron", &error);
    static struct odd *root;
    root = NULL;
    if (!odd || !ephemeron || !hrt_root_add("root", &root)) {
        return;
    }
    root = hrt_alloc(mutator, odd);
    hrt_collect(mutator, HRT_MINOR);
    struct odd *key = HRT_MAKE(mutator, odd, struct odd, .small = 7);
    HRT_SET(mutator, root, children[0],
            HRT_MAKE(mutator, ephemeron, struct hrt_ephemeron, .key = key, .value = key));
    HRT_SET(mutator, root, children[1], HRT_MAKE(mutator, odd, struct odd, .small = 8));
    hrt_pin(root);
    hrt_finalizer_add(mutator, root->children[1], ignore, NULL, 0);
    hrt_collect(mutator, HRT_MINOR);
    assert_int_equal(((struct odd *)root->children[1])->small, 8);
    key = ((struct hrt_ephemeron *)root->children[0])->key;
    assert_true(!key || key->small == 7);
}

static void any_allocation_may_fail(void **state) {
    long position = 0;
    do {
        calls_until_failure = ++position;
        struct hrt_options options = {.poison = true, .sites = true, .ignore_environment = true};
        struct heap_error error;
        mutator = hrt_init(&options, &error);
        if (mutator) {
            use_everything();
        } else {
            assert_int_equal(error.code, HEAP_ERROR_MEMORY);
        }
        stop_heap(state);
    } while (calls_until_failure <= 0);
    calls_until_failure = 0;
    assert_true(position > 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        heap_test(options_are_read_as_people_type_them),
        heap_test(a_bad_option_is_named),
        heap_test(a_heap_that_cannot_be_made_says_why),
        heap_test(a_struct_is_described_word_by_word),
        heap_test(a_type_that_would_be_misdescribed_is_refused),
        heap_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
