#include "cli/command.h"

const struct command *const check_commands[] = {NULL};
