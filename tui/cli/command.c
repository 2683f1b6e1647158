#include "command.h"

#include <string.h>

static const struct command *const *const groups[] = {
    browser_commands, inspect_commands, check_commands,  memory_commands,
    region_commands,  native_commands,  decode_commands,
};

static const struct command_option target_options[] = {
    {"pid", 'p', "N", "read a running process in place of a file"},
    {"exe", 0, "PATH", "the executable, if it has moved"},
    {"sysroot", 0, "DIR", "look for the executable and libraries under DIR first"},
    {0},
};

static const struct command_option general_options[] = {
    {"json", 0, NULL, "print JSON"},
    {"help", 'h', NULL, "show this help"},
    {0},
};

const struct command *command_at(size_t index) {
    for (size_t group = 0; group < COUNT_OF(groups); group++) {
        for (const struct command *const *command = groups[group]; *command; command++) {
            if (index-- == 0) {
                return *command;
            }
        }
    }
    return NULL;
}

const struct command *command_named(const char *name) {
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        if (strcmp(command->name, name) == 0) {
            break;
        }
    }
    return command;
}

const struct command_option *command_option_at(const struct command *command, size_t index) {
    const struct command_option *lists[] = {
        command->options,
        command->targets == TARGET_NONE ? NULL : target_options,
        general_options,
    };
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (const struct command_option *option = lists[list]; option && option->name; option++) {
            if (index-- == 0) {
                return option;
            }
        }
    }
    return NULL;
}
