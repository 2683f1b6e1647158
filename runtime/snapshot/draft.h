/* A file that appears under its name whole or not at all. Safe in a signal handler. */
#ifndef HRT_INTERNAL_DRAFT_H
#define HRT_INTERNAL_DRAFT_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    HRT_MAX_DIGITS = 20
};

struct hrt_draft {
    int file;
    const char *path;
    bool is_named; /* whether the file has its temporary name yet */
    char temporary[PATH_MAX + sizeof "hrt-partial-" + HRT_MAX_DIGITS];
};

/* Each of these three returns 0 or an errno value, which hrt_draft_strerror words. */

/* Only a regular file may be replaced: not a link, a device, a pipe or a directory. */
int hrt_draft_check(const char *path);

int hrt_draft_open(struct hrt_draft *draft, const char *path);

/* Gives the file its name if `failure` is 0, and otherwise discards it. */
int hrt_draft_close(struct hrt_draft *draft, int failure);

const char *hrt_draft_strerror(int failure);

/* Writes a decimal number and a NUL, and returns where the NUL is. */
char *hrt_append_number(char *text, uint64_t number);

#endif
