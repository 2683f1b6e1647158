/* From argv to an invocation. */
#include "invocation.h"
#include "parse.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_OPTIONS = 24,
    FIRST_OPTION_CODE = 256,
};

struct getopt_tables {
    struct option long_options[MAX_OPTIONS + 1];
    char letters[2 * MAX_OPTIONS + 3];
};

static void build_tables(const struct command *command, struct getopt_tables *tables) {
    /* Leave argv in its order, and errors for us to word. */
    *tables = (struct getopt_tables){.letters = "-:"};
    char *letter = tables->letters + 2;
    const struct command_option *option;
    for (int i = 0; i < MAX_OPTIONS && (option = command_option_at(command, (size_t)i)); i++) {
        tables->long_options[i] = (struct option){
            .name = option->name,
            .has_arg = option->value ? required_argument : no_argument,
            .val = FIRST_OPTION_CODE + i,
        };
        if (option->letter) {
            *letter++ = option->letter;
            letter = stpcpy(letter, option->value ? ":" : "");
        }
    }
}

static const struct command_option *option_for_code(const struct command *command, int code) {
    const struct command_option *option;
    for (int i = 0; (option = command_option_at(command, (size_t)i)); i++) {
        if (code == FIRST_OPTION_CODE + i || code == option->letter) {
            break;
        }
    }
    return option;
}

/* gdb prints words with the top bit set as negative numbers, and no option is a digit. */
static bool is_negative_number(const char *argument) {
    return argument[0] == '-' && isdigit((unsigned char)argument[1]);
}

/* Reads one option, or one group of letters, and moves `next` past it. */
static bool read_option(struct invocation *invocation, const struct getopt_tables *tables, int argc,
                        char **argv, int *next, struct heap_error *error) {
    const struct command *command = invocation->command;
    const char *argument = argv[*next];
    int skipped = *next - 1;
    optind = 0;
    do {
        int code = getopt_long(argc - skipped, argv + skipped, tables->letters,
                               tables->long_options, NULL);
        if (code == ':') {
            return heap_fail(error, HEAP_ERROR_ARGUMENT, "%s needs a value", argument);
        }
        const struct command_option *option = option_for_code(command, code);
        if (!option) {
            return heap_fail(error, HEAP_ERROR_ARGUMENT,
                             "%s takes no option %s; see `heapscope %s --help`", command->name,
                             argument, command->name);
        }
        struct given_option given = {option->name, option->value ? optarg : ""};
        if (!vector_push(&invocation->options, given)) {
            return heap_fail_memory(error);
        }
    } while (optind == 1);
    *next = skipped + optind;
    return true;
}

/* The command's name is at `name_at`, or nowhere if that is 0. */
static bool read_arguments(struct invocation *invocation, int argc, char **argv, int name_at,
                           struct heap_error *error) {
    struct getopt_tables tables;
    build_tables(invocation->command, &tables);
    bool options_ended = false;
    for (int next = 1; next < argc;) {
        const char *argument = argv[next];
        if (next == name_at) {
            next++;
        } else if (!options_ended && strcmp(argument, "--") == 0) {
            options_ended = true;
            next++;
        } else if (options_ended || argument[0] != '-' || argument[1] == '\0' ||
                   is_negative_number(argument)) {
            if (!vector_push(&invocation->operands, argument)) {
                return heap_fail_memory(error);
            }
            options_ended |= invocation->command->runs_program;
            next++;
        } else if (!read_option(invocation, &tables, argc, argv, &next, error)) {
            return false;
        }
    }
    if (!vector_reserve(&invocation->operands, 1)) {
        return heap_fail_memory(error);
    }
    invocation->operands.items[invocation->operands.count] = NULL;
    return true;
}

static bool looks_like_process(const char *word) {
    return word[0] != '\0' && word[strspn(word, "0123456789")] == '\0' && access(word, F_OK) != 0;
}

static bool take_files(struct invocation *invocation, size_t count, struct heap_error *error) {
    const char **operands = invocation->operands.items;
    for (size_t i = 0; i < count; i++) {
        if (count == 1 && looks_like_process(operands[i])) {
            return heap_fail(error, HEAP_ERROR_ARGUMENT,
                             "there is no file %s; for a process, write --pid %s", operands[i],
                             operands[i]);
        }
        if (!vector_push(&invocation->targets, (struct target){.path = operands[i]})) {
            return heap_fail_memory(error);
        }
    }
    invocation->operands.count -= count;
    memmove(operands, operands + count, (invocation->operands.count + 1) * sizeof *operands);
    return true;
}

