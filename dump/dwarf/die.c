/* Debugging information entries, with absence and damage both read as "none". */
#include "reader.h"

struct die dump_die_at(struct dwarf_reader *reader, Dwarf_Off offset) {
    Dwarf_Die handle;
    bool exists = reader && offset != 0 &&
                  DWARF_CALL(reader, dwarf_offdie_b, reader->debug, offset, true, &handle);
    return (struct die){reader, exists ? handle : NULL};
}

struct die dump_die_child(struct die die) {
    Dwarf_Die child;
    return (struct die){die.reader, DIE_CALL(die, dwarf_child, &child) ? child : NULL};
}

void dump_die_advance(struct die *die) {
    struct dwarf_reader *reader = die->reader;
    AUTO_DIE previous = take_die(die);
    AUTO_DIE next = {reader, NULL};
    if (DWARF_CALL(reader, dwarf_siblingof_b, reader->debug, previous.handle, true, &next.handle) &&
        dump_die_offset(next) > dump_die_offset(previous)) {
        *die = take_die(&next);
    }
}

Dwarf_Off dump_die_offset(struct die die) {
    Dwarf_Off offset;
    return DIE_CALL(die, dwarf_dieoffset, &offset) ? offset : 0;
}

Dwarf_Half dump_die_tag(struct die die) {
    Dwarf_Half tag;
    return DIE_CALL(die, dwarf_tag, &tag) ? tag : 0;
}

bool dump_die_has(struct die die, Dwarf_Half name) {
    Dwarf_Bool has;
    return DIE_CALL(die, dwarf_hasattr, name, &has) && has;
}

Dwarf_Attribute dump_die_attribute(struct die die, Dwarf_Half name, Dwarf_Half *form) {
    AUTO_ATTRIBUTE attribute = NULL;
    if (DIE_CALL(die, dwarf_attr, name, &attribute) &&
        DWARF_CALL(die.reader, dwarf_whatform, attribute, form)) {
        return TAKE(attribute);
    }
    *form = 0;
    return NULL;
}

bool dump_die_number(struct die die, Dwarf_Half name, uint64_t *value) {
    Dwarf_Half form;
    AUTO_ATTRIBUTE attribute = dump_die_attribute(die, name, &form);
    Dwarf_Signed as_signed;
    Dwarf_Unsigned as_unsigned;
    if (form == DW_FORM_implicit_const || form == DW_FORM_sdata) {
        if (DWARF_CALL(die.reader, dwarf_formsdata, attribute, &as_signed)) {
            *value = (uint64_t)as_signed;
            return true;
        }
    } else if (attribute && DWARF_CALL(die.reader, dwarf_formudata, attribute, &as_unsigned)) {
        *value = as_unsigned;
        return true;
    }
    return false;
}

static Dwarf_Off offset_in(struct die die, Dwarf_Attribute attribute) {
    Dwarf_Off offset;
    bool is_read = attribute && DWARF_CALL(die.reader, dwarf_global_formref, attribute, &offset);
    return is_read ? offset : 0;
}

Dwarf_Off dump_die_section_offset(struct die die, Dwarf_Half name) {
    Dwarf_Half form;
    AUTO_ATTRIBUTE attribute = dump_die_attribute(die, name, &form);
    return offset_in(die, attribute);
}

static const char *shared_string(struct dwarf_reader *supplement, Dwarf_Off offset) {
    struct dump_span rest =
        dump_slice(dump_dwarf_section(supplement, ".debug_str"), offset, UINT64_MAX);
    return rest.size > 0 && memchr(rest.bytes, '\0', rest.size) ? (const char *)rest.bytes : NULL;
}

const char *dump_die_text(struct die die, Dwarf_Half name) {
    Dwarf_Half form;
    AUTO_ATTRIBUTE attribute = dump_die_attribute(die, name, &form);
    if (form == DW_FORM_GNU_strp_alt || form == DW_FORM_strp_sup) {
        return shared_string(die.reader->supplement, offset_in(die, attribute));
    }
    char *text;
    return attribute && DWARF_CALL(die.reader, dwarf_formstring, attribute, &text) ? text : NULL;
}

static struct die follow(struct die die, Dwarf_Half name) {
    Dwarf_Half form;
    AUTO_ATTRIBUTE attribute = dump_die_attribute(die, name, &form);
    bool is_shared =
        form == DW_FORM_GNU_ref_alt || form == DW_FORM_ref_sup4 || form == DW_FORM_ref_sup8;
    return dump_die_at(is_shared ? die.reader->supplement : die.reader, offset_in(die, attribute));
}

