/* What `meson install` leaves, used from outside the tree. */
#include "support/cli.h"
#include "support/testing.h"

/* Keeps one string under a root, and counts what libheap finds reachable. Both C and C++. */
static const char client[] =
    "#include <heap/heap.h>\n"
    "#include <hrt/hrt.h>\n"
    "#include <stdio.h>\n"
    "static struct hrt_text *greeting;\n"
    "static struct hrt_type_spec spec;\n"
    "int main(void) {\n"
    "    struct heap_error error;\n"
    "    struct heap_summary summary;\n"
    "    struct hrt_mutator *mutator = hrt_init(NULL, &error);\n"
    "    spec.name = \"string\";\n"
    "    spec.kind = HRT_TEXT;\n"
    "    hrt_root_add(\"greeting\", &greeting);\n"
    "    greeting = hrt_text_new(mutator, hrt_type_register(&spec, &error), \"hello\", 5);\n"
    "    struct heap *heap = heap_open_self(NULL, &error);\n"
    "    if (!heap || !heap_summarize(heap, &summary, &error)) {\n"
    "        puts(error.message);\n"
    "        return 1;\n"
    "    }\n"
    "    printf(\"%d reachable\\n\", (int)summary.reachable.objects);\n"
    "    heap_close(heap);\n"
    "}\n";

static const char *prefix;

static struct outcome shell(const char *script) {
    return expect_status(0, run("sh", "-ec", script));
}

static int install(void **state) {
    (void)state;
    const char *build = scratch_path("build");
    prefix = scratch_path("prefix");
    expect_status(0, run("meson", "setup", build, source_path(""), "-Dtests=disabled",
                         "--buildtype=debug", "--prefix", prefix));
    expect_status(0, run("meson", "install", "-C", build));
    expect_status(0, run("rm", "-r", build));
    setenv("PKG_CONFIG_PATH", text("%s/lib/pkgconfig", prefix), 1);
    return 0;
}

static void the_program_comes_with_its_manual_and_completion(void **state) {
    (void)state;
    assert_contains(shell(text("%s/bin/heapscope --version", prefix)).out, "heapscope ");
    assert_contains(read_file(text("%s/share/man/man1/heapscope.1", prefix), NULL),
                    ".TH HEAPSCOPE");
    shell(text("bash -n %s/share/bash-completion/completions/heapscope.bash", prefix));
}

static void expect_client_works(const char *compiler, const char *file_name) {
    need_program(compiler);
    const char *source = scratch_path(file_name);
    write_file(source, client, strlen(client));
    shell(text("%s -Wall -Wextra -Werror -o %s.out %s $(pkg-config --cflags --libs libheap libhrt)",
               compiler, source, source));
    assert_string_equal(shell(text("LD_LIBRARY_PATH=%s/lib %s.out", prefix, source)).out,
                        "1 reachable\n");
}

static void c_builds_through_pkg_config(void **state) {
    (void)state;
    expect_client_works("cc", "client.c");
}

static void cpp_builds_through_pkg_config(void **state) {
    (void)state;
    expect_client_works("c++", "client.cpp");
}

static void only_what_the_headers_declare_is_exported(void **state) {
    (void)state;
    const char *symbols = text("nm -D --defined-only -j %s/lib/libheap.so %s/lib/libhrt.so | "
                               "grep -v -e : -e '^$'",
                               prefix, prefix);
    assert_contains(shell(symbols).out, "heap_open_file\n");
    struct outcome strays = shell(
        text("%s | while read -r name; do grep -rqw \"$name\" %s/include || echo \"$name\"; done",
             symbols, prefix));
    assert_string_equal(strays.out, "");
}

static void the_runtime_alone_is_a_subproject(void **state) {
    (void)state;
    static const char project[] = "project('client', 'c')\n"
                                  "executable('client', 'main.c', dependencies: "
                                  "dependency('libhrt', fallback: 'heapscope'))\n";
    static const char program[] = "#include <hrt/hrt.h>\n"
                                  "int main(void) {\n"
                                  "    struct heap_error error;\n"
                                  "    return hrt_init(NULL, &error) == NULL;\n"
                                  "}\n";
    const char *top = scratch_path("client");
    shell(text("mkdir -p %s/subprojects; ln -s %s %s/subprojects/heapscope", top, source_path(""),
               top));
    write_file(text("%s/meson.build", top), project, strlen(project));
    write_file(text("%s/main.c", top), program, strlen(program));
    /* pkg-config is shown no library at all. */
    shell(text("cd %s; PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR=%s meson setup build; "
               "ninja -C build client; build/client",
               top, top));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_program_comes_with_its_manual_and_completion),
        cmocka_unit_test(c_builds_through_pkg_config),
        cmocka_unit_test(cpp_builds_through_pkg_config),
        cmocka_unit_test(only_what_the_headers_declare_is_exported),
        cmocka_unit_test(the_runtime_alone_is_a_subproject),
    };
    return cmocka_run_group_tests(tests, install, NULL);
}
