/* Debugging information entries, with absence and damage both read as "none". */
#include "reader.h"

Dwarf_Die dump_die_at(const struct dwarf_reader *reader, Dwarf_Off offset) {
    Dwarf_Die die;
    return dwarf_offdie_b(reader->debug, offset, true, &die, NULL) == DW_DLV_OK ? die : NULL;
}

Dwarf_Die dump_die_child(Dwarf_Die die) {
    Dwarf_Die child;
    return die && dwarf_child(die, &child, NULL) == DW_DLV_OK ? child : NULL;
}

void dump_die_advance(const struct dwarf_reader *reader, Dwarf_Die *die) {
    AUTO_DIE previous = TAKE(*die);
    AUTO_DIE next = NULL;
    if (dwarf_siblingof_b(reader->debug, previous, true, &next, NULL) == DW_DLV_OK &&
        dump_die_offset(next) > dump_die_offset(previous)) {
        *die = TAKE(next);
    }
}

Dwarf_Off dump_die_offset(Dwarf_Die die) {
    Dwarf_Off offset;
    return die && dwarf_dieoffset(die, &offset, NULL) == DW_DLV_OK ? offset : 0;
}

Dwarf_Half dump_die_tag(Dwarf_Die die) {
    Dwarf_Half tag;
    return die && dwarf_tag(die, &tag, NULL) == DW_DLV_OK ? tag : 0;
}

Dwarf_Attribute dump_die_attribute(Dwarf_Die die, Dwarf_Half name) {
    Dwarf_Attribute attribute;
    return die && dwarf_attr(die, name, &attribute, NULL) == DW_DLV_OK ? attribute : NULL;
}

bool dump_die_has(Dwarf_Die die, Dwarf_Half name) {
    Dwarf_Bool has;
    return die && dwarf_hasattr(die, name, &has, NULL) == DW_DLV_OK && has;
}

static Dwarf_Half form_of(Dwarf_Attribute attribute) {
    Dwarf_Half form;
    return attribute && dwarf_whatform(attribute, &form, NULL) == DW_DLV_OK ? form : 0;
}

bool dump_die_number(Dwarf_Die die, Dwarf_Half name, uint64_t *value) {
    AUTO_ATTRIBUTE attribute = dump_die_attribute(die, name);
    Dwarf_Half form = form_of(attribute);
    Dwarf_Signed as_signed;
    Dwarf_Unsigned as_unsigned;
    if (form == DW_FORM_implicit_const || form == DW_FORM_sdata) {
        if (dwarf_formsdata(attribute, &as_signed, NULL) == DW_DLV_OK) {
            *value = (uint64_t)as_signed;
            return true;
        }
    } else if (form != 0 && dwarf_formudata(attribute, &as_unsigned, NULL) == DW_DLV_OK) {
        *value = as_unsigned;
        return true;
    }
    return false;
}

Dwarf_Off dump_die_section_offset(Dwarf_Die die, Dwarf_Half name) {
    AUTO_ATTRIBUTE attribute = dump_die_attribute(die, name);
    Dwarf_Off offset;
    return attribute && dwarf_global_formref(attribute, &offset, NULL) == DW_DLV_OK ? offset : 0;
}

static Dwarf_Die follow(const struct dwarf_reader *reader, Dwarf_Die die, Dwarf_Half name) {
    AUTO_ATTRIBUTE attribute = dump_die_attribute(die, name);
    Dwarf_Half form = form_of(attribute);
    bool is_in_another_file =
        form == DW_FORM_GNU_ref_alt || form == DW_FORM_ref_sup4 || form == DW_FORM_ref_sup8;
    Dwarf_Off offset;
    if (form == 0 || is_in_another_file ||
        dwarf_global_formref(attribute, &offset, NULL) != DW_DLV_OK) {
        return NULL;
    }
    return dump_die_at(reader, offset);
}

/* Of the DIEs that `die` completes, the one that has the attribute. */
static Dwarf_Die holder_of(const struct dwarf_reader *reader, Dwarf_Die die, Dwarf_Half name) {
    Dwarf_Die holder = NULL;
    for (int depth = 0; die && depth < DWARF_DEPTH_LIMIT; depth++) {
        Dwarf_Die next =
            follow(reader, die, DW_AT_abstract_origin) ?: follow(reader, die, DW_AT_specification);
        cleanup_die(&holder);
        holder = next;
        if (dump_die_has(holder, name)) {
            break;
        }
        die = holder;
    }
    return holder;
}

static const char *own_name(Dwarf_Die die) {
    static const char placeholder[] = "<DW_FORM_"; /* libdwarf's, for a name in another file */
    char *name;
    bool is_named = die && dwarf_diename(die, &name, NULL) == DW_DLV_OK &&
                    strncmp(name, placeholder, strlen(placeholder)) != 0;
    return is_named ? name : NULL;
}