/* Of the DIEs that `die` completes, the one that has the attribute. */
static struct die holder_of(struct die die, Dwarf_Half name) {
    struct die holder = {0};
    for (int depth = 0; die.handle && depth < DWARF_DEPTH_LIMIT; depth++) {
        bool is_instance = dump_die_has(die, DW_AT_abstract_origin);
        struct die next = follow(die, is_instance ? DW_AT_abstract_origin : DW_AT_specification);
        cleanup_die(&holder);
        holder = next;
        if (dump_die_has(holder, name)) {
            break;
        }
        die = holder;
    }
    return holder;
}

const char *dump_die_name(struct die die) {
    const char *name = dump_die_text(die, DW_AT_name);
    if (name) {
        return name;
    }
    AUTO_DIE holder = holder_of(die, DW_AT_name);
    return dump_die_text(holder, DW_AT_name);
}

struct die dump_die_type(struct die die) {
    if (dump_die_has(die, DW_AT_type)) {
        return follow(die, DW_AT_type);
    }
    AUTO_DIE holder = holder_of(die, DW_AT_type);
    return follow(holder, DW_AT_type);
}

struct range_sink {
    struct die die;
    die_range_list *ranges;
};

static void add_range(const struct range_sink *sink, uint64_t start, uint64_t end) {
    struct die_range range = {{{start}, end - start}, dump_die_offset(sink->die)};
    /* The linker leaves functions that it discarded at address 0. */
    if (start != 0 && start < end && !vector_push(sink->ranges, range)) {
        dump_note_no_memory(sink->die.reader->dump);
    }
}

static void add_dwarf4_ranges(const struct range_sink *sink, Dwarf_Off offset, uint64_t base) {
    Dwarf_Debug debug = sink->die.reader->debug;
    Dwarf_Ranges *entries;
    Dwarf_Signed count;
    Dwarf_Off real_offset;
    Dwarf_Unsigned size;
    if (!DWARF_CALL(sink->die.reader, dwarf_get_ranges_b, debug, offset, sink->die.handle,
                    &real_offset, &entries, &count, &size)) {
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
                              Dwarf_Half form, Dwarf_Unsigned value, uint64_t base) {
    Dwarf_Rnglists_Head head;
    Dwarf_Unsigned count;
    Dwarf_Unsigned set_offset;
    if (!DWARF_CALL(sink->die.reader, dwarf_rnglists_get_rle_head, attribute, form, value, &head,
                    &count, &set_offset)) {
        return;
    }
    for (Dwarf_Unsigned i = 0; i < count; i++) {
        unsigned size;
        unsigned kind;
        Dwarf_Unsigned raw[2];
        Dwarf_Unsigned resolved[2];
        Dwarf_Bool is_unresolved;
        if (!DWARF_CALL(sink->die.reader, dwarf_get_rnglists_entry_fields_a, head, i, &size, &kind,
                        &raw[0], &raw[1], &is_unresolved, &resolved[0], &resolved[1])) {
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

void dump_die_ranges(struct die die, uint64_t base, die_range_list *ranges) {
    struct range_sink sink = {die, ranges};
    Dwarf_Addr low;
    Dwarf_Addr high;
    Dwarf_Half form;
    enum Dwarf_Form_Class class;
    if (DIE_CALL(die, dwarf_lowpc, &low) && DIE_CALL(die, dwarf_highpc_b, &high, &form, &class)) {
        add_range(&sink, low, class == DW_FORM_CLASS_CONSTANT ? low + high : high);
        return;
    }
    AUTO_ATTRIBUTE attribute = dump_die_attribute(die, DW_AT_ranges, &form);
    Dwarf_Half version;
    Dwarf_Half offset_size;
    Dwarf_Unsigned value;
    if (!attribute || dwarf_get_version_of_die(die.handle, &version, &offset_size) != DW_DLV_OK) {
        return;
    }
    bool is_read = form == DW_FORM_rnglistx
                       ? DWARF_CALL(die.reader, dwarf_formudata, attribute, &value)
                       : DWARF_CALL(die.reader, dwarf_global_formref, attribute, &value);
    if (is_read && version >= 5) {
        add_dwarf5_ranges(&sink, attribute, form, value, base);
    } else if (is_read) {
        add_dwarf4_ranges(&sink, value, base);
    }
}
