/* A line of text being typed. */
#ifndef BROWSER_PROMPT_H
#define BROWSER_PROMPT_H

#include "keys.h"
#include "listing.h"

struct prompt {
    enum action action; /* that asked for it; ACTION_NONE when nothing is being typed */
    const char *label;
    const char *hint; /* shown while it is empty */
    char text[QUERY_SIZE];
};

/* Types or erases. False if the key changed nothing. */
bool prompt_edit(struct prompt *prompt, int key);

#endif
