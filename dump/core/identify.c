/* Telling a core from the files that get mistaken for one. */
#include "core.h"

struct signature {
    size_t offset;
    const char *magic;
    const char *description;
};

static const struct signature signatures[] = {
    {0, "ProblemType:", "an Apport report; take the core out of it with apport-unpack"},
    {0, "MDMP", "a minidump"},
    {0, "\xcf\xfa\xed\xfe", "a Mach-O file"},
    {0, "PK\x03\x04", "a zip archive; unpack it first"},
    {257, "ustar", "a tar archive; unpack it first"},
    {0, "BZh", "compressed with bzip2; unpack it first"},
    {0, "JAVA PROFILE", "a Java heap dump"},
    {0, "Caml1999", "an OCaml compiler's output"},
    {0, "#!", "a script"},
    {0, ELFMAG, "an ELF file whose header is damaged or cut short"},
};

static bool is_text(struct dump_span bytes) {
    for (size_t i = 0; i < dump_min(bytes.size, 512); i++) {
        uint8_t byte = bytes.bytes[i];
        if (byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r') {
            return false;
        }
    }
    return true;
}

static const char *describe_other(struct dump_span bytes) {
    if (bytes.size == 0) {
        return "empty (was the disk full, or `ulimit -c` 0?)";
    }
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        size_t length = strlen(signatures[i].magic);
        struct dump_span found = dump_slice(bytes, signatures[i].offset, length);
        if (found.bytes && found.size == length &&
            memcmp(found.bytes, signatures[i].magic, length) == 0) {
            return signatures[i].description;
        }
    }
    return is_text(bytes) ? "a text file" : "binary data with no ELF header";
}

static const char *describe_elf(const struct elf_image *image) {
    struct elf_segment interpreter;
    if (image->type == ET_EXEC || dump_elf_find_segment(image, PT_INTERP, &interpreter)) {
        return "an ELF executable; give its core, or use --pid or `heapscope run`";
    }
    if (image->type == ET_DYN) {
        return "an ELF shared library";
    }
    return image->type == ET_REL ? "an ELF object file" : "an ELF file of an unknown type";
}

bool dump_core_identify(struct dump_span bytes, const char *name, struct elf_image *image,
                        struct heap_error *error) {
    bool is_elf = dump_elf_parse(bytes, image);
    if (is_elf && image->type == ET_CORE) {
        return true;
    }
    return heap_fail(error, HEAP_ERROR_FORMAT, "%s is not a core file: it is %s", name,
                     is_elf ? describe_elf(image) : describe_other(bytes));
}
