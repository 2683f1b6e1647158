/* Deciding whether a file on this machine is the one that the target had loaded. */
#include "module.h"

static void place(struct module *module, const struct elf_image *image, uint64_t bias) {
    struct heap_range linked = dump_elf_loaded_range(image);
    module->anchor = ANCHOR_BIAS;
    module->public.bias = bias;
    module->range.start = heap_addr_plus(linked.start, bias);
    module->range.size = dump_min(linked.size, UINT64_MAX - module->range.start.raw);
    module->public.range = module->range;
}

bool dump_module_read_header(const struct dump *dump, heap_addr header, struct module *module) {
    uint8_t page[DUMP_PAGE];
    struct elf_image image;
    if (!dump_read_saved(dump, header, page, sizeof page) ||
        !dump_elf_parse((struct dump_span){page, sizeof page}, &image) ||
        dump_elf_loaded_range(&image).size == 0) {
        return false;
    }
    place(module, &image, header.raw - dump_elf_loaded_range(&image).start.raw);
    for (size_t i = 0; i < image.segment_count; i++) {
        struct elf_segment segment = dump_elf_segment(&image, i);
        uint8_t bytes[DUMP_PAGE];
        struct elf_cursor notes = {
            .machine = image.machine,
            .rest = {bytes, dump_min(segment.file_size, sizeof bytes)},
        };
        heap_addr address = heap_addr_of(segment.address + module->public.bias);
        char build_id[BUILD_ID_TEXT_SIZE];
        if (segment.type == PT_NOTE && dump_read_saved(dump, address, bytes, notes.rest.size) &&
            dump_elf_build_id(notes, segment.alignment, build_id)) {
            module->public.build_id = dump_keep_string(dump, build_id) ?: "";
            break;
        }
    }
    return true;
}

enum evidence {
    NO_EVIDENCE,
    AGREES,
    DIFFERS,
};

/* Stripping rewrites the ELF header, and moves whatever follows the first segment. */
static enum evidence compare_first_page(const struct dump *dump, const struct elf_image *image,
                                        uint64_t bias) {
    struct elf_segment first;
    if (!dump_elf_find_segment(image, PT_LOAD, &first)) {
        return DIFFERS;
    }
    size_t skipped = elf_header_size(image->machine);
    struct dump_span page = dump_slice(image->bytes, 0, dump_min(first.file_size, DUMP_PAGE));
    struct dump_span expected = dump_slice(page, skipped, DUMP_PAGE);
    uint8_t saved[DUMP_PAGE];
    if (first.offset != 0 || (first.flags & PF_W) || expected.size == 0 ||
        !dump_read_saved(dump, heap_addr_of(first.address + bias + skipped), saved,
                         expected.size)) {
        return NO_EVIDENCE;
    }
    return memcmp(saved, expected.bytes, expected.size) == 0 ? AGREES : DIFFERS;
}

/* The dynamic section is writable, so even qemu saves it. The loader adds the bias to parts. */
static enum evidence compare_dynamic_section(const struct dump *dump, const struct elf_image *image,
                                             uint64_t bias) {
    struct elf_segment dynamic;
    if (!dump_elf_find_segment(image, PT_DYNAMIC, &dynamic)) {
        return NO_EVIDENCE;
    }
    uint8_t bytes[DUMP_PAGE];
    struct dump_span contents =
        dump_slice(image->bytes, dynamic.offset, dump_min(dynamic.file_size, sizeof bytes));
    if (!dump_read_saved(dump, heap_addr_of(dynamic.address + bias), bytes, contents.size)) {
        return NO_EVIDENCE;
    }
    struct elf_cursor linked = {.machine = image->machine, .rest = contents};
    struct elf_cursor loaded = {.machine = image->machine, .rest = {bytes, contents.size}};
    for (uint64_t tag; (tag = elf_take_word(&linked)) != DT_NULL;) {
        bool same_tag = elf_take_word(&loaded) == tag;
        uint64_t change = elf_take_word(&loaded) - elf_take_word(&linked);
        if (!same_tag || (tag != DT_DEBUG && change != 0 && change != bias)) {
            return DIFFERS;
        }
    }
    return AGREES;
}

static enum evidence compare_entry(const struct dump *dump, const struct elf_image *image,
                                   uint64_t bias) {
    const struct auxiliary *auxiliary = &dump->auxiliary;
    if (auxiliary->entry.raw == 0 || auxiliary->program_headers.raw == 0) {
        return NO_EVIDENCE;
    }
    struct elf_segment table;
    if (!dump_elf_find_segment(image, PT_PHDR, &table)) {
        table.address = dump_elf_loaded_range(image).start.raw + image->table_offset;
    }
    bool agrees = image->entry + bias == auxiliary->entry.raw &&
                  table.address + bias == auxiliary->program_headers.raw;
    return agrees ? AGREES : DIFFERS;
}

static bool is_same_file(const struct dump *dump, const struct module *module,
                         const struct elf_file *file, uint64_t bias, struct heap_error *error) {
    const struct elf_image *image = &file->image;
    if (image->type != ET_EXEC && image->type != ET_DYN) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "it is no executable or library");
    }
    if (image->elf_machine != dump->info.elf_machine ||
        image->machine.word_size != dump->info.machine.word_size ||
        image->machine.big_endian != dump->info.machine.big_endian) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "built for another machine");
    }
    if (module->public.build_id[0] != '\0') {
        return strcmp(module->public.build_id, file->build_id) == 0 ||
               heap_fail(error, HEAP_ERROR_ARGUMENT, "its build ID is %s",
                         file->build_id[0] != '\0' ? file->build_id : "absent");
    }
    enum evidence page = compare_first_page(dump, image, bias);
    enum evidence dynamic = compare_dynamic_section(dump, image, bias);
    enum evidence entry =
        module->public.is_executable ? compare_entry(dump, image, bias) : NO_EVIDENCE;
    if (page == DIFFERS || dynamic == DIFFERS || entry == DIFFERS) {
        return heap_fail(error, HEAP_ERROR_ARGUMENT, "its headers differ from those in the dump");
    }
    return page == AGREES || dynamic == AGREES || entry == AGREES ||
           heap_fail(error, HEAP_ERROR_MISSING, "the dump holds nothing to compare it with");
}

bool dump_module_accept(const struct dump *dump, struct module *module, struct elf_file *file,
                        struct heap_error *error) {
    uint64_t bias = module->public.bias;
    if (module->anchor == ANCHOR_HEADER) {
        bias = module->range.start.raw - dump_elf_loaded_range(&file->image).start.raw;
    } else if (module->anchor == ANCHOR_ENTRY) {
        bias = dump->auxiliary.entry.raw - file->image.entry;
    }
    if (!is_same_file(dump, module, file, bias, error)) {
        return false;
    }
    if (module->anchor != ANCHOR_BIAS || module->range.size == 0) {
        place(module, &file->image, bias);
        module->public.build_id = file->build_id;
    }
    module->file = file;
    return true;
}
