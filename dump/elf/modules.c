/* Which executable and libraries the target had loaded, and where. */
#include "dwarf/reader.h"
#include "files.h"
#include "module.h"

enum {
    MODULE_LIMIT = 8192
};

static struct module new_module(const char *path, enum module_anchor anchor) {
    return (struct module){.public = {.path = path, .build_id = ""}, .anchor = anchor};
}

static bool add_module(struct dump *dump, struct module module) {
    if (!module.public.path || !vector_push(&dump->modules, module)) {
        return dump_note_no_memory(dump);
    }
    return true;
}

static const char *without_deleted_mark(const struct dump *dump, const char *path) {
    static const char mark[] = " (deleted)";
    size_t length = strlen(path);
    size_t kept = length - strlen(mark);
    char shorter[PATH_MAX];
    if (length > strlen(mark) && strcmp(path + kept, mark) == 0 &&
        dump_format_path(shorter, "%.*s", (int)kept, path)) {
        return dump_keep_string(dump, shorter);
    }
    return path;
}

/* A loaded file is several mappings, the first from offset 0. Returns how many, from `first`. */
static size_t count_mappings_of_file(const struct dump *dump, size_t first) {
    const struct file_mapping *mappings = dump->file_mappings.items;
    size_t end = first + 1;
    while (end < dump->file_mappings.count && mappings[end].path == mappings[first].path) {
        /* In a small file, later segments start in the first page too. */
        bool is_loaded_again =
            mappings[end].offset == 0 && (mappings[end - 1].offset != 0 ||
                                          mappings[end - 1].range.size > (uint64_t)16 * DUMP_PAGE);
        if (is_loaded_again) {
            break;
        }
        end++;
    }
    return end - first;
}

static void add_mapped_files(struct dump *dump) {
    size_t count;
    for (size_t i = 0; i < dump->file_mappings.count; i += count) {
        count = count_mappings_of_file(dump, i);
        const struct file_mapping *first = &dump->file_mappings.items[i];
        heap_addr start = first->range.start;
        struct heap_range range = {start, heap_range_end(first[count - 1].range).raw - start.raw};
        bool is_program = heap_range_contains(range, dump->auxiliary.entry);
        if (first->offset != 0 || (count == 1 && !is_program) ||
            dump->modules.count >= MODULE_LIMIT) {
            continue;
        }
        struct module module = new_module(without_deleted_mark(dump, first->path), ANCHOR_HEADER);
        module.range = module.public.range = range;
        module.public.is_executable = is_program && !dump_main_module(dump);
        if (dump_module_read_header(dump, start, &module) || is_program ||
            dump_saved_span(dump, start).size == 0) {
            add_module(dump, module);
        }
    }
}

/* For cores with no list of files: qemu's, and gcore's when cut short, since its notes are last. */
static void add_unlisted_executable(struct dump *dump) {
    char path[PATH_MAX];
    if (!dump_read_string(dump, dump->auxiliary.executable_name, path, sizeof path)) {
        dump_format_path(path, "%.*s", (int)strcspn(dump->info.command, " "), dump->info.command);
    }
    struct module module = new_module(dump_keep_string(dump, path), ANCHOR_ENTRY);
    module.public.is_executable = true;
    if (dump->auxiliary.entry.raw != 0) {
        uint64_t page = dump->auxiliary.program_headers.raw & -(uint64_t)DUMP_PAGE;
        dump_module_read_header(dump, heap_addr_of(page), &module);
    } else {
        for (size_t i = 0; i < dump->segments.count; i++) {
            if (dump_module_read_header(dump, dump->segments.items[i].range.start, &module)) {
                break;
            }
        }
    }
    add_module(dump, module);
}

/* The first struct link_map, by way of the executable's DT_DEBUG entry. 0 if there is none. */
static uint64_t first_link_map(const struct dump *dump, const struct module *executable) {
    struct elf_segment dynamic;
    if (!executable->file ||
        !dump_elf_find_segment(&executable->file->image, PT_DYNAMIC, &dynamic)) {
        return 0;
    }
    uint64_t word_size = dump->info.machine.word_size;
    heap_addr start = heap_addr_of(dynamic.address + executable->public.bias);
    for (uint64_t at = 0; at < dump_min(dynamic.memory_size, DUMP_PAGE); at += 2 * word_size) {
        uint64_t tag;
        uint64_t debug;
        uint64_t first;
        if (dump_read_word(dump, heap_addr_plus(start, at), &tag) && tag == DT_DEBUG &&
            dump_read_word(dump, heap_addr_plus(start, at + word_size), &debug) &&
            dump_read_word(dump, heap_addr_of(debug + word_size), &first)) {
            return first;
        }
    }
    return 0;
}

