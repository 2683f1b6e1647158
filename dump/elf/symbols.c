#include "module.h"

#include <errno.h>
#include <xxhash.h>

/* The addresses that a symbol stands for. */
struct symbol_place {
    uint64_t start;
    uint64_t end;
    uint32_t index;
    uint32_t rank; /* among those with the same start, the highest gives the name */
};

/* Each index is built when it is first needed. */
struct symbol_table {
    const struct elf_file *file;
    Elf_Data *entries;
    size_t count;
    struct dump_span names;
    uint32_t *by_name; /* open addressing; entry 0 is never a symbol */
    size_t name_mask;
    struct symbol_place *by_address;
    size_t place_count;
};

void dump_symbols_release(struct symbol_table *table) {
    if (table) {
        free(table->by_name);
        free(table->by_address);
        free(table);
    }
}

static bool use_section(struct symbol_table *table, const struct elf_file *file, const char *name) {
    Elf_Scn *section = file ? dump_elf_section(file, name) : NULL;
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header)) {
        return false;
    }
    table->entries = elf_getdata(section, NULL);
    table->names = dump_elf_section_bytes(file, elf_getscn(file->elf, header.sh_link));
    if (!table->entries || table->names.size == 0 ||
        table->names.bytes[table->names.size - 1] != '\0') {
        return false;
    }
    table->file = file;
    size_t entry_size = gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
    table->count = (size_t)dump_min(table->entries->d_size / entry_size, INT32_MAX);
    return true;
}

static struct symbol_table *table_of(const struct dump *dump, struct module *module) {
    if (module->symbols) {
        return module->symbols;
    }
    struct symbol_table *table = calloc(1, sizeof *table);
    errno = 0;
    if (table && !use_section(table, dump_module_file(dump, module), ".symtab") &&
        !use_section(table, dump_module_debug_file(dump, module), ".symtab")) {
        use_section(table, module->file, ".dynsym");
    }
    if (!table || errno == ENOMEM) {
        dump_note_no_memory(dump);
    }
    module->symbols = table;
    return table;
}

/* The entry's name, or NULL unless it defines code or data. */
static const char *read_entry(const struct symbol_table *table, size_t index, GElf_Sym *entry) {
    if (!gelf_getsym(table->entries, (int)index, entry) || entry->st_shndx == SHN_UNDEF ||
        entry->st_shndx == SHN_ABS || !table->names.bytes || entry->st_name >= table->names.size) {
        return NULL;
    }
    unsigned type = GELF_ST_TYPE(entry->st_info);
    const char *name = (const char *)table->names.bytes + entry->st_name;
    /* Arm marks the boundaries of code and data with $x and $d. */
    bool is_marker = name[0] == '\0' || name[0] == '$';
    return type == STT_SECTION || type == STT_FILE || is_marker ? NULL : name;
}

