#include "file.h"

#include "files.h"
#include "internal.h"

#include <errno.h>
#include <sys/stat.h>

static void find_build_id(struct elf_file *file) {
    const struct elf_image *image = &file->image;
    struct elf_cursor notes = {
        .machine = image->machine,
        .rest = dump_elf_section_bytes(file, dump_elf_section(file, ".note.gnu.build-id")),
    };
    if (dump_elf_build_id(notes, 4, file->build_id)) {
        return;
    }
    for (size_t i = 0; i < image->segment_count; i++) {
        struct elf_segment segment = dump_elf_segment(image, i);
        notes.rest = dump_slice(image->bytes, segment.offset, segment.file_size);
        if (segment.type == PT_NOTE &&
            dump_elf_build_id(notes, segment.alignment, file->build_id)) {
            return;
        }
    }
}

static bool read_headers(struct elf_file *file, struct heap_error *error) {
    /* Files in /proc claim to be empty, and reading some of them has effects. */
    struct stat status;
    if (fstat(file->descriptor, &status) != 0 || status.st_size == 0) {
        return heap_fail(error, HEAP_ERROR_FORMAT, "%s is empty", file->path);
    }
    elf_version(EV_CURRENT);
    errno = 0;
    file->elf = elf_begin(file->descriptor, ELF_C_READ_MMAP, NULL);
    size_t size = 0;
    const char *bytes = file->elf ? elf_rawfile(file->elf, &size) : NULL;
    bool is_elf =
        bytes && dump_elf_parse((struct dump_span){(const uint8_t *)bytes, size}, &file->image);
    if (is_elf) {
        find_build_id(file);
        file->has_code = dump_elf_section(file, ".text") || !elf_nextscn(file->elf, NULL);
    }
    if (errno == ENOMEM) {
        return heap_fail_memory(error);
    }
    if (!is_elf || file->image.type == ET_CORE) {
        return heap_fail(error, HEAP_ERROR_FORMAT, "%s is not an ELF executable", file->path);
    }
    return true;
}

struct elf_file *dump_elf_adopt(int descriptor, const char *path, struct heap_error *error) {
    size_t path_size = strlen(path) + 1;
    struct elf_file *file = calloc(1, sizeof *file + path_size);
    if (!file) {
        close(descriptor);
        heap_fail_memory(error);
        return NULL;
    }
    file->descriptor = descriptor;
    memcpy(file->path, path, path_size);
    if (!read_headers(file, error)) {
        dump_elf_close(file);
        return NULL;
    }
    return file;
}

struct elf_file *dump_elf_open(const char *path, struct heap_error *error) {
    int descriptor = dump_open_regular(path, error);
    return descriptor < 0 ? NULL : dump_elf_adopt(descriptor, path, error);
}

void dump_elf_close(struct elf_file *file) {
    if (file) {
        elf_end(file->elf);
        close(file->descriptor);
        free(file);
    }
}

Elf_Scn *dump_elf_section(const struct elf_file *file, const char *name) {
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0) {
        return NULL;
    }
    Elf_Scn *section = NULL;
    while ((section = elf_nextscn(file->elf, section))) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS) {
            const char *found = elf_strptr(file->elf, names, header.sh_name);
            if (found && strcmp(found, name) == 0) {
                return section;
            }
        }
    }
    return NULL;
}

struct dump_span dump_elf_section_bytes(const struct elf_file *file, Elf_Scn *section) {
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header)) {
        return (struct dump_span){0};
    }
    return dump_slice(file->image.bytes, header.sh_offset, header.sh_size);
}

bool dump_elf_has_dwarf(const struct elf_file *file) {
    return dump_elf_section(file, ".debug_info") != NULL;
}
