#include "cli/command.h"

const struct command *const region_commands[] = {NULL};
