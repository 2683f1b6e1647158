#include "help.h"

#include <string.h>

enum {
    HELP_WIDTH = 80,
    OPTION_COLUMN = 26
};

static const char tagline[] = "inspect and validate the heap of a libhrt or OCaml program";

static const char about_targets[] =
    "TARGET is a snapshot, a kernel core or a gcore file, compressed or not, or --pid N. OBJECT "
    "is an address in an object, the name of a root, or a path from either. Options may come "
    "before or after operands.";

static const char about_status[] = "Exit status: 0 done or clean, 1 corrupt or over budget, 2 "
                                   "usage error or unreadable input, 3 inconclusive.";

/* The cursor is at `column`, and later lines start at `indent`. */
static void print_wrapped(const char *text, int column, int indent, FILE *out) {
    while (*text != '\0') {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > HELP_WIDTH) {
            column = fprintf(out, "\n%*s", indent, "") - 1;
        }
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n') {
            column = fprintf(out, "\n%*s", indent, "") - 1;
        }
        text += *text != '\0';
    }
    fputc('\n', out);
}

static void print_entry(int column, int indent, const char *text, FILE *out) {
    if (column >= indent - 1) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s", indent - column, "");
    print_wrapped(text, indent, indent, out);
}

static void print_overview(FILE *out) {
    fprintf(out, "heapscope: %s\n\n", tagline);
    fputs("Usage: heapscope TARGET             open the browser\n"
          "       heapscope COMMAND ...        see `heapscope COMMAND --help`\n"
          "       heapscope --version\n\nCommands:\n",
          out);
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        print_entry(fprintf(out, "  %s", command->name), 12, command->summary, out);
    }
    fputc('\n', out);
    print_wrapped(about_targets, 0, 0, out);
    fputc('\n', out);
    print_wrapped(about_status, 0, 0, out);
}

void help_print(const struct command *command, FILE *out) {
    if (!command) {
        print_overview(out);
        return;
    }
    fprintf(out, "Usage: heapscope %s %s\n\n", command->name, command->operands);
    print_wrapped(command->summary, 0, 0, out);
    if (command->details) {
        fputc('\n', out);
        print_wrapped(command->details, 0, 0, out);
    }
    fputs("\nOptions:\n", out);
    const struct command_option *option;
    for (size_t i = 0; (option = command_option_at(command, i)); i++) {
        int column =
            option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
        column += fprintf(out, "--%s", option->name);
        column += option->value ? fprintf(out, " %s", option->value) : 0;
        print_entry(column, OPTION_COLUMN, option->help, out);
    }
}

static void print_roff(const char *text, FILE *out) {
    for (const char *at = text; *at != '\0'; at++) {
        bool starts_line = at == text || at[-1] == '\n';
        fputs(starts_line && (*at == '.' || *at == '\'') ? "\\&" : "", out);
        fputs(*at == '-' || *at == '\\' ? "\\" : "", out);
        fputc(*at, out);
    }
}

static void print_roff_paragraph(const char *text, FILE *out) {
    fputs(".PP\n", out);
    print_roff(text, out);
    fputc('\n', out);
}

static void print_manual_command(const struct command *command, FILE *out) {
    fprintf(out, ".SS \"%s ", command->name);
    print_roff(command->operands, out);
    fputs("\"\n", out);
    print_roff(command->summary, out);
    fputc('\n', out);
    if (command->details) {
        print_roff_paragraph(command->details, out);
    }
}

static void print_manual_option(const struct command_option *option, FILE *out) {
    fputs(".TP\n\\fB", out);
    if (option->letter) {
        fprintf(out, "\\-%c, ", option->letter);
    }
    fputs("\\-\\-", out);
    print_roff(option->name, out);
    fprintf(out, "\\fR \\fI%s\\fR\n", option->value ? option->value : "");
    print_roff(option->help, out);
    fputc('\n', out);
}

void help_print_manual(FILE *out) {
    fprintf(out, ".TH HEAPSCOPE 1 \"\" \"heapscope %s\"\n.SH NAME\nheapscope \\- %s\n",
            HEAPSCOPE_VERSION, tagline);
    fputs(".SH SYNOPSIS\n.B heapscope\n.I TARGET\n.br\n.B heapscope\n.I COMMAND\n"
          ".RI [ OPTION ...]\n.RI [ OPERAND ...]\n.SH DESCRIPTION\n",
          out);
    print_roff(about_targets, out);
    fputc('\n', out);
    print_roff_paragraph(about_status, out);
    fputs(".SH OPTIONS\nThese apply to every command that reads a target.\n", out);
    const struct command plain = {.targets = TARGET_ONE};
    const struct command_option *option;
    for (size_t i = 0; (option = command_option_at(&plain, i)); i++) {
        print_manual_option(option, out);
    }
    fputs(".SH COMMANDS\n", out);
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        print_manual_command(command, out);
        for (option = command->options; option && option->name; option++) {
            print_manual_option(option, out);
        }
    }
    fputs(".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nIf set, output has no colour.\n.TP\n.B TMPDIR\n"
          "Where a compressed core is unpacked.\n.SH SEE ALSO\n.BR gcore (1),\n.BR core (5)\n",
          out);
}

static void print_completion_case(const struct command *command, FILE *out) {
    const struct command_option *option;
    fprintf(out, "    %s)\n        options='", command->name);
    for (size_t i = 0; (option = command_option_at(command, i)); i++) {
        fprintf(out, " --%s", option->name);
    }
    fputs("'\n", out);
    for (option = command->options; option && option->name; option++) {
        if (option->value && strchr(option->value, '|')) {
            fprintf(out, "        [[ $3 == --%s ]] && words='%s'\n", option->name, option->value);
        }
    }
    fputs("        ;;\n", out);
}

void help_print_bash_completion(FILE *out) {
    const struct command *command;
    fputs("# Bash completion for heapscope. Where it offers nothing, bash offers files.\n"
          "_heapscope() {\n    local options='--pid --help --version' words=''\n"
          "    case ${COMP_WORDS[1]} in\n",
          out);
    for (size_t i = 0; (command = command_at(i)); i++) {
        print_completion_case(command, out);
    }
    fputs("    esac\n    if [[ $2 == -* ]]; then\n        words=$options\n"
          "    elif [[ $3 == --pid ]]; then\n        words=$(cd /proc && echo [0-9]*)\n"
          "    elif ((COMP_CWORD == 1)); then\n        words='",
          out);
    for (size_t i = 0; (command = command_at(i)); i++) {
        fprintf(out, " %s", command->name);
    }
    fputs("'\n    fi\n    mapfile -t COMPREPLY < <(compgen -W \"${words//|/ }\" -- \"$2\")\n}\n"
          "complete -o default -F _heapscope heapscope\n",
          out);
}
