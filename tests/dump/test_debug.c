/* Names and backtraces, from several compilers and machines, against the source and eu-stack. */
#include "helpers.h"
#include "support/random.h"

#include <dump/debug.h>

#include <glob.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

enum {
    FRAME_LIMIT = 64,
    INLINE_LIMIT = 8,
};

struct backtrace {
    const char *addresses; /* each followed by a space */
    const char *names;     /* of the executable's frames, "function file:line" and a space */
    bool is_complete;
};

static struct backtrace our_backtrace(const struct dump *dump, const struct dump_thread *thread) {
    struct backtrace trace = {"", "", false};
    struct dump_frame frame = dump_frame_innermost(thread);
    enum dump_unwind_result result = DUMP_UNWOUND;
    for (int depth = 0; result == DUMP_UNWOUND && depth < FRAME_LIMIT; depth++) {
        trace.addresses = text("%s%" PRIx64 " ", trace.addresses, frame.registers.pc.raw);
        heap_addr site = dump_frame_site(&frame);
        struct dump_location locations[INLINE_LIMIT];
        bool is_ours = dump_module_at(dump, site) == dump_main_module(dump);
        size_t count = is_ours ? dump_locate(dump, site, locations, INLINE_LIMIT) : 0;
        for (size_t i = 0; i < count && locations[i].file; i++) {
            trace.names = text("%s%s %s:%u ", trace.names, locations[i].function,
                               basename(locations[i].file), locations[i].line);
        }
        result = dump_unwind(dump, &frame);
    }
    trace.is_complete = result == DUMP_UNWIND_OUTERMOST;
    return trace;
}

/* eu-stack prints "#N 0xADDRESS function" and then, if it knows, "    file:line:column". */
static struct backtrace their_backtrace(const struct dump *dump, const char *output, pid_t id) {
    struct backtrace trace = {"", "", true};
    const char *start = strstr(output, text("TID %d:\n", id));
    require(start);
    char *rest = keep(strdup(strchr(start, '\n') + 1));
    heap_addr pc = {0};
    const char *function = "";
    for (char *line; (line = strsep(&rest, "\n")) && (line[0] == '#' || line[0] == ' ');) {
        if (line[0] == '#') {
            uint64_t address = strtoull(strstr(line, "0x"), &line, 16);
            if (address != pc.raw) {
                trace.addresses = text("%s%" PRIx64 " ", trace.addresses, address);
            }
            pc.raw = address;
            function = line + strspn(line, " ");
        } else if (dump_module_at(dump, pc) == dump_main_module(dump) &&
                   strcmp(function, "_start") != 0) {
            /* Code with no lines of its own, like _start, can get those of what precedes it. */
            char *place = basename(line + strspn(line, " "));
            char *number = place + strcspn(place, ":") + 1;
            number[strspn(number, "0123456789")] = '\0';
            trace.names = text("%s%s %s ", trace.names, function, place);
        }
    }
    return trace;
}

/* eu-stack -i repeats an address for inlined frames, so a recursion's repeats are dropped too. */
static const char *without_repeats(const char *addresses) {
    const char *kept = "";
    const char *previous = "";
    char *rest = keep(strdup(addresses));
    for (const char *address; (address = strsep(&rest, " ")) && address[0]; previous = address) {
        kept = strcmp(address, previous) == 0 ? kept : text("%s%s ", kept, address);
    }
    return kept;
}

static void assert_agrees_with_eu_stack(const char *core, const char *program) {
    need_program("eu-stack");
    const char *output = run("eu-stack", "-i", "-s", "--core", core, "-e", program).out;
    AUTO_DUMP *dump = open_core(core, NULL);
    size_t count;
    const struct dump_thread *threads = dump_threads(dump, &count);
    assert_true(count >= 3);
    for (size_t i = 0; i < count; i++) {
        struct backtrace ours = our_backtrace(dump, &threads[i]);
        struct backtrace theirs = their_backtrace(dump, output, threads[i].id);
        assert_string_equal(without_repeats(ours.addresses), theirs.addresses);
        assert_string_equal(ours.names, theirs.names);
    }
}

static unsigned line_marked(const char *label) {
    const char *source = read_file(source_path("tests/dump/specimen.c"), NULL);
    const char *marker = strstr(source, text("/* line: %s */", label));
    require(marker);
    unsigned line = 1;
    for (; source < marker; source++) {
        line += *source == '\n';
    }
    return line;
}

