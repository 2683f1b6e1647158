/* This process's mappings, read without malloc so that a signal handler can do it. */
#ifndef HRT_INTERNAL_MAPPINGS_H
#define HRT_INTERNAL_MAPPINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hrt_mapping {
    uintptr_t start;
    size_t size;
    size_t saved; /* how much of it, from the start, belongs in a snapshot */
    uint64_t file_offset;
    const char *file; /* NULL unless a file is behind it */
    uint32_t flags;   /* PF_R, PF_W and PF_X */
};

struct hrt_mappings {
    struct hrt_mapping *entries;
    size_t count;
    char *scratch;
    size_t scratch_used;
};

/* Returns 0, or an errno value. Free them in either case. */
int hrt_mappings_read(struct hrt_mappings *mappings);
void hrt_mappings_free(struct hrt_mappings *mappings);

/* A small file's contents and then a NUL, in the mappings' scratch memory; or NULL, with errno. */
char *hrt_mappings_load(struct hrt_mappings *mappings, const char *path, size_t *size);

#endif