const char *dump_die_name(const struct dwarf_reader *reader, Dwarf_Die die) {
    const char *name = own_name(die);
    AUTO_DIE holder = name ? NULL : holder_of(reader, die, DW_AT_name);
    return name ?: own_name(holder);
}

Dwarf_Die dump_die_type(const struct dwarf_reader *reader, Dwarf_Die die) {
    if (dump_die_has(die, DW_AT_type)) {
        return follow(reader, die, DW_AT_type);
    }
    AUTO_DIE holder = holder_of(reader, die, DW_AT_type);
    return follow(reader, holder, DW_AT_type);
}

struct range_sink {
    const struct dwarf_reader *reader;
    Dwarf_Die die;
    die_range_list *ranges;
};

static void add_range(const struct range_sink *sink, uint64_t start, uint64_t end) {
    struct die_range range = {{{start}, end - start}, dump_die_offset(sink->die)};
    /* The linker leaves functions that it discarded at address 0. */
    if (start != 0 && start < end && !vector_push(sink->ranges, range)) {
        dump_note_no_memory(sink->reader->dump);
    }
}

static void add_dwarf4_ranges(const struct range_sink *sink, Dwarf_Off offset, uint64_t base) {
    Dwarf_Debug debug = sink->reader->debug;
    Dwarf_Ranges *entries;
    Dwarf_Signed count;
    Dwarf_Off real_offset;
    Dwarf_Unsigned size;
    if (dwarf_get_ranges_b(debug, offset, sink->die, &real_offset, &entries, &count, &size, NULL) !=
        DW_DLV_OK) {
        return;
    }
    for (Dwarf_Signed i = 0; i < count; i++) {
        if (entries[i].dwr_type == DW_RANGES_ADDRESS_SELECTION) {
            base = entries[i].dwr_addr2;
        } else if (entries[i].dwr_type == DW_RANGES_ENTRY) {
            add_range(sink, base + entries[i].dwr_addr1, base + entries[i].dwr_addr2);
        }
    }
    dwarf_dealloc_ranges(debug, entries, count);
}

/* libdwarf's versions differ on an offset pair's base, so that is applied here. */
static void add_dwarf5_ranges(const struct range_sink *sink, Dwarf_Attribute attribute,
                              Dwarf_Unsigned value, uint64_t base) {
    Dwarf_Rnglists_Head head;
    Dwarf_Unsigned count;
    Dwarf_Unsigned set_offset;
    if (dwarf_rnglists_get_rle_head(attribute, form_of(attribute), value, &head, &count,
                                    &set_offset, NULL) != DW_DLV_OK) {
        return;
    }
    for (Dwarf_Unsigned i = 0; i < count; i++) {
        unsigned size;
        unsigned kind;
        Dwarf_Unsigned raw[2];
        Dwarf_Unsigned resolved[2];
        Dwarf_Bool is_unresolved;
        if (dwarf_get_rnglists_entry_fields_a(head, i, &size, &kind, &raw[0], &raw[1],
                                              &is_unresolved, &resolved[0], &resolved[1],
                                              NULL) != DW_DLV_OK) {
            break;
        }
        if (kind == DW_RLE_offset_pair) {
            add_range(sink, base + raw[0], base + raw[1]);
        } else if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx) {
            base = resolved[0];
        } else if (kind != DW_RLE_end_of_list && !is_unresolved) {
            add_range(sink, resolved[0], resolved[1]);
        }
    }
    dwarf_dealloc_rnglists_head(head);
}

void dump_die_ranges(const struct dwarf_reader *reader, Dwarf_Die die, uint64_t base,
                     die_range_list *ranges) {
    struct range_sink sink = {reader, die, ranges};
    Dwarf_Addr low;
    Dwarf_Addr high;
    Dwarf_Half form;
    enum Dwarf_Form_Class class;
    if (dwarf_lowpc(die, &low, NULL) == DW_DLV_OK &&
        dwarf_highpc_b(die, &high, &form, &class, NULL) == DW_DLV_OK) {
        add_range(&sink, low, class == DW_FORM_CLASS_CONSTANT ? low + high : high);
        return;
    }
    AUTO_ATTRIBUTE attribute = dump_die_attribute(die, DW_AT_ranges);
    Dwarf_Half version;
    Dwarf_Half offset_size;
    Dwarf_Unsigned value;
    if (!attribute || dwarf_get_version_of_die(die, &version, &offset_size) != DW_DLV_OK) {
        return;
    }
    int result = form_of(attribute) == DW_FORM_rnglistx
                     ? dwarf_formudata(attribute, &value, NULL)
                     : dwarf_global_formref(attribute, &value, NULL);
    if (result == DW_DLV_OK && version >= 5) {
        add_dwarf5_ranges(&sink, attribute, value, base);
    } else if (result == DW_DLV_OK) {
        add_dwarf4_ranges(&sink, value, base);
    }
}