static void assert_backtraces(const struct dump *dump) {
    const char *all = "";
    size_t count;
    const struct dump_thread *threads = dump_threads(dump, &count);
    for (size_t i = 0; i < count; i++) {
        struct backtrace trace = our_backtrace(dump, &threads[i]);
        assert_true(trace.is_complete);
        all = text("%s%s", all, trace.names);
    }
    assert_contains(all, text("inner_inlined specimen.c:%u outer_inlined specimen.c:%u "
                              "inlining_thread specimen.c:%u ",
                              line_marked("inner"), line_marked("outer"), line_marked("thread")));
    assert_contains(all, "call_from_header specimen.h:");
    assert_contains(all, "waiting_handler specimen.c:");
    assert_contains(all, "signalled_thread specimen.c:");
    assert_contains(all, "main specimen.c:");
}

static void assert_member(const struct dump_struct *type, size_t index, const char *name,
                          enum dump_member_kind kind, uint64_t count) {
    require(index < type->member_count);
    assert_string_equal(type->members[index].name, name);
    assert_int_equal(type->members[index].kind, kind);
    assert_int_equal(type->members[index].count, count);
}

static void assert_global_name(const struct dump *dump, heap_addr address, const char *expected) {
    char name[80];
    require(dump_name_global(dump, address, name, sizeof name));
    assert_string_equal(name, expected);
}

static void assert_types(const struct dump *dump) {
    uint64_t word = dump_info(dump)->machine.word_size;
    const struct dump_struct *queue = dump_struct_find(dump, "struct queue");
    const struct dump_struct *server = dump_struct_find(dump, "server");
    require(queue && server);
    assert_ptr_equal(dump_struct_find(dump, "queue_alias"), queue);
    assert_null(dump_struct_find(dump, "tagged"));
    assert_null(dump_struct_find(dump, "absent"));
    assert_member(queue, 0, "head", DUMP_MEMBER_POINTER, 1);
    assert_member(queue, 1, "weight", DUMP_MEMBER_FLOAT, 1);
    assert_member(queue, 2, "slots", DUMP_MEMBER_INTEGER, 6);
    assert_member(queue, 3, "callback", DUMP_MEMBER_FUNCTION_POINTER, 1);
    assert_member(queue, 5, "high", DUMP_MEMBER_INTEGER, 1);
    assert_member(queue, 6, "either", DUMP_MEMBER_UNION, 1);
    assert_string_equal(queue->members[0].pointee_name, "queue");
    assert_string_equal(queue->members[2].type_name, "tagged");
    assert_int_equal(queue->members[0].size, word);
    assert_int_equal(queue->members[3].offset, queue->members[2].offset + 6 * word);
    assert_int_equal(queue->members[5].offset, queue->members[3].offset + word);

    heap_addr third =
        heap_addr_plus(address_of(dump, "server"), server->members[1].offset + 2 * queue->size);
    assert_global_name(dump, address_of(dump, "mark"), "mark");
    assert_global_name(dump, third, "server.queues[2].head");
    assert_global_name(dump, heap_addr_plus(third, queue->members[2].offset + 5 * word + 1),
                       "server.queues[2].slots[1][2]+1");
    assert_global_name(dump, heap_addr_plus(third, queue->members[3].offset),
                       "server.queues[2].callback");
}

static void names_and_backtraces_are_right(void **state) {
    const char *program = compile_specimen(*state);
    const char *core = capture_of(program);
    AUTO_DUMP *dump = open_core(core, NULL);
    assert_backtraces(dump);
    assert_types(dump);
    /* elfutils finds no units in clang's output, and no inlined calls after link-time optimisation.
     */
    if (!strstr(*state, "clang") && !strstr(*state, "-flto")) {
        assert_agrees_with_eu_stack(core, program);
    }
}

/* Distributions ship their debug files so. */
static void what_dwz_shares_between_programs_is_read(void **state) {
    (void)state;
    need_program("dwz");
    const char *program = compile_specimen("gcc -g -O2");
    const char *shared = scratch_path("shared.debug");
    expect_status(0, run("dwz", "-m", shared, program, copy_of(program)));
    const char *core = capture_of(program);
    AUTO_DUMP *dump = open_core(core, NULL);
    assert_backtraces(dump);
    assert_types(dump);

    expect_status(0, run("cp", specimen_path(), shared));
    AUTO_DUMP *bereft = open_core(core, NULL);
    assert_null(dump_struct_find(bereft, "queue"));
    size_t count;
    assert_contains(our_backtrace(bereft, dump_threads(bereft, &count)).names, "main specimen.c:");
}

