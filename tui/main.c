#include "cli/help.h"
#include "cli/invocation.h"
#include "page/print.h"

#include <locale.h>
#include <signal.h>
#include <stdio_ext.h>
#include <string.h>

/* Requests that concern the program itself. The last two serve the build. */
static bool answer_about_self(const char *request, const char *topic) {
    if (strcmp(request, "help") == 0) {
        help_print(topic ? command_named(topic) : NULL, stdout);
    } else if (strcmp(request, "--version") == 0) {
        puts("heapscope " HEAPSCOPE_VERSION);
    } else if (strcmp(request, "--print-manual") == 0) {
        help_print_manual(stdout);
    } else if (strcmp(request, "--print-bash-completion") == 0) {
        help_print_bash_completion(stdout);
    } else {
        return false;
    }
    return true;
}

static enum status finish_answer(void) {
    struct heap_error error;
    return print_finish(stdout, &error) ? STATUS_OK : print_failure(&error);
}

static enum status dispatch(int argc, char **argv) {
    if (argc < 2) {
        help_print(NULL, stderr);
        return STATUS_ERROR;
    }
    if (answer_about_self(argv[1], argv[2])) {
        return finish_answer();
    }
    struct heap_error error;
    CLEANUP(invocation_deinit) struct invocation invocation = {0};
    if (!invocation_parse(&invocation, argc, argv, &error)) {
        return print_failure(&error);
    }
    const struct command *command = invocation.command;
    if (invocation_value(&invocation, "help")) {
        help_print(command, stdout);
        return finish_answer();
    }
    return command->run ? command->run(&invocation) : invocation_report(&invocation, command);
}

/* Unlike SIG_IGN, a handler is not passed on to a program that we run. */
static void let_the_write_fail(int signal_number) {
    (void)signal_number;
}

int main(int argc, char **argv) {
    /* Characters follow the user's locale; numbers do not, so that output is the same anywhere. */
    setlocale(LC_CTYPE, "");
    /* Only this thread prints, and JSON is written a token at a time. */
    __fsetlocking(stdout, FSETLOCKING_BYCALLER);
    signal(SIGXFSZ, let_the_write_fail);
    return (int)dispatch(argc, argv);
}
