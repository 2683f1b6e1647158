/* From an address to its function, file and line, through inlined calls. */
#include "reader.h"

struct line_range {
    struct heap_range range;
    uint32_t line;
    uint32_t file;
};

/* A unit's functions and lines by address. */
struct unit_code {
    uint64_t base;
    die_range_list functions;
    VECTOR(struct line_range) lines;
    VECTOR(const char *) files; /* by their number in the line table */
};

void dump_unit_code_release(void *record) {
    struct unit_code *unit = record;
    free(unit->functions.items);
    free(unit->lines.items);
    free(unit->files.items);
    free(unit);
}

static Dwarf_Off die_containing(const die_range_list *ranges, heap_addr address) {
    const struct die_range *found = dump_find(ranges, address);
    return found ? found->die : 0;
}

static uint64_t base_of(struct die unit) {
    Dwarf_Addr base;
    return DIE_CALL(unit, dwarf_lowpc, &base) ? base : 0;
}

static void read_aranges(struct module_dwarf *dwarf) {
    Dwarf_Debug debug = dwarf->reader->debug;
    Dwarf_Arange *entries;
    Dwarf_Signed count;
    if (!DWARF_CALL(dwarf->reader, dwarf_get_aranges, debug, &entries, &count)) {
        return;
    }
    for (Dwarf_Signed i = 0; i < count; i++) {
        Dwarf_Unsigned segment;
        Dwarf_Unsigned size;
        Dwarf_Addr start;
        Dwarf_Off die;
        if (DWARF_CALL(dwarf->reader, dwarf_get_arange_info_b, entries[i], &segment, &segment,
                       &start, &size, &die) &&
            start != 0 && size > 0 &&
            !vector_push(&dwarf->unit_ranges, (struct die_range){{{start}, size}, die})) {
            dump_note_no_memory(dwarf->reader->dump);
        }
        dwarf_dealloc(debug, entries[i], DW_DLA_ARANGE);
    }
    dwarf_dealloc(debug, entries, DW_DLA_LIST);
}

Dwarf_Off dump_dwarf_unit_containing(struct module_dwarf *dwarf, heap_addr address) {
    if (!dwarf->has_aranges) {
        dwarf->has_aranges = true;
        read_aranges(dwarf);
        vector_sort(&dwarf->unit_ranges, dump_compare_ranges);
    }
    /* clang writes no .debug_aranges, so its units have to be asked one by one. */
    if (!die_containing(&dwarf->unit_ranges, address) && !dwarf->has_all_unit_ranges) {
        dwarf->has_all_unit_ranges = true;
        const struct dwarf_unit *unit;
        for (size_t i = 0; (unit = dump_dwarf_unit(dwarf, i)); i++) {
            AUTO_DIE die = dump_die_at(dwarf->reader, unit->die);
            dump_die_ranges(die, base_of(die), &dwarf->unit_ranges);
        }
        vector_sort(&dwarf->unit_ranges, dump_compare_ranges);
    }
    return die_containing(&dwarf->unit_ranges, address);
}

static void read_functions(struct die parent, int depth, struct unit_code *unit) {
    FOR_EACH_CHILD (child, parent) {
        Dwarf_Half tag = dump_die_tag(child);
        if (tag == DW_TAG_subprogram) {
            dump_die_ranges(child, unit->base, &unit->functions);
        } else if (tag == DW_TAG_namespace && depth < DWARF_DEPTH_LIMIT) {
            read_functions(child, depth + 1, unit);
        }
    }
}

static bool read_files(struct die die, Dwarf_Unsigned version, struct unit_code *unit) {
    char **paths;
    Dwarf_Signed count;
    if (!DIE_CALL(die, dwarf_srcfiles, &paths, &count)) {
        return true;
    }
    /* Before DWARF 5, files are numbered from 1. */
    bool fits = version >= 5 || vector_push(&unit->files, NULL);
    for (Dwarf_Signed i = 0; i < count; i++) {
        fits = fits && vector_push(&unit->files, dump_keep_string(die.reader->dump, paths[i]));
        dwarf_dealloc(die.reader->debug, paths[i], DW_DLA_STRING);
    }
    dwarf_dealloc(die.reader->debug, paths, DW_DLA_LIST);
    return fits;
}

/*
 * libdwarf 20210528 starts each DWARF 5 sequence in file 0, where the standard says 1. Only clang
 * ever names file 0, so in other units that is what a 0 stands for.
 */
static uint32_t meaning_of_file_zero(struct die unit) {
#ifdef DW_LIBDWARF_VERSION_MAJOR
    (void)unit;
    return 0;
#else
    return strstr(dump_die_text(unit, DW_AT_producer) ?: "", "clang") ? 0 : 1;
#endif
}

