/* Finding a variable by its address and a type by its name, for which DWARF has no index. */
#include "reader.h"

#include <xxhash.h>

struct indexer {
    struct dwarf_reader *reader;
    struct name_index *index;
    bool enters_functions;
};

/* Tags and typedef names are apart in C. */
static uint64_t type_key(const char *name, bool is_typedef) {
    return XXH3_64bits_withSeed(name, strlen(name), is_typedef);
}

static void put(const struct indexer *indexer, struct map *map, uint64_t key, uint64_t value) {
    uint64_t *slot = map_insert(map, key);
    if (slot) {
        *slot = value;
    } else {
        dump_note_no_memory(indexer->reader->dump);
    }
}

static uint64_t get(const struct map *map, uint64_t key) {
    const uint64_t *slot = map_find(map, key);
    return slot ? *slot : 0;
}

/* The first of a name stays first, and the others are chained to it. */
static void remember_type(const struct indexer *indexer, uint64_t key, Dwarf_Off die) {
    struct name_index *index = indexer->index;
    Dwarf_Off first = get(&index->types, key);
    if (first == 0) {
        put(indexer, &index->types, key, die);
    } else if (die != first && !map_find(&index->namesakes, die)) {
        put(indexer, &index->namesakes, die, get(&index->namesakes, first));
        put(indexer, &index->namesakes, first, die);
    }
}

static bool static_address(struct die variable, Dwarf_Addr *address) {
    Dwarf_Half form;
    AUTO_ATTRIBUTE location = dump_die_attribute(variable, DW_AT_location, &form);
    Dwarf_Unsigned size;
    Dwarf_Ptr bytes;
    if (form != DW_FORM_exprloc ||
        !DWARF_CALL(variable.reader, dwarf_formexprloc, location, &size, &bytes)) {
        return false;
    }
    struct elf_cursor code = {.machine = variable.reader->dump->info.machine,
                              .rest = {bytes, size}};
    uint8_t operation = elf_take_u8(&code);
    if (operation == DW_OP_addr) {
        *address = elf_take_word(&code);
    } else if (operation != DW_OP_addrx || !DIE_CALL(variable, dwarf_debug_addr_index_to_addr,
                                                     dump_take_leb128(&code, false), address)) {
        return false;
    }
    return !code.overran && code.rest.size == 0;
}

static void index_children(const struct indexer *indexer, struct die parent, int depth) {
    FOR_EACH_CHILD (child, parent) {
        Dwarf_Half tag = dump_die_tag(child);
        bool is_aggregate =
            tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
        bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
        Dwarf_Addr address;
        if (tag == DW_TAG_variable && static_address(child, &address)) {
            put(indexer, &indexer->index->variables, address, dump_die_offset(child));
        } else if (tag == DW_TAG_typedef ||
                   (is_aggregate && dump_die_has(child, DW_AT_byte_size))) {
            const char *name = dump_die_name(child);
            if (name) {
                remember_type(indexer, type_key(name, !is_aggregate), dump_die_offset(child));
            }
        } else if ((tag == DW_TAG_namespace || (is_code && indexer->enters_functions)) &&
                   depth < DWARF_DEPTH_LIMIT) {
            index_children(indexer, child, depth + 1);
        }
    }
}

static void index_unit(const struct indexer *indexer, Dwarf_Off offset) {
    put(indexer, &indexer->index->units, offset, 1);
    AUTO_DIE unit = dump_die_at(indexer->reader, offset);
    index_children(indexer, unit, 0);
}

static Dwarf_Off main_unit(struct module_dwarf *dwarf) {
    const struct dump_module *module = &dwarf->module->public;
    struct dump_symbol symbol;
    if (!dump_symbol_find_in(dwarf->reader->dump, module, "main", &symbol)) {
        return 0;
    }
    return dump_dwarf_unit_containing(dwarf, heap_addr_minus(symbol.address, module->bias));
}

struct search {
    const char *name; /* of a type; NULL for the variable whose address is the key */
    uint64_t key;
    bool is_in_function;
    bool wants_all;
};

/* Once sieving has cost as much as parsing every unit would, they are all parsed. */
static struct sieve sieve_for(struct dwarf_reader *reader, struct name_index *index,
                              struct search search) {
    enum {
        PATTERN_BUDGET = 48
    };
    if (index->patterns_sought > PATTERN_BUDGET) {
        return (struct sieve){.passes_all = true};
    }
    struct sieve sieve = search.name ? dump_sieve_for_name(reader, search.name)
                                     : dump_sieve_for_address(reader, search.key);
    index->patterns_sought += sieve.count + 1;
    return sieve;
}

/* Indexes units until one has what is sought, and returns the index. */
static const struct name_index *seek(struct module_dwarf *dwarf, struct search search) {
    struct name_index *index = search.is_in_function ? &dwarf->function_scope : &dwarf->file_scope;
    struct indexer indexer = {dwarf->reader, index, search.is_in_function};
    const struct map *found = search.name ? &index->types : &index->variables;
    /* What is sought is often beside main, and then it is the program's own. */
    if (!index->has_main_unit && dwarf->module) {
        index->has_main_unit = true;
        index_unit(&indexer, main_unit(dwarf));
    }
    if ((!search.wants_all && map_find(found, search.key)) ||
        map_find(&index->exhausted, search.key)) {
        return index;
    }
    struct sieve sieve = sieve_for(dwarf->reader, index, search);
    const struct dwarf_unit *unit;
    for (size_t i = index->first_pending; (unit = dump_dwarf_unit(dwarf, i)); i++) {
        if (!map_find(&index->units, unit->die)) {
            if (!dump_sieve_passes(&sieve, unit)) {
                continue;
            }
            index_unit(&indexer, unit->die);
        }
        index->first_pending += index->first_pending == i;
        if (!search.wants_all && map_find(found, search.key)) {
            return index;
        }
    }
    put(&indexer, &index->exhausted, search.key, 1);
    return index;
}

struct die dump_dwarf_variable(struct module_dwarf *dwarf, uint64_t linked_address,
                               bool is_in_function) {
    struct search search = {.key = linked_address, .is_in_function = is_in_function};
    Dwarf_Off offset = get(&seek(dwarf, search)->variables, linked_address);
    return dump_die_at(dwarf->reader, offset);
}

struct die dump_dwarf_named_type(struct module_dwarf *dwarf, struct type_query query,
                                 struct die previous) {
    uint64_t key = type_key(query.name, query.is_typedef);
    const struct name_index *index = seek(
        dwarf, (struct search){query.name, key, query.is_in_function, previous.handle != NULL});
    Dwarf_Off offset = previous.handle ? get(&index->namesakes, dump_die_offset(previous))
                                       : get(&index->types, key);
    AUTO_DIE die = dump_die_at(dwarf->reader, offset);
    const char *found = dump_die_name(die);
    return found && strcmp(found, query.name) == 0 ? take_die(&die) : (struct die){0};
}