static enum dump_symbol_kind kind_of(const GElf_Sym *entry) {
    switch (GELF_ST_TYPE(entry->st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC:
        return DUMP_SYMBOL_FUNCTION;
    case STT_OBJECT:
        return DUMP_SYMBOL_DATA;
    case STT_TLS:
        return DUMP_SYMBOL_TLS;
    default:
        return DUMP_SYMBOL_UNTYPED;
    }
}

static bool describe(const struct module *module, size_t index, struct dump_symbol *symbol) {
    GElf_Sym entry;
    const char *name = read_entry(module->symbols, index, &entry);
    if (!name) {
        return false;
    }
    enum dump_symbol_kind kind = kind_of(&entry);
    *symbol = (struct dump_symbol){
        .name = name,
        .address = {entry.st_value + (kind == DUMP_SYMBOL_TLS ? 0 : module->public.bias)},
        .size = entry.st_size,
        .kind = kind,
        .is_global = GELF_ST_BIND(entry.st_info) != STB_LOCAL,
        .module = &module->public,
    };
    return true;
}

bool dump_symbol_next(const struct dump *dump, const struct dump_module *module, size_t *cursor,
                      struct dump_symbol *symbol) {
    struct module *own = dump_module_of(dump, module);
    const struct symbol_table *table = table_of(dump, own);
    while (table && *cursor < table->count) {
        if (describe(own, (*cursor)++, symbol)) {
            return true;
        }
    }
    return false;
}

/* The slot that holds `name`, or the empty one where it belongs. */
static uint32_t *slot_for(const struct symbol_table *table, const char *name) {
    for (size_t at = XXH3_64bits(name, strlen(name));; at++) {
        uint32_t *slot = &table->by_name[at & table->name_mask];
        GElf_Sym entry;
        if (*slot == 0 || strcmp(read_entry(table, *slot, &entry), name) == 0) {
            return slot;
        }
    }
}

static bool index_names(struct symbol_table *table) {
    size_t capacity = 1;
    while (capacity <= 2 * table->count) {
        capacity *= 2;
    }
    table->by_name = calloc(capacity, sizeof *table->by_name);
    table->name_mask = capacity - 1;
    /* ELF lists globals last, so they replace statics of the same name. */
    for (uint32_t i = 1; table->by_name && i < table->count; i++) {
        GElf_Sym entry;
        const char *name = read_entry(table, i, &entry);
        if (name) {
            *slot_for(table, name) = i;
        }
    }
    return table->by_name != NULL;
}

bool dump_symbol_find_in(const struct dump *dump, const struct dump_module *module,
                         const char *name, struct dump_symbol *symbol) {
    struct module *own = module ? dump_module_of(dump, module) : NULL;
    struct symbol_table *table = own ? table_of(dump, own) : NULL;
    if (!table) {
        return false;
    }
    if (!table->by_name && !index_names(table)) {
        return dump_note_no_memory(dump);
    }
    uint32_t index = *slot_for(table, name);
    return index != 0 && describe(own, index, symbol);
}

bool dump_symbol_find(const struct dump *dump, const char *name, struct dump_symbol *symbol) {
    if (dump_symbol_find_in(dump, dump_main_module(dump), name, symbol)) {
        return true;
    }
    for (size_t i = 0; i < dump->modules.count; i++) {
        if (dump_symbol_find_in(dump, dump_module(dump, i), name, symbol)) {
            return true;
        }
    }
    return false;
}

static int compare_places(const void *left, const void *right) {
    const struct symbol_place *first = left;
    const struct symbol_place *second = right;
    return COMPARE(first->start, second->start)
               ?: COMPARE(second->rank, first->rank) ?: COMPARE(first->index, second->index);
}

static struct symbol_place place_of(const struct symbol_table *table, uint32_t index,
                                    const GElf_Sym *entry) {
    struct symbol_place place = {entry->st_value, entry->st_value + entry->st_size, index, 0};
    GElf_Shdr section;
    if (entry->st_size == 0 &&
        gelf_getshdr(elf_getscn(table->file->elf, entry->st_shndx), &section)) {
        place.end = section.sh_addr + section.sh_size;
    }
    place.rank = (entry->st_size > 0 ? 8U : 0U) |
                 (kind_of(entry) != DUMP_SYMBOL_UNTYPED ? 4U : 0U) |
                 (GELF_ST_BIND(entry->st_info) == STB_GLOBAL ? 2U : 0U) |
                 (GELF_ST_BIND(entry->st_info) == STB_WEAK ? 1U : 0U);
    return place;
}

static bool index_addresses(struct symbol_table *table) {
    struct symbol_place *places = malloc((table->count + 1) * sizeof *places);
    if (!places) {
        return false;
    }
    size_t count = 0;
    for (uint32_t i = 1; i < table->count; i++) {
        GElf_Sym entry;
        if (read_entry(table, i, &entry) && kind_of(&entry) != DUMP_SYMBOL_TLS) {
            places[count++] = place_of(table, i, &entry);
        }
    }
    qsort(places, count, sizeof *places, compare_places);
    uint64_t covered = 0; /* by the last symbol with a size */
    for (size_t i = 0; i < count; i++) {
        bool is_sized = (places[i].rank & 8U) != 0;
        bool is_alias = i > 0 && places[i].start == places[table->place_count - 1].start;
        if (!is_alias && (is_sized || places[i].start >= covered)) {
            covered = is_sized ? places[i].end : covered;
            places[table->place_count++] = places[i];
        }
    }
    table->by_address = places;
    return true;
}

bool dump_symbol_at(const struct dump *dump, heap_addr address, struct dump_symbol *symbol) {
    struct module *module = dump_module_containing(dump, address);
    struct symbol_table *table = module ? table_of(dump, module) : NULL;
    if (!table) {
        return false;
    }
    if (!table->by_address && !index_addresses(table)) {
        return dump_note_no_memory(dump);
    }
    uint64_t linked = address.raw - module->public.bias;
    size_t low = 0;
    size_t high = table->place_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->by_address[middle].start <= linked) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > 0 && linked < table->by_address[low - 1].end &&
           describe(module, table->by_address[low - 1].index, symbol);
}
