#include "cli/command.h"

const struct command *const native_commands[] = {NULL};
