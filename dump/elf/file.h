/* An executable, library or debug file, mapped through libelf. */
#ifndef DUMP_ELF_FILE_H
#define DUMP_ELF_FILE_H

#include "format.h"

#include <gelf.h>

struct elf_file {
    int descriptor;
    Elf *elf;
    struct elf_image image;
    bool has_code; /* a debug file has the headers of code, but not its bytes */
    char build_id[BUILD_ID_TEXT_SIZE];
    char path[];
};

/* Each gives NULL on failure. The second takes over `descriptor` either way. */
struct elf_file *dump_elf_open(const char *path, struct heap_error *error);
struct elf_file *dump_elf_adopt(int descriptor, const char *path, struct heap_error *error);

/* Accepts NULL. */
void dump_elf_close(struct elf_file *file);

/* The section of this name, if its contents are in the file; otherwise NULL. */
Elf_Scn *dump_elf_section(const struct elf_file *file, const char *name);

/* As they lie in the file. Size 0 for a NULL section. */
struct dump_span dump_elf_section_bytes(const struct elf_file *file, Elf_Scn *section);

bool dump_elf_has_dwarf(const struct elf_file *file);

#endif
