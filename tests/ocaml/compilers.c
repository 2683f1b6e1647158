#include "compilers.h"

#include "support/scratch.h"
#include "support/testing.h"

#include <support/cleanup.h>
#include <support/text.h>

#include <libgen.h>

enum {
    MAX_COMPILERS = 8,
    MAX_ARGUMENTS = 48,
    MAX_PROGRAMS = 64,
};

static const char *const tested_series[] = {"4.13.", "4.14.", "5.3."};

struct arguments {
    const char *items[MAX_ARGUMENTS];
    size_t count;
};

static void add_all(struct arguments *arguments, const char *const *items) {
    for (; *items; items++) {
        require(arguments->count + 1 < MAX_ARGUMENTS);
        arguments->items[arguments->count++] = *items;
    }
}

const char *const *ocaml_command(const struct ocaml_compiler *compiler, const char *directory,
                                 const char *const *argv) {
    struct arguments *command = keep(calloc(1, sizeof *command));
    add_all(command, ARGV("env", "-C", directory));
    if (compiler->prefix) {
        /* What activating a conda environment would set. Other installations ignore most of it. */
        const char *prefix = compiler->prefix;
        add_all(command,
                ARGV(text("PATH=%s/bin:%s", prefix, getenv("PATH")),
                     text("OCAMLLIB=%s/lib/ocaml", prefix), text("OCAML_PREFIX=%s", prefix),
                     "CONDA_OCAML_AS=as", "CONDA_OCAML_CC=cc", "CONDA_OCAML_MKEXE=cc -Wl,-E",
                     "CONDA_OCAML_MKDLL=cc -shared"));
    }
    add_all(command, argv);
    return command->items;
}

/* From the output of -config, which has a line of "name: value" for each. */
static const char *setting(const char *configuration, const char *name) {
    const char *label = text("\n%s: ", name);
    const char *line = strstr(text("\n%s", configuration), label);
    require(line);
    const char *value = line + strlen(label);
    return text("%.*s", (int)strcspn(value, "\n"), value);
}

static bool probe_compiler(struct ocaml_compiler *compiler) {
    const char *program = compiler->prefix ? text("%s/bin/ocamlopt", compiler->prefix) : "ocamlopt";
    struct outcome outcome =
        run_with_input(ocaml_command(compiler, ".", ARGV(program, "-config")), NULL);
    if (outcome.status != 0 && compiler->prefix) {
        fail_with("HEAPSCOPE_OCAML_PREFIXES names %s, where ocamlopt fails: %s", compiler->prefix,
                  outcome.err);
    }
    if (outcome.status != 0) {
        return false;
    }
    compiler->version = setting(outcome.out, "version");
    compiler->library = setting(outcome.out, "standard_library");
    compiler->is_flambda = strcmp(setting(outcome.out, "flambda"), "true") == 0;
    compiler->is_5 = compiler->version[0] >= '5';
    for (size_t i = 0; i < COUNT_OF(tested_series); i++) {
        compiler->is_tested |= text_starts_with(compiler->version, tested_series[i]);
    }
    return true;
}

static void report_missing(const struct ocaml_compiler *compilers) {
    for (size_t i = 0; i < COUNT_OF(tested_series); i++) {
        bool is_present = false;
        for (const struct ocaml_compiler *each = compilers; each->version; each++) {
            is_present |= text_starts_with(each->version, tested_series[i]);
        }
        if (!is_present) {
            print_message("skipped because OCaml %.*s is neither on the path nor in "
                          "HEAPSCOPE_OCAML_PREFIXES\n",
                          (int)strlen(tested_series[i]) - 1, tested_series[i]);
        }
    }
}

const struct ocaml_compiler *ocaml_compilers(void) {
    static struct ocaml_compiler compilers[MAX_COMPILERS + 1];
    static bool has_looked;
#ifndef __x86_64__
    skip_because("OCaml heaps are read on x86-64 only");
#endif
    if (!has_looked) {
        size_t count = probe_compiler(&compilers[0]);
        const char *prefixes = getenv("HEAPSCOPE_OCAML_PREFIXES");
        char *rest = keep(strdup(prefixes ? prefixes : ""));
        for (const char *prefix; count < MAX_COMPILERS && (prefix = strsep(&rest, ":"));) {
            compilers[count] = (struct ocaml_compiler){.prefix = prefix};
            count += *prefix != '\0' && probe_compiler(&compilers[count]);
        }
        report_missing(compilers);
        has_looked = true;
    }
    if (!compilers[0].version) {
        skip_because("no OCaml compiler was found");
    }
    return compilers;
}

/* The compiler writes beside its sources, so it gets copies. Returns the argument to pass. */
static const char *stage(const char *directory, const char *argument) {
    const char *suffix = strrchr(argument, '.');
    if (!suffix || (strcmp(suffix, ".ml") != 0 && strcmp(suffix, ".c") != 0)) {
        return argument;
    }
    size_t size;
    const char *contents = read_file(argument, &size);
    const char *name = basename(keep(strdup(argument)));
    write_file(text("%s/%s", directory, name), contents, size);
    return name;
}

static const char *build(const struct ocaml_compiler *compiler, const char *const *arguments) {
    const char *program = scratch_path("program");
    const char *directory = dirname(keep(strdup(program)));
    struct arguments command = {0};
    add_all(&command, ARGV("ocamlopt", "-g", "-w", "-a", "-o", program,
                           stage(directory, source_path("tests/ocaml/fixtures/fixture_stubs.c")),
                           stage(directory, source_path("tests/ocaml/fixtures/fixture.ml"))));
    for (; *arguments; arguments++) {
        add_all(&command, ARGV(stage(directory, *arguments)));
    }
    expect_status(0, run_with_input(ocaml_command(compiler, directory, command.items), NULL));
    return program;
}

const char *ocaml_build(const struct ocaml_compiler *compiler, const char *const *arguments) {
    static struct {
        const char *request;
        const char *program;
    } built[MAX_PROGRAMS];
    const char *request = compiler->prefix ? compiler->prefix : "";
    for (const char *const *argument = arguments; *argument; argument++) {
        request = text("%s\n%s", request, *argument);
    }
    size_t slot = 0;
    while (built[slot].request && strcmp(built[slot].request, request) != 0) {
        require(++slot < MAX_PROGRAMS);
    }
    if (!built[slot].request) {
        built[slot].program = build(compiler, arguments);
        built[slot].request = request;
    }
    return built[slot].program;
}

static const char *build_alone(const struct ocaml_compiler *compiler, const char *const *command,
                               const char *source, const char *output) {
    const char *path = scratch_path(output);
    const char *directory = dirname(keep(strdup(path)));
    struct arguments arguments = {0};
    add_all(&arguments, command);
    add_all(&arguments, ARGV("-o", path, stage(directory, source)));
    expect_status(0, run_with_input(ocaml_command(compiler, directory, arguments.items), NULL));
    return path;
}

const char *ocaml_build_plugin(const struct ocaml_compiler *compiler, const char *source) {
    return build_alone(compiler, ARGV("ocamlopt", "-g", "-shared"), source, "plugin.cmxs");
}

const char *const *ocaml_build_bytecode(const struct ocaml_compiler *compiler, const char *source) {
    const char *program = build_alone(compiler, ARGV("ocamlc"), source, "program.byte");
    return ocaml_command(compiler, ".", ARGV("ocamlrun", program));
}