static void split_dwarf_gives_functions_and_lines(void **state) {
    AUTO_DUMP *dump = open_core(capture_of(compile_specimen(*state)), NULL);
    size_t count;
    assert_contains(our_backtrace(dump, dump_threads(dump, &count) + 1).names,
                    text("inlining_thread specimen.c:%u ", line_marked("inner")));
    assert_null(dump_struct_find(dump, "queue"));
    assert_global_name(dump, heap_addr_plus(address_of(dump, "server"), 24), "server+24");
}

static void damaged_dwarf_loses_only_names(void **state) {
    (void)state;
    static const char *const sections[] = {".debug_info", ".debug_abbrev", ".debug_line",
                                           ".debug_aranges", ".debug_rnglists"};
    const char *program = compile_specimen("gcc -gdwarf-5 -O2 -Wl,--build-id");
    const char *core = capture_of(program);
    const char *headers = expect_status(0, run("objdump", "-h", program)).out;
    size_t size;
    const char *sound = read_file(program, &size);
    char *bytes = keep(malloc(size));
    uint64_t seed = 1;
    for (size_t round = 0; round < 100; round++) {
        /* The name is followed by the size, two addresses and the offset. */
        const char *name = sections[round % COUNT_OF(sections)];
        char *fields = strstr(headers, name) + strlen(name);
        uint64_t numbers[4];
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            numbers[i] = strtoull(fields, &fields, 16);
        }
        memcpy(bytes, sound, size);
        uint64_t reach = round % 2 ? numbers[0] : 12;
        bytes[numbers[3] + random_below(&seed, reach)] = (char)random_below(&seed, 256);
        write_file(program, bytes, size);

        AUTO_DUMP *dump = open_core(core, NULL);
        size_t count;
        assert_true(our_backtrace(dump, dump_threads(dump, &count) + 1).is_complete);
        dump_struct_find(dump, "queue");
        char global[80];
        assert_true(dump_name_global(dump, address_of(dump, "server"), global, sizeof global));
    }
}

static bool starts_with_float(const struct dump_struct *layout, const void *context) {
    (void)context;
    return layout->member_count > 0 && layout->members[0].kind == DUMP_MEMBER_FLOAT;
}

/* Names short enough to be inlined, merged into longer ones, shared, local, and in plenty. */
static void names_are_found_far_from_main(void **state) {
    enum {
        PLENTY = 40
    };
    const char *many = "";
    for (int i = 0; i < PLENTY; i++) {
        many = text("%sstruct type%d { long member%d; } global%d;\n", many, i, i, i);
    }
    const char *units[] = {
        "struct twin { long first; } one_twin; struct outer_ring { int x; } outer;",
        "struct ab { char *text; } ab; struct ring { struct ring *next; } rings[3];",
        "typedef struct opaque handle; handle *opened; struct twin { double second; } other_twin;",
        "struct opaque { long secret; } opaque;",
        "void *f(void) { static struct local { long only; } local; return &local; }",
        many,
    };
    const char *command = text("%s -g", (const char *)*state);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        const char *path = scratch_path(text("unit%zu.c", i));
        write_file(path, units[i], strlen(units[i]));
        command = text("%s %s", command, path);
    }
    const char *core = capture_of(compile_specimen(command));

    const char *firsts[][2] = {{"ab", "text"},
                               {"ring", "next"},
                               {"handle", "secret"},
                               {"local", "only"},
                               {"twin", "first"}};
    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        AUTO_DUMP *dump = open_core(core, NULL);
        const struct dump_struct *layout = dump_struct_find(dump, firsts[i][0]);
        require(layout);
        assert_string_equal(layout->members[0].name, firsts[i][1]);
    }
    AUTO_DUMP *dump = open_core(core, NULL);
    assert_global_name(dump, heap_addr_plus(address_of(dump, "rings"), 16), "rings[2].next");
    const struct dump_struct *twin = dump_struct_choose(dump, "twin", starts_with_float, NULL);
    require(twin);
    assert_string_equal(twin->members[0].name, "second");
    assert_null(dump_struct_choose(dump, "handle", starts_with_float, NULL));
    for (int i = 0; i < PLENTY; i++) {
        assert_null(dump_struct_find(dump, text("member%d", i)));
    }
    assert_global_name(dump, address_of(dump, "global7"), "global7.member7");
    assert_non_null(dump_struct_find(dump, "type39"));
}

