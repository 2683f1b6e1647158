#include "memory.h"

const struct command *const memory_commands[] = {
    &command_leaks, &command_top,    &command_path, &command_find,
    &command_diff,  &command_export, NULL,
};
