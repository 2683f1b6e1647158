#include "cli/command.h"

const struct command *const memory_commands[] = {NULL};
