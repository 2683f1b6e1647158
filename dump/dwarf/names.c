/* Finding a variable by its address and a type by its name, for which DWARF has no index. */
#include "reader.h"

#include <xxhash.h>

struct indexer {
    const struct dwarf_reader *reader;
    struct name_index *index;
    bool enters_functions;
};

/* Tags and typedef names are apart in C. */
static uint64_t type_key(const char *name, bool is_typedef) {
    return XXH3_64bits_withSeed(name, strlen(name), is_typedef);
}

/* The first of several wins. */
static void remember(const struct indexer *indexer, struct map *map, uint64_t key, Dwarf_Die die) {
    uint64_t *offset = map_insert(map, key);
    if (!offset) {
        dump_note_no_memory(indexer->reader->dump);
    } else if (*offset == 0) {
        *offset = dump_die_offset(die);
    }
}

static bool static_address(const struct dwarf_reader *reader, Dwarf_Die variable,
                           Dwarf_Addr *address) {
    AUTO_ATTRIBUTE location = dump_die_attribute(variable, DW_AT_location);
    Dwarf_Half form;
    Dwarf_Unsigned size;
    Dwarf_Ptr bytes;
    if (!location || dwarf_whatform(location, &form, NULL) != DW_DLV_OK ||
        form != DW_FORM_exprloc || dwarf_formexprloc(location, &size, &bytes, NULL) != DW_DLV_OK) {
        return false;
    }
    struct elf_cursor code = {.machine = reader->dump->info.machine, .rest = {bytes, size}};
    uint8_t operation = elf_take_u8(&code);
    if (operation == DW_OP_addr) {
        *address = elf_take_word(&code);
    } else if (operation != DW_OP_addrx ||
               dwarf_debug_addr_index_to_addr(variable, dump_take_leb128(&code, false), address,
                                              NULL) != DW_DLV_OK) {
        return false;
    }
    return !code.overran && code.rest.size == 0;
}

static void index_children(const struct indexer *indexer, Dwarf_Die parent, int depth) {
    FOR_EACH_CHILD (indexer->reader, child, parent) {
        Dwarf_Half tag = dump_die_tag(child);
        bool is_aggregate =
            tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
        bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
        Dwarf_Addr address;
        if (tag == DW_TAG_variable && static_address(indexer->reader, child, &address)) {
            remember(indexer, &indexer->index->variables, address, child);
        } else if (tag == DW_TAG_typedef ||
                   (is_aggregate && dump_die_has(child, DW_AT_byte_size))) {
            const char *name = dump_die_name(indexer->reader, child);
            if (name) {
                remember(indexer, &indexer->index->types, type_key(name, !is_aggregate), child);
            }
        } else if ((tag == DW_TAG_namespace || (is_code && indexer->enters_functions)) &&
                   depth < DWARF_DEPTH_LIMIT) {
            index_children(indexer, child, depth + 1);
        }
    }
}

/* The unit with main goes first: what is sought is often there, and then it is the program's own.
 */
static Dwarf_Die main_unit(struct module_dwarf *dwarf) {
    const struct dump_module *module = &dwarf->module->public;
    struct dump_symbol symbol;
    if (!dump_symbol_find_in(dwarf->reader->dump, module, "main", &symbol)) {
        return NULL;
    }
    Dwarf_Off offset =
        dump_dwarf_unit_containing(dwarf, heap_addr_minus(symbol.address, module->bias));
    return offset != 0 ? dump_die_at(dwarf->reader, offset) : NULL;
}

/* Indexes further units until `map`, which is one of the index's, has `key`. */
static Dwarf_Die seek(struct module_dwarf *dwarf, struct name_index *index, const struct map *map,
                      uint64_t key) {
    struct indexer indexer = {dwarf->reader, index, index == &dwarf->function_scope};
    if (!index->has_main_unit) {
        index->has_main_unit = true;
        AUTO_DIE unit = main_unit(dwarf);
        index_children(&indexer, unit, 0);
    }
    const uint64_t *offset;
    while (!(offset = map_find(map, key))) {
        AUTO_DIE unit = dump_dwarf_unit(dwarf, index->next_unit);
        if (!unit) {
            return NULL;
        }
        index->next_unit++;
        index_children(&indexer, unit, 0);
    }
    return dump_die_at(dwarf->reader, *offset);
}

Dwarf_Die dump_dwarf_variable(struct module_dwarf *dwarf, uint64_t linked_address,
                              bool is_in_function) {
    struct name_index *index = is_in_function ? &dwarf->function_scope : &dwarf->file_scope;
    return seek(dwarf, index, &index->variables, linked_address);
}

Dwarf_Die dump_dwarf_named_type(struct module_dwarf *dwarf, const char *name, bool is_typedef,
                                bool is_in_function) {
    struct name_index *index = is_in_function ? &dwarf->function_scope : &dwarf->file_scope;
    AUTO_DIE die = seek(dwarf, index, &index->types, type_key(name, is_typedef));
    const char *found = dump_die_name(dwarf->reader, die);
    return found && strcmp(found, name) == 0 ? TAKE(die) : NULL;
}