static void a_thread_unwinds_from_any_instruction(void **state) {
    (void)state;
    struct child child = start_specimen(specimen_path(), "busy");
    const char *cores[4];
    for (size_t i = 0; i < 40; i++) {
        AUTO_DUMP *dump = freeze(&child);
        size_t count;
        const struct dump_thread *threads = dump_threads(dump, &count);
        /* It may not have got as far as its own function yet. */
        struct backtrace trace = our_backtrace(dump, &threads[count - 1]);
        assert_true(trace.is_complete || trace.names[0] == '\0');
        if (i >= 40 - COUNT_OF(cores)) {
            assert_contains(trace.names, "busy_thread");
            cores[i % COUNT_OF(cores)] = save(dump);
        }
    }
    child_stop(&child);
    for (size_t i = 0; i < COUNT_OF(cores); i++) {
        assert_agrees_with_eu_stack(cores[i], specimen_path());
    }
}

static void symbols_are_found_by_address(void **state) {
    (void)state;
    AUTO_DUMP *dump = open_core(capture_of(compile_specimen("cc")), NULL);
    struct dump_symbol symbol;
    require(dump_symbol_at(dump, heap_addr_plus(address_of(dump, "main"), 5), &symbol));
    assert_string_equal(symbol.name, "main");
    assert_int_equal(symbol.kind, DUMP_SYMBOL_FUNCTION);
    assert_false(dump_symbol_at(dump, heap_addr_of(value_of(dump, "dense")), &symbol));
    require(dump_symbol_find(dump, "qsort", &symbol));
    assert_contains(symbol.module->path, "libc");

    assert_int_equal(dump_module_names(dump, dump_main_module(dump)), DUMP_NAMES_SYMBOLS);
    assert_global_name(dump, heap_addr_plus(address_of(dump, "server"), 24), "server+24");
    size_t matches = 0;
    for (size_t cursor = 0; dump_symbol_next(dump, dump_main_module(dump), &cursor, &symbol);) {
        matches += strcmp(symbol.name, "call_null") == 0 && !symbol.is_global;
    }
    assert_int_equal(matches, 1);
}

/* Sends the request to call a null pointer, and returns the core whose name matches. */
static const char *crash_on_null(struct child *child, const char *pattern) {
    fputc('n', child->input);
    fflush(child->input);
    siginfo_t ending;
    assert_int_equal(waitid(P_PID, (id_t)child->pid, &ending, WEXITED | WNOWAIT), 0);
    glob_t found;
    if (glob(text("%s/%s", child->directory, pattern), 0, NULL, &found) != 0) {
        skip_because("no core was written here (see core_pattern and ulimit -Hc)");
    }
    const char *path = text("%s", found.gl_pathv[0]);
    globfree(&found);
    child_stop(child);
    return path;
}

static void a_call_through_null_shows_its_caller(void **state) {
    (void)state;
    struct child child = child_start_ready(ARGV(specimen_path()));
    AUTO_DUMP *dump = open_core(crash_on_null(&child, "*core*"), NULL);
    assert_int_equal(dump_info(dump)->signal, SIGSEGV);
    assert_true(dump_info(dump)->has_fault_address);
    assert_int_equal(dump_info(dump)->fault_address.raw, 0);
    size_t count;
    assert_contains(our_backtrace(dump, dump_threads(dump, &count)).names, "call_null");
    assert_backtraces(dump);
}

/* The kernel would add a large core of qemu itself, but for the filter. */
static struct child start_emulated(const char *emulator, const char *sysroot, const char *program) {
    need_program(emulator);
    return child_start_ready(ARGV("sh", "-c", "echo 0 >/proc/self/coredump_filter; exec \"$@\"",
                                  "-", emulator, "-L", sysroot, program));
}

static void aarch64_cores_from_qemu_unwind(void **state) {
    (void)state;
    const char *sysroot = "/usr/aarch64-linux-gnu";
    const char *program =
        compile_specimen("aarch64-linux-gnu-gcc -g -O2 -mbranch-protection=standard");
    struct child child = start_emulated("qemu-aarch64", sysroot, program);
    const char *core = crash_on_null(&child, "qemu_*.core");
    AUTO_DUMP *dump = open_core(core, &(struct dump_options){.sysroot = sysroot});
    assert_is_specimen(dump);
    assert_backtraces(dump);
    assert_types(dump);
    const char *other = compile_specimen("aarch64-linux-gnu-gcc -O0");
    assert_contains(refusal_of(core, &(struct dump_options){.executable = other}), "not match");
}

