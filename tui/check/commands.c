#include "pages.h"

const struct command *const check_commands[] = {&command_check, &command_blocks, NULL};
