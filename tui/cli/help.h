/* The table of commands, written out for people and for other programs. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "command.h"

#include <stdio.h>

/* For one command, or for the whole program if `command` is NULL. */
void help_print(const struct command *command, FILE *out);

void help_print_manual(FILE *out);
void help_print_bash_completion(FILE *out);

#endif
