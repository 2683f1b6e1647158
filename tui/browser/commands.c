#include "cli/command.h"

const struct command *const browser_commands[] = {NULL};
