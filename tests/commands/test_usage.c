/* The command line, where no heap is needed. */
#include "support/cli.h"
#include "support/testing.h"

#include "cli/command.h"

#include <unistd.h>

static void mistakes_get_one_line(void **state) {
    (void)state;
    expect_refusal(heapscope("summary"), "give a dump file or --pid N");
    expect_refusal(heapscope("sumary", "core"), "sumary: no such command or file");
    expect_refusal(heapscope("leaks", "4711"), "write --pid 4711");
    expect_refusal(heapscope("capture", "-o", "core"), "give --pid N");
    expect_refusal(heapscope("summary", "--frob", "core"), "no option --frob");
    expect_refusal(heapscope("summary", "--pid"), "--pid needs a value");
    expect_refusal(heapscope("summary", "--pid", "12 34"), "one process id");
    expect_refusal(heapscope("summary", "--pid", "0"), "one process id");
    expect_refusal(heapscope("summary", "a", "b"), "\"b\" is one operand too many");
    expect_refusal(heapscope("capture", "--pid", text("%d", getpid()), "-o", "-"),
                   "standard output");
    expect_refusal(heapscope("run", "-o", "", "true"), "-o needs a file's name");
    expect_refusal(heapscope("show", "core"), "usage: heapscope show TARGET OBJECT");
}

static void unreadable_targets_get_one_line(void **state) {
    (void)state;
    expect_refusal(heapscope("summary", scratch_path("absent")), "No such file");
    expect_refusal(heapscope("summary", source_path("meson.build")), "not a core");
    expect_refusal(heapscope("summary", scratch_path("\033[2J\n")), "\\x1b[2J\\n");
}

static void a_process_with_no_heap_gets_one_line(void **state) {
    (void)state;
    struct child child = child_start_ready(ARGV("sh", "-c", "echo ready; read -r line"));
    need_attach(&child);
    expect_refusal(heapscope("summary", "--pid", child.pid_text), "no heap that we know");
    child_stop(&child);
}

static void help_manual_and_completion_follow_the_table(void **state) {
    (void)state;
    const char *overview = expect_status(0, heapscope("--help")).out;
    const char *manual = read_file(built_path("tui/heapscope.1"), NULL);
    const char *reference = read_file(source_path("docs/commands.md"), NULL);
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        assert_contains(overview, text("\n  %s ", command->name));
        assert_contains(manual, text(".SS \"%s ", command->name));
        assert_contains(reference, text("`%s", command->name));
        const char *help = expect_status(0, heapscope(command->name, "--help")).out;
        const struct command_option *option;
        for (size_t j = 0; (option = command_option_at(command, j)); j++) {
            assert_contains(help, text("--%s", option->name));
        }
    }
}

static const char *complete(const char *command, const char *previous, const char *word) {
    static const char script[] = "source \"$0\"; COMP_WORDS=(heapscope \"$1\"); COMP_CWORD=$4; "
                                 "_heapscope heapscope \"$3\" \"$2\"; echo \"${COMPREPLY[*]}\"";
    const char *place = strcmp(previous, "heapscope") == 0 ? "1" : "3";
    return expect_status(0, run("bash", "-c", script, built_path("tui/heapscope.bash"), command,
                                previous, word, place))
        .out;
}

static void bash_completes_commands_options_and_choices(void **state) {
    (void)state;
    assert_string_equal(complete("su", "heapscope", "su"), "summary\n");
    assert_string_equal(complete("show", "show", "--sy"), "--sysroot\n");
    assert_string_equal(complete("top", "--group", "t"), "type\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_get_one_line),
        cmocka_unit_test(unreadable_targets_get_one_line),
        cmocka_unit_test(a_process_with_no_heap_gets_one_line),
        cmocka_unit_test(help_manual_and_completion_follow_the_table),
        cmocka_unit_test(bash_completes_commands_options_and_choices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
