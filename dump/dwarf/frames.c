/*
 * Finding the call frame information for an address. libdwarf parses all of a section before it
 * answers, so where the linker left an index it is given one function's entry at a time.
 */
#include "reader.h"

#include <support/pages.h>

/* libdwarf must have room for vector registers too, though we ask only for the general ones. */
enum {
    COLUMN_LIMIT = 128
};

struct frame_table {
    struct dwarf_reader *reader;
    Dwarf_Cie *cies;
    Dwarf_Fde *fdes; /* NULL if there are none */
    Dwarf_Signed cie_count;
    Dwarf_Signed fde_count;
};

/* The keys of `frame_tables`, besides the addresses of single entries. */
enum {
    WHOLE_EH_FRAME = 1,
    WHOLE_DEBUG_FRAME
};

void dump_frame_table_release(void *record) {
    struct frame_table *table = record;
    if (table->fdes) {
        dwarf_dealloc_fde_cie_list(table->reader->debug, table->cies, table->cie_count, table->fdes,
                                   table->fde_count);
    }
    dump_dwarf_close(table->reader);
    free(table);
}

static uint64_t take_relative(struct elf_cursor *cursor, uint64_t base) {
    return base + (uint64_t)(int64_t)(int32_t)elf_take_u32(cursor);
}

/* By .eh_frame_hdr, the address of the one entry that may cover `linked`; or WHOLE_EH_FRAME. */
static uint64_t indexed_entry(const struct elf_image *image, uint64_t linked) {
    static const uint8_t usual_start[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                          DW_EH_PE_datarel | DW_EH_PE_sdata4};
    enum {
        COUNT_OFFSET = 8,
        TABLE_OFFSET = 12,
        ROW_SIZE = 8
    };
    struct elf_segment index;
    if (!dump_elf_find_segment(image, PT_GNU_EH_FRAME, &index)) {
        return WHOLE_EH_FRAME;
    }
    struct dump_span bytes = dump_slice(image->bytes, index.offset, index.file_size);
    if (bytes.size < TABLE_OFFSET || memcmp(bytes.bytes, usual_start, sizeof usual_start) != 0) {
        return WHOLE_EH_FRAME;
    }
    uint64_t entry = 0;
    uint64_t high = decode_u32(image->machine, bytes.bytes + COUNT_OFFSET);
    for (uint64_t low = 0; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        struct elf_cursor row = {
            .machine = image->machine,
            .rest = dump_slice(bytes, TABLE_OFFSET + middle * ROW_SIZE, ROW_SIZE),
        };
        if (take_relative(&row, index.address) <= linked) {
            entry = take_relative(&row, index.address);
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return entry;
}

/* A record is a length, then 0 in a CIE or in an FDE the distance back to its CIE. */
enum {
    LENGTH_SIZE = 4,
    RECORD_HEADER_SIZE = 8
};

static struct dump_span record_at(struct dump_span section, struct decode_machine machine,
                                  uint64_t offset) {
    struct elf_cursor cursor = {.machine = machine,
                                .rest = dump_slice(section, offset, LENGTH_SIZE)};
    return dump_slice(section, offset, LENGTH_SIZE + (uint64_t)elf_take_u32(&cursor));
}

/* An .eh_frame of the entry and its CIE, placed so that the entry keeps its address. */
static struct dwarf_reader *open_entry(const struct dump *dump, const struct elf_file *file,
                                       uint64_t address) {
    struct decode_machine machine = file->image.machine;
    Elf_Scn *handle = dump_elf_section(file, ".eh_frame");
    GElf_Shdr header;
    if (!handle || !gelf_getshdr(handle, &header)) {
        return NULL;
    }
    struct dump_span section = dump_elf_section_bytes(file, handle);
    uint64_t offset = address - header.sh_addr;
    struct dump_span fde = record_at(section, machine, offset);
    if (fde.size < RECORD_HEADER_SIZE) {
        return NULL;
    }
    uint32_t distance = decode_u32(machine, fde.bytes + LENGTH_SIZE);
    struct dump_span cie = record_at(section, machine, offset + LENGTH_SIZE - distance);
    if (cie.size < RECORD_HEADER_SIZE) {
        return NULL;
    }
    uint64_t size = cie.size + fde.size + LENGTH_SIZE;
    uint8_t *bytes = pages_allocate(size, 1);
    if (!bytes) {
        dump_note_no_memory(dump);
        return NULL;
    }
    memcpy(mempcpy(bytes, cie.bytes, cie.size), fde.bytes, fde.size);
    distance = decode_u32(machine, &(uint32_t){(uint32_t)cie.size + LENGTH_SIZE});
    memcpy(bytes + cie.size + LENGTH_SIZE, &distance, sizeof distance);
    return dump_dwarf_open_eh_frame(dump, file, bytes,
                                    (struct heap_range){{address - cie.size}, size});
}

static void load_table(const struct dump *dump, const struct elf_file *file, uint64_t key,
                       struct frame_table *table) {
    if (key == WHOLE_EH_FRAME || key == WHOLE_DEBUG_FRAME) {
        table->reader = dump_dwarf_open(
            dump, file, key == WHOLE_EH_FRAME ? SECTIONS_EH_FRAME : SECTIONS_DEBUG_FRAME);
    } else {
        table->reader = open_entry(dump, file, key);
    }
    if (!table->reader) {
        return;
    }
    dwarf_set_frame_rule_table_size(table->reader->debug, COLUMN_LIMIT);
    dwarf_set_frame_cfa_value(table->reader->debug, DW_FRAME_CFA_COL3);
    if (!DWARF_CALL(table->reader,
                    (key == WHOLE_DEBUG_FRAME ? dwarf_get_fde_list : dwarf_get_fde_list_eh),
                    table->reader->debug, &table->cies, &table->cie_count, &table->fdes,
                    &table->fde_count)) {
        table->fdes = NULL;
    }
}

static struct frame_entry find_in(const struct dump *dump, struct module_dwarf *dwarf,
                                  const struct elf_file *file, uint64_t key, uint64_t linked) {
    bool is_new;
    struct frame_table *table =
        dump_dwarf_kept(dump, &dwarf->frame_tables, key, sizeof *table, &is_new);
    if (is_new) {
        load_table(dump, file, key, table);
    }
    Dwarf_Fde fde;
    Dwarf_Addr low;
    Dwarf_Addr high;
    bool is_found =
        table && table->fdes &&
        DWARF_CALL(table->reader, dwarf_get_fde_at_pc, table->fdes, linked, &fde, &low, &high);
    return is_found ? (struct frame_entry){table->reader, fde} : (struct frame_entry){0};
}

struct frame_entry dump_dwarf_frame_entry(const struct dump *dump, struct module *module,
                                          uint64_t linked) {
    struct module_dwarf *dwarf = dump_dwarf_state(dump, module);
    const struct elf_file *file = dump_module_file(dump, module);
    struct frame_entry entry = {0};
    if (dwarf && file) {
        entry = find_in(dump, dwarf, file, indexed_entry(&file->image, linked), linked);
    }
    if (dwarf && !entry.fde) {
        file = dump_module_debug_file(dump, module) ?: file;
        entry = find_in(dump, dwarf, file, WHOLE_DEBUG_FRAME, linked);
    }
    return entry;
}