/* Each row lasts until the next of its sequence. */
static bool read_rows(struct die die, Dwarf_Line *rows, Dwarf_Signed count,
                      struct unit_code *unit) {
    uint32_t file_zero = meaning_of_file_zero(die);
    struct line_range open = {0};
    bool is_first = true;
    bool is_discarded = false;
    for (Dwarf_Signed i = 0; i < count; i++) {
        Dwarf_Addr address;
        Dwarf_Unsigned line;
        Dwarf_Unsigned file;
        Dwarf_Bool ends_sequence;
        if (!DWARF_CALL(die.reader, dwarf_lineaddr, rows[i], &address) ||
            !DWARF_CALL(die.reader, dwarf_lineno, rows[i], &line) ||
            !DWARF_CALL(die.reader, dwarf_line_srcfileno, rows[i], &file) ||
            !DWARF_CALL(die.reader, dwarf_lineendsequence, rows[i], &ends_sequence)) {
            break;
        }
        if (is_first) {
            is_discarded = address == 0;
        } else if (!is_discarded && address > open.range.start.raw) {
            open.range.size = address - open.range.start.raw;
            if (!vector_push(&unit->lines, open)) {
                return false;
            }
        }
        open = (struct line_range){{{address}, 0}, (uint32_t)line, (uint32_t)file ?: file_zero};
        is_first = ends_sequence;
    }
    return true;
}

static void read_lines(struct die die, struct unit_code *unit) {
    Dwarf_Unsigned version;
    Dwarf_Small table_count;
    Dwarf_Line_Context context;
    if (!DIE_CALL(die, dwarf_srclines_b, &version, &table_count, &context)) {
        return;
    }
    Dwarf_Line *rows;
    Dwarf_Signed count;
    if (DWARF_CALL(die.reader, dwarf_srclines_from_linecontext, context, &rows, &count) &&
        !(read_rows(die, rows, count, unit) && read_files(die, version, unit))) {
        dump_note_no_memory(die.reader->dump);
    }
    dwarf_srclines_dealloc_b(context);
}

static const struct unit_code *unit_code_at(struct module_dwarf *dwarf, heap_addr address) {
    Dwarf_Off offset = dump_dwarf_unit_containing(dwarf, address);
    bool is_new;
    struct unit_code *unit =
        dump_dwarf_kept(dwarf->reader->dump, &dwarf->units, offset, sizeof *unit, &is_new);
    AUTO_DIE die = dump_die_at(dwarf->reader, is_new ? offset : 0);
    if (die.handle) {
        unit->base = base_of(die);
        read_functions(die, 0, unit);
        read_lines(die, unit);
        vector_sort(&unit->functions, dump_compare_ranges);
        vector_sort(&unit->lines, dump_compare_ranges);
    }
    return unit;
}

static const char *file_named(const struct unit_code *unit, uint64_t number) {
    return number < unit->files.count ? unit->files.items[number] : NULL;
}

/* The functions around an address, outermost first. Each is at its call of the next. */
struct inline_chain {
    struct dwarf_reader *reader;
    const struct unit_code *unit;
    heap_addr address;
    struct dump_location links[DWARF_DEPTH_LIMIT + 1];
    size_t count;
};

static bool covers(const struct inline_chain *chain, struct die die) {
    AUTO_FREE die_range_list ranges = {0};
    dump_die_ranges(die, chain->unit->base, &ranges);
    vector_sort(&ranges, dump_compare_ranges);
    return die_containing(&ranges, chain->address) != 0;
}

static bool descend(struct inline_chain *chain, struct die parent, int depth) {
    if (depth == DWARF_DEPTH_LIMIT) {
        return false;
    }
    FOR_EACH_CHILD (child, parent) {
        Dwarf_Half tag = dump_die_tag(child);
        /* A block's own ranges need not cover all that was inlined in it. */
        if (tag == DW_TAG_lexical_block && descend(chain, child, depth + 1)) {
            return true;
        }
        if (tag == DW_TAG_inlined_subroutine && covers(chain, child)) {
            uint64_t file = UINT64_MAX;
            uint64_t line = 0;
            dump_die_number(child, DW_AT_call_file, &file);
            dump_die_number(child, DW_AT_call_line, &line);
            chain->links[chain->count - 1].file = file_named(chain->unit, file);
            chain->links[chain->count - 1].line = (uint32_t)line;
            chain->links[chain->count++].function = dump_die_name(child);
            descend(chain, child, depth + 1);
            return true;
        }
    }
    return false;
}

static void read_chain(struct inline_chain *chain) {
    const struct unit_code *unit = chain->unit;
    Dwarf_Off offset = die_containing(&unit->functions, chain->address);
    AUTO_DIE function = dump_die_at(chain->reader, offset);
    chain->links[0].function = dump_die_name(function);
    descend(chain, function, 0);

    const struct line_range *row = dump_find(&unit->lines, chain->address);
    if (row) {
        chain->links[chain->count - 1].file = file_named(unit, row->file);
        chain->links[chain->count - 1].line = row->line;
    }
}

size_t dump_locate(const struct dump *dump, heap_addr address, struct dump_location *locations,
                   size_t capacity) {
    struct module *module = dump_module_containing(dump, address);
    struct module_dwarf *dwarf = dump_dwarf_of(dump, module);
    struct inline_chain chain = {.count = 1};
    if (dwarf) {
        chain.reader = dwarf->reader;
        chain.address = heap_addr_minus(address, module->public.bias);
        chain.unit = unit_code_at(dwarf, chain.address);
    }
    if (chain.unit) {
        read_chain(&chain);
    }
    struct dump_symbol symbol;
    if (!chain.links[0].function && dump_symbol_at(dump, address, &symbol)) {
        chain.links[0].function = symbol.name;
    }
    if (chain.count == 1 && !chain.links[0].function && !chain.links[0].file) {
        return 0;
    }
    size_t count = (size_t)dump_min(chain.count, capacity);
    for (size_t i = 0; i < count; i++) {
        locations[i] = chain.links[chain.count - 1 - i];
    }
    return count;
}