static bool take_processes(struct invocation *invocation, struct heap_error *error) {
    for (size_t i = 0; i < invocation->options.count; i++) {
        struct given_option option = invocation->options.items[i];
        if (strcmp(option.name, "pid") != 0) {
            continue;
        }
        uint64_t pid;
        if (!parse_count(option.value, &pid, error) || pid == 0 || pid > INT_MAX) {
            return heap_fail(error, HEAP_ERROR_ARGUMENT, "--pid takes one process id, not \"%s\"",
                             option.value);
        }
        if (!vector_push(&invocation->targets, (struct target){.pid = (pid_t)pid})) {
            return heap_fail_memory(error);
        }
    }
    return true;
}

static bool fail_usage(const struct command *command, const char *problem,
                       struct heap_error *error) {
    return heap_fail(error, HEAP_ERROR_ARGUMENT, "%s; usage: heapscope %s %s", problem,
                     command->name, command->operands);
}

/* Files come before processes: what is on disk is older than what is running. */
static bool take_targets(struct invocation *invocation, struct heap_error *error) {
    const struct command *command = invocation->command;
    if (command->targets == TARGET_NONE) {
        return true;
    }
    size_t files = invocation->operands.count;
    if (command->targets == TARGET_ONE) {
        files = files > 0 && !invocation_value(invocation, "pid") ? 1 : 0;
    }
    if (!take_files(invocation, files, error) || !take_processes(invocation, error)) {
        return false;
    }
    if (invocation->targets.count == 0) {
        bool takes_file = strstr(command->operands, "TARGET") != NULL;
        return fail_usage(command, takes_file ? "give a dump file or --pid N" : "give --pid N",
                          error);
    }
    if (invocation->targets.count > 1 && command->targets == TARGET_ONE) {
        return fail_usage(command, "give one target", error);
    }
    return true;
}

static bool count_operands(const struct invocation *invocation, struct heap_error *error) {
    const struct command *command = invocation->command;
    if (invocation->operands.count < command->min_operands) {
        return fail_usage(command, "an operand is missing", error);
    }
    if (invocation->operands.count > command->max_operands) {
        heap_error_set(error, HEAP_ERROR_ARGUMENT, "\"%s\" is one operand too many",
                       invocation->operands.items[command->max_operands]);
        return fail_usage(command, error->message, error);
    }
    return true;
}

/* Whether `argument` is an option, of any command, whose value is the next argument. */
static bool awaits_value(const char *argument) {
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        const struct command_option *option;
        for (size_t j = 0; (option = command_option_at(command, j)); j++) {
            bool is_long = argument[1] == '-' && strcmp(argument + 2, option->name) == 0;
            bool is_short = option->letter && argument[1] == option->letter && argument[2] == '\0';
            if (option->value && (is_long || is_short)) {
                return true;
            }
        }
    }
    return false;
}

/* The index of the first operand, which may be a command's name; argc if there is none. */
static int first_operand(int argc, char **argv) {
    int next = 1;
    while (next < argc && argv[next][0] == '-') {
        next += awaits_value(argv[next]) ? 2 : 1;
    }
    return MIN(next, argc);
}

/* `heapscope sumary core` is a slip of the hand rather than two files. */
static bool looks_like_command(const char *word) {
    return word[strspn(word, "abcdefghijklmnopqrstuvwxyz-")] == '\0' && access(word, F_OK) != 0 &&
           strcmp(word, "core") != 0;
}

bool invocation_parse(struct invocation *invocation, int argc, char **argv,
                      struct heap_error *error) {
    *invocation = (struct invocation){0};
    int name_at = first_operand(argc, argv);
    const struct command *named = name_at < argc ? command_named(argv[name_at]) : NULL;
    if (!named && name_at < argc && looks_like_command(argv[name_at])) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT,
                         "%s: no such command or file; see `heapscope --help`", argv[name_at]);
    }
    invocation->command = named ? named : command_at(0);
    if (!read_arguments(invocation, argc, argv, named ? name_at : 0, error)) {
        return false;
    }
    if (invocation_value(invocation, "help")) {
        invocation->command = named;
        return true;
    }
    return take_targets(invocation, error) && count_operands(invocation, error);
}

bool invocation_parse_untargeted(struct invocation *invocation, int argc, char **argv,
                                 struct heap_error *error) {
    *invocation = (struct invocation){.command = command_named(argv[0])};
    if (!invocation->command) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "%s: no such command", argv[0]);
    }
    return read_arguments(invocation, argc, argv, 0, error) && count_operands(invocation, error);
}

void invocation_deinit(struct invocation *invocation) {
    free(invocation->targets.items);
    free(invocation->operands.items);
    free(invocation->options.items);
}
