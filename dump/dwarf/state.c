/* What is kept of a module's DWARF between look-ups. */
#include "reader.h"

struct module_dwarf *dump_dwarf_state(const struct dump *dump, struct module *module) {
    if (!module->dwarf) {
        module->dwarf = calloc(1, sizeof *module->dwarf);
    }
    if (!module->dwarf) {
        dump_note_no_memory(dump);
    }
    return module->dwarf;
}

static void open_supplement(const struct dump *dump, const struct elf_file *file,
                            struct module_dwarf *dwarf) {
    struct dwarf_reader *reader = dump_dwarf_open(dump, file, SECTIONS_INFO);
    dwarf->supplement = reader ? calloc(1, sizeof *dwarf->supplement) : NULL;
    if (dwarf->supplement) {
        dwarf->supplement->reader = dwarf->reader->supplement = reader;
    } else if (reader) {
        dump_dwarf_close(reader);
        dump_note_no_memory(dump);
    }
}

struct module_dwarf *dump_dwarf_of(const struct dump *dump, struct module *module) {
    struct module_dwarf *dwarf = module ? dump_dwarf_state(dump, module) : NULL;
    if (dwarf && !dwarf->sought_reader) {
        dwarf->sought_reader = true;
        dwarf->module = module;
        const struct elf_file *file = dump_module_debug_file(dump, module) ?: module->file;
        dwarf->reader = dump_dwarf_open(dump, file, SECTIONS_INFO);
        if (dwarf->reader) {
            open_supplement(dump, dump_module_supplement(dump, module, file), dwarf);
        }
    }
    return dwarf && dwarf->reader ? dwarf : NULL;
}

void *dump_dwarf_kept(const struct dump *dump, struct map *map, uint64_t key, size_t size,
                      bool *is_new) {
    *is_new = false;
    if (key == 0) {
        return NULL;
    }
    uint64_t *kept = map_insert(map, key);
    if (kept && !*kept) {
        *kept = (uintptr_t)calloc(1, size);
        *is_new = *kept != 0;
    }
    if (!kept || !*kept) {
        dump_note_no_memory(dump);
        return NULL;
    }
    return (void *)(uintptr_t)*kept;
}

static bool list_next_unit(struct module_dwarf *dwarf) {
    Dwarf_Debug debug = dwarf->reader->debug;
    Dwarf_Unsigned next;
    AUTO_DIE die = {dwarf->reader, NULL};
    if (!DWARF_CALL(dwarf->reader, dwarf_next_cu_header_d, debug, true, NULL, NULL, NULL, NULL,
                    NULL, NULL, NULL, NULL, &next, NULL) ||
        !DWARF_CALL(dwarf->reader, dwarf_siblingof_b, debug, NULL, true, &die.handle)) {
        return false;
    }
    struct dwarf_unit unit = {
        .die = dump_die_offset(die),
        .end = next,
        .strings = dump_die_section_offset(die, DW_AT_str_offsets_base),
        .addresses = dump_die_section_offset(die, DW_AT_addr_base),
    };
    return vector_push(&dwarf->listed_units, unit) || dump_note_no_memory(dwarf->reader->dump);
}

const struct dwarf_unit *dump_dwarf_unit(struct module_dwarf *dwarf, size_t index) {
    while (index >= dwarf->listed_units.count && !dwarf->has_listed_units) {
        dwarf->has_listed_units = !list_next_unit(dwarf);
    }
    return index < dwarf->listed_units.count ? &dwarf->listed_units.items[index] : NULL;
}

static void release_name_index(struct name_index *index) {
    map_deinit(&index->variables);
    map_deinit(&index->types);
    map_deinit(&index->units);
    map_deinit(&index->namesakes);
    map_deinit(&index->exhausted);
}

static void release_records(struct map *map, void (*release)(void *)) {
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->entries[i].value != 0) {
            release((void *)(uintptr_t)map->entries[i].value);
        }
    }
    map_deinit(map);
}

void dump_dwarf_release(struct module_dwarf *dwarf) {
    if (!dwarf) {
        return;
    }
    release_records(&dwarf->frame_tables, dump_frame_table_release);
    release_records(&dwarf->rules, free);
    release_records(&dwarf->units, dump_unit_code_release);
    release_records(&dwarf->structs, free);
    release_name_index(&dwarf->file_scope);
    release_name_index(&dwarf->function_scope);
    free(dwarf->listed_units.items);
    free(dwarf->unit_ranges.items);
    dump_dwarf_close(dwarf->reader);
    dump_dwarf_release(dwarf->supplement);
    free(dwarf);
}
