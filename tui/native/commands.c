#include "pages.h"

const struct command *const native_commands[] = {
    &command_threads,
    &command_capture,
    &command_run,
    NULL,
};
