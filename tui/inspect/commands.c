#include "inspect.h"

const struct command *const inspect_commands[] = {&command_summary, &command_show, &command_roots,
                                                  NULL};
