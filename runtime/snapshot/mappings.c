#include "snapshot/mappings.h"

#include "heap/memory.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_MAPPINGS = PN_XNUM - 2,
    SCRATCH_BYTES = (sizeof(void *) == 8 ? 128 : 16) * HRT_MIB,
};

char *hrt_mappings_load(struct hrt_mappings *mappings, const char *path, size_t *size) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return NULL;
    }
    char *text = mappings->scratch + mappings->scratch_used;
    size_t room = SCRATCH_BYTES - mappings->scratch_used - 1;
    ssize_t count;
    *size = 0;
    while ((count = read(file, text + *size, hrt_min(room - *size, 64 * HRT_KIB))) > 0) {
        *size += (size_t)count;
    }
    int cause = count < 0 ? errno : E2BIG;
    close(file);
    if (count < 0 || *size == room) {
        errno = cause;
        return NULL;
    }
    mappings->scratch_used += *size + 1;
    return text;
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* From "start-end rwxp offset device inode name". */
static struct hrt_mapping parse_mapping(char *line) {
    struct hrt_mapping mapping = {.start = (uintptr_t)strtoull(line, &line, 16)};
    mapping.size = (uintptr_t)strtoull(line + 1, &line, 16) - mapping.start;
    const char *mode = line + 1;
    mapping.flags =
        (mode[0] == 'r' ? PF_R : 0U) | (mode[1] == 'w' ? PF_W : 0U) | (mode[2] == 'x' ? PF_X : 0U);
    mapping.file_offset = strtoull(line + strlen(" rwxp"), &line, 16);
    line += 1 + strcspn(line + 1, " ");
    bool has_inode = strtoull(line, &line, 10) != 0;
    const char *name = line + strspn(line, " ");
    mapping.file = has_inode ? name : NULL;

    /* What a file can give back is left out, except the first page, which identifies the file. */
    bool is_kernel_data = starts_with(name, "[vvar") || starts_with(name, "[vsyscall");
    if (mode[0] != 'r' || mode[3] != 'p' || is_kernel_data) {
        mapping.saved = 0;
    } else if (!mapping.file || mode[1] == 'w') {
        mapping.saved = mapping.size;
    } else if (mapping.file_offset == 0) {
        mapping.saved = hrt_page_bytes();
    }
    return mapping;
}

/* The part of a module that the loader wrote and then protected comes just before its data. */
static void save_relocated(struct hrt_mapping *before, const struct hrt_mapping *data) {
    if ((data->flags & PF_W) && data->file && before->file && before->flags == PF_R &&
        strcmp(before->file, data->file) == 0) {
        before->saved = before->size;
    }
}

/* Honours MADV_DONTDUMP. Under an emulator smaps describes the host, and so matches nothing. */
static void leave_out_advised(struct hrt_mappings *mappings, char *smaps) {
    size_t index = 0;
    uint64_t start = 0;
    for (char *line; (line = strsep(&smaps, "\n"));) {
        char *rest;
        uint64_t number = strtoull(line, &rest, 16);
        if (*rest == '-') {
            start = number;
        } else if (starts_with(line, "VmFlags:") && strstr(line, " dd")) {
            while (index < mappings->count && mappings->entries[index].start < start) {
                index++;
            }
            if (index < mappings->count && mappings->entries[index].start == start) {
                mappings->entries[index].saved = 0;
            }
        }
    }
}

int hrt_mappings_read(struct hrt_mappings *mappings) {
    *mappings = (struct hrt_mappings){.scratch = hrt_memory_reserve(SCRATCH_BYTES)};
    if (!mappings->scratch ||
        mprotect(mappings->scratch, SCRATCH_BYTES, PROT_READ | PROT_WRITE) != 0) {
        return ENOMEM;
    }
    mappings->entries = (struct hrt_mapping *)mappings->scratch;
    mappings->scratch_used = MAX_MAPPINGS * sizeof *mappings->entries;
    size_t size;
    char *maps = hrt_mappings_load(mappings, "/proc/self/maps", &size);
    if (!maps) {
        return errno;
    }
    for (char *line; (line = strsep(&maps, "\n")) && *line;) {
        if (mappings->count == MAX_MAPPINGS) {
            return E2BIG;
        }
        struct hrt_mapping *mapping = &mappings->entries[mappings->count++];
        *mapping = parse_mapping(line);
        if (mappings->count > 1) {
            save_relocated(mapping - 1, mapping);
        }
    }
    char *smaps = hrt_mappings_load(mappings, "/proc/self/smaps", &size);
    if (smaps) {
        leave_out_advised(mappings, smaps);
    }
    return 0;
}

void hrt_mappings_free(struct hrt_mappings *mappings) {
    hrt_memory_free(mappings->scratch, SCRATCH_BYTES);
}