static void add_linked_libraries(struct dump *dump, uint64_t link) {
    enum {
        BIAS,
        NAME,
        DYNAMIC,
        NEXT,
        FIELD_COUNT
    };
    struct decode_machine machine = dump->info.machine;
    AUTO_VECTOR(struct module) found = {0};
    for (size_t steps = 0; link != 0 && steps < MODULE_LIMIT; steps++) {
        uint8_t fields[FIELD_COUNT * sizeof(uint64_t)];
        if (!dump_read(dump, heap_addr_of(link), fields, FIELD_COUNT * machine.word_size)) {
            break;
        }
        heap_addr name = heap_addr_of(decode_word(machine, fields + NAME * machine.word_size));
        char path[PATH_MAX];
        if (dump_read_string(dump, name, path, sizeof path) && strchr(path, '/')) {
            struct module module = new_module(dump_keep_string(dump, path), ANCHOR_BIAS);
            module.public.bias = decode_word(machine, fields + BIAS * machine.word_size);
            if (!vector_push(&found, module)) {
                dump_note_no_memory(dump);
            }
        }
        link = decode_word(machine, fields + NEXT * machine.word_size);
    }
    /* Only now, because the reads above search the modules and need them in order. */
    for (size_t i = 0; i < found.count; i++) {
        add_module(dump, found.items[i]);
    }
}

static void add_vdso(struct dump *dump) {
    struct module module = new_module("[vdso]", ANCHOR_HEADER);
    module.is_vdso = true;
    if (dump->auxiliary.vdso.raw != 0 &&
        dump_module_read_header(dump, dump->auxiliary.vdso, &module)) {
        add_module(dump, module);
    }
}

bool dump_modules_find(struct dump *dump, const struct dump_options *options,
                       struct heap_error *error) {
    add_mapped_files(dump);
    if (!dump_main_module(dump)) {
        add_unlisted_executable(dump);
    }
    if (dump_ran_out_of_memory(dump)) {
        return heap_fail_memory(error);
    }
    struct module *executable = dump_module_of(dump, dump_main_module(dump));
    if (!dump_find_executable(dump, executable, options ? options->executable : NULL, error)) {
        return false;
    }
    if (dump->modules.count == 1) {
        add_linked_libraries(dump, first_link_map(dump, executable));
    }
    add_vdso(dump);
    for (size_t i = 0; i < dump->modules.count; i++) {
        struct module *module = &dump->modules.items[i];
        /* Only its file can say where such a module lies. */
        if (module->anchor != ANCHOR_BIAS || module->range.size == 0) {
            dump_module_file(dump, module);
        }
    }
    vector_sort(&dump->modules, dump_compare_ranges);
    return !dump_ran_out_of_memory(dump) || heap_fail_memory(error);
}

void dump_modules_release(struct dump *dump) {
    for (size_t i = 0; i < dump->modules.count; i++) {
        struct module *module = &dump->modules.items[i];
        dump_dwarf_release(module->dwarf);
        dump_symbols_release(module->symbols);
        dump_elf_close(module->supplement);
        dump_elf_close(module->debug_file);
        dump_elf_close(module->file);
    }
    free(dump->modules.items);
}

size_t dump_module_count(const struct dump *dump) {
    return dump->modules.count;
}

const struct dump_module *dump_module(const struct dump *dump, size_t index) {
    return &dump->modules.items[index].public;
}

struct module *dump_module_of(const struct dump *dump, const struct dump_module *module) {
    ptrdiff_t distance = (const char *)module - (const char *)&dump->modules.items->public;
    return &dump->modules.items[(size_t)distance / sizeof(struct module)];
}

const struct dump_module *dump_main_module(const struct dump *dump) {
    for (size_t i = 0; i < dump->modules.count; i++) {
        if (dump->modules.items[i].public.is_executable) {
            return &dump->modules.items[i].public;
        }
    }
    return NULL;
}

struct module *dump_module_containing(const struct dump *dump, heap_addr address) {
    return dump_find(&dump->modules, address);
}

const struct dump_module *dump_module_at(const struct dump *dump, heap_addr address) {
    const struct module *module = dump_module_containing(dump, address);
    return module ? &module->public : NULL;
}

enum dump_names dump_module_names(const struct dump *dump, const struct dump_module *module) {
    struct module *own = dump_module_of(dump, module);
    const struct elf_file *file = dump_module_debug_file(dump, own) ?: own->file;
    if (!file) {
        return DUMP_NAMES_NONE;
    }
    if (dump_elf_has_dwarf(file)) {
        return DUMP_NAMES_DWARF;
    }
    return dump_elf_section(file, ".symtab") ? DUMP_NAMES_SYMBOLS : DUMP_NAMES_EXPORTED;
}

struct dump_span dump_module_read_only_span(const struct dump *dump, heap_addr address) {
    struct module *module = dump_module_containing(dump, address);
    const struct elf_file *file = module ? dump_module_file(dump, module) : NULL;
    if (!file || !file->has_code) {
        return (struct dump_span){0};
    }
    const struct dump_segment *mapping = dump_segment_at(dump, address);
    for (size_t i = 0; i < file->image.segment_count && !(mapping && mapping->writable); i++) {
        struct elf_segment segment = dump_elf_segment(&file->image, i);
        uint64_t offset = address.raw - module->public.bias - segment.address;
        if (segment.type == PT_LOAD && !(segment.flags & PF_W) && offset < segment.file_size) {
            struct dump_span all = dump_slice(file->image.bytes, segment.offset, segment.file_size);
            return dump_slice(all, offset, UINT64_MAX);
        }
    }
    return (struct dump_span){0};
}
