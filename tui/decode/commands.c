#include "cli/command.h"

const struct command *const decode_commands[] = {NULL};
