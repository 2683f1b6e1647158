#include "memory.h"

const struct command *const memory_commands[] = {&command_top, NULL};