/* eu-stack has no sysroot, so the program names its libraries by their real paths. */
static void aarch64_backtraces_agree_with_eu_stack(void **state) {
    (void)state;
    need_program("eu-stack");
    const char *libraries = "/usr/aarch64-linux-gnu/lib";
    const char *program = compile_specimen(
        text("aarch64-linux-gnu-gcc -g -O2 -Wl,-rpath=%s,--dynamic-linker=%s/ld-linux-aarch64.so.1",
             libraries, libraries));
    struct child child = start_emulated("qemu-aarch64", "/nonexistent", program);
    const char *core = crash_on_null(&child, "qemu_*.core");
    const char *output = run("eu-stack", "-i", "-s", "--core", core, "-e", program).out;
    AUTO_DUMP *dump = open_core(core, NULL);
    size_t count;
    const struct dump_thread *threads = dump_threads(dump, &count);
    size_t compared = 0;
    for (size_t i = 0; i < count; i++) {
        /* It can leave neither a null call nor a signal handler there. */
        struct backtrace ours = our_backtrace(dump, &threads[i]);
        if (strstr(ours.names, "inlining_thread")) {
            struct backtrace theirs = their_backtrace(dump, output, threads[i].id);
            assert_string_equal(ours.addresses, theirs.addresses);
            assert_string_equal(ours.names, theirs.names);
            compared++;
        }
    }
    assert_int_equal(compared, 1);
}

static void big_endian_32_bit_cores_are_read(void **state) {
    (void)state;
    const char *program = compile_specimen("powerpc-linux-gnu-gcc -g -O2");
    struct child child = start_emulated("qemu-ppc", "/usr/powerpc-linux-gnu", program);
    AUTO_DUMP *dump = open_core(crash_on_null(&child, "qemu_*.core"), NULL);
    assert_true(dump_info(dump)->machine.big_endian);
    assert_int_equal(dump_info(dump)->signal, SIGSEGV);
    assert_is_specimen(dump);
    assert_types(dump);
}

static void i386_processes_are_captured(void **state) {
    (void)state;
    const char *compiler = "cc -m32 -idirafter /usr/include/x86_64-linux-gnu -g -O2";
    if (run("sh", "-c", text("echo 'int main(){}' | %s -x c -o \"$0\" - && \"$0\"", compiler),
            scratch_path("probe"))
            .status != 0) {
        skip_because("32-bit programs cannot be built or run here");
    }
    AUTO_DUMP *dump = open_core(capture_of(compile_specimen(compiler)), NULL);
    assert_int_equal(dump_info(dump)->machine.word_size, 4);
    assert_is_specimen(dump);
    assert_types(dump);
    size_t count;
    struct backtrace trace = our_backtrace(dump, dump_threads(dump, &count));
    assert_true(trace.is_complete);
    assert_contains(trace.names, "main specimen.c:");
}

#define COMPILED_BY(test, command)                                                                 \
    {                                                                                              \
#test ": " command, test, NULL, NULL, (char[]) {                                           \
            command                                                                                \
        }                                                                                          \
    }

/* With an argument, runs the long tests: other compilers and other machines. */
int main(int argc, char **argv) {
    (void)argv;
    const struct CMUnitTest quick[] = {
        COMPILED_BY(names_and_backtraces_are_right, "gcc -gdwarf-5 -O2 -gz"),
        COMPILED_BY(names_are_found_far_from_main, "gcc"),
        COMPILED_BY(split_dwarf_gives_functions_and_lines, "gcc -g -O2 -gsplit-dwarf"),
        cmocka_unit_test(what_dwz_shares_between_programs_is_read),
        cmocka_unit_test(symbols_are_found_by_address),
        cmocka_unit_test(a_call_through_null_shows_its_caller),
    };
    const struct CMUnitTest long_tests[] = {
        COMPILED_BY(names_and_backtraces_are_right, "gcc -g -O0"),
        COMPILED_BY(names_and_backtraces_are_right,
                    "gcc -gdwarf-4 -O2 -fno-asynchronous-unwind-tables"),
        COMPILED_BY(names_and_backtraces_are_right,
                    "gcc -g -O2 -flto -ffunction-sections -Wl,--gc-sections,-E"),
        COMPILED_BY(names_and_backtraces_are_right, "clang -gdwarf-5 -O2"),
        COMPILED_BY(names_are_found_far_from_main, "clang -gdwarf-5"),
        cmocka_unit_test(damaged_dwarf_loses_only_names),
        cmocka_unit_test(a_thread_unwinds_from_any_instruction),
        cmocka_unit_test(aarch64_cores_from_qemu_unwind),
        cmocka_unit_test(aarch64_backtraces_agree_with_eu_stack),
        cmocka_unit_test(big_endian_32_bit_cores_are_read),
        cmocka_unit_test(i386_processes_are_captured),
    };
    return argc > 1 ? cmocka_run_group_tests(long_tests, NULL, NULL)
                    : cmocka_run_group_tests(quick, NULL, NULL);
}
