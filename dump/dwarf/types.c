/* C types: a struct's members, and the member that an address in a global falls in. */
#include "reader.h"

#include <support/text.h>

#include <inttypes.h>

enum {
    DIMENSION_LIMIT = 8,
    MEMBER_LIMIT = 1 << 16,
};

/* A type with its typedefs, qualifiers and array dimensions peeled off. */
struct shape {
    struct die element;
    const char *name;
    uint64_t element_size;
    uint64_t dimensions[DIMENSION_LIMIT]; /* outermost first; 0 if unknown */
    size_t rank;
};

static void cleanup_shape(struct shape *shape) {
    cleanup_die(&shape->element);
}
#define AUTO_SHAPE CLEANUP(cleanup_shape) struct shape

static void add_dimensions(struct die array, struct shape *shape) {
    FOR_EACH_CHILD (child, array) {
        uint64_t count = 0;
        if (dump_die_number(child, DW_AT_upper_bound, &count)) {
            count++;
        }
        dump_die_number(child, DW_AT_count, &count);
        if (shape->rank < DIMENSION_LIMIT) {
            shape->dimensions[shape->rank++] = count;
        }
    }
}

/* Of the type of a variable, member or typedef. */
static struct shape shape_of(struct die typed) {
    struct shape shape = {.element = dump_die_type(typed)};
    for (int depth = 0; depth < DWARF_DEPTH_LIMIT; depth++) {
        Dwarf_Half tag = dump_die_tag(shape.element);
        shape.name = shape.name ?: dump_die_name(shape.element);
        if (tag == DW_TAG_array_type) {
            add_dimensions(shape.element, &shape);
            shape.name = NULL;
        } else if (tag != DW_TAG_typedef && tag != DW_TAG_const_type &&
                   tag != DW_TAG_volatile_type && tag != DW_TAG_restrict_type &&
                   tag != DW_TAG_atomic_type) {
            break;
        }
        AUTO_DIE outer = shape.element;
        shape.element = dump_die_type(outer);
    }
    /* clang states no size for a pointer. */
    if (!dump_die_number(shape.element, DW_AT_byte_size, &shape.element_size)) {
        shape.element_size = typed.reader ? typed.reader->dump->info.machine.word_size : 0;
    }
    return shape;
}

/* The elements in the dimensions from `first` inwards. */
static uint64_t element_count(const struct shape *shape, size_t first) {
    uint64_t count = 1;
    for (size_t i = first; i < shape->rank; i++) {
        count *= shape->dimensions[i];
    }
    return count;
}

static enum dump_member_kind kind_of(struct die type) {
    uint64_t encoding = 0;
    switch (dump_die_tag(type)) {
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type: {
        AUTO_SHAPE target = shape_of(type);
        bool is_code = dump_die_tag(target.element) == DW_TAG_subroutine_type;
        return is_code ? DUMP_MEMBER_FUNCTION_POINTER : DUMP_MEMBER_POINTER;
    }
    case DW_TAG_base_type:
        dump_die_number(type, DW_AT_encoding, &encoding);
        return encoding == DW_ATE_float || encoding == DW_ATE_complex_float ? DUMP_MEMBER_FLOAT
                                                                            : DUMP_MEMBER_INTEGER;
    case DW_TAG_enumeration_type:
        return DUMP_MEMBER_INTEGER;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
        return DUMP_MEMBER_STRUCT;
    case DW_TAG_union_type:
        return DUMP_MEMBER_UNION;
    default:
        return DUMP_MEMBER_OTHER;
    }
}

static const char *pointee_name(struct die type) {
    if (kind_of(type) != DUMP_MEMBER_POINTER) {
        return NULL;
    }
    AUTO_SHAPE target = shape_of(type);
    if (kind_of(target.element) != DUMP_MEMBER_STRUCT) {
        return NULL;
    }
    return dump_die_name(target.element) ?: target.name;
}

/* C++ lists static members too, as declarations. */
static bool is_data_member(struct die die) {
    Dwarf_Half tag = dump_die_tag(die);
    return (tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
           !dump_die_has(die, DW_AT_declaration);
}

/* A bit-field counts as the whole integer that holds it. */
static uint64_t offset_of(struct die member, const struct shape *shape) {
    uint64_t offset = 0;
    if (dump_die_number(member, DW_AT_data_bit_offset, &offset) && shape->element_size > 0) {
        return offset / 8 / shape->element_size * shape->element_size;
    }
    dump_die_number(member, DW_AT_data_member_location, &offset);
    return offset;
}

typedef VECTOR(struct dump_member) member_list;

static bool list_members(struct die type, uint64_t base, int depth, member_list *members) {
    FOR_EACH_CHILD (child, type) {
        if (!is_data_member(child) || members->count == MEMBER_LIMIT) {
            continue;
        }
        AUTO_SHAPE shape = shape_of(child);
        struct dump_member member = {
            .name = dump_die_name(child) ?: "",
            .type_name = shape.name ?: "",
            .pointee_name = pointee_name(shape.element) ?: "",
            .offset = base + offset_of(child, &shape),
            .size = shape.element_size,
            .count = element_count(&shape, 0),
            .is_array = shape.rank > 0,
            .kind = kind_of(shape.element),
        };
        bool is_in_place = member.name[0] == '\0' && member.kind == DUMP_MEMBER_STRUCT &&
                           depth < DWARF_DEPTH_LIMIT;
        if (is_in_place ? !list_members(shape.element, member.offset, depth + 1, members)
                        : !vector_push(members, member)) {
            return false;
        }
    }
    return true;
}

struct described_struct {
    struct dump_struct public;
    struct dump_member members[];
};

static const struct dump_struct *describe_struct(struct module_dwarf *dwarf, struct die type) {
    bool is_shared = type.reader != dwarf->reader;
    uint64_t *kept = map_insert(&dwarf->structs, 2 * dump_die_offset(type) + is_shared);
    if (kept && *kept) {
        return (const struct dump_struct *)(uintptr_t)*kept;
    }
    AUTO_FREE member_list members = {0};
    struct described_struct *described = NULL;
    if (kept && list_members(type, 0, 0, &members)) {
        described = calloc(1, sizeof *described + members.count * sizeof *members.items);
    }
    if (!described) {
        dump_note_no_memory(dwarf->reader->dump);
        return NULL;
    }
    for (size_t i = 0; i < members.count; i++) {
        described->members[i] = members.items[i];
    }
    described->public.members = described->members;
    described->public.member_count = members.count;
    dump_die_number(type, DW_AT_byte_size, &described->public.size);
    *kept = (uintptr_t)described;
    return &described->public;
}

struct chooser {
    dump_struct_test *fits;
    const void *context;
};

static const struct dump_struct *choose(struct module_dwarf *dwarf, struct type_query query,
                                        struct chooser chooser);

static const struct dump_struct *try_definition(struct module_dwarf *dwarf, struct die type,
                                                struct chooser chooser) {
    const struct dump_struct *layout = describe_struct(dwarf, type);
    return layout && (!chooser.fits || chooser.fits(layout, chooser.context)) ? layout : NULL;
}

/* The unit with the typedef may have seen only a declaration. `*tag` is the last such one. */
static const struct dump_struct *try_typedef(struct module_dwarf *dwarf, struct die alias,
                                             struct type_query *tag, struct chooser chooser) {
    AUTO_SHAPE shape = shape_of(alias);
    if (shape.rank > 0 || kind_of(shape.element) != DUMP_MEMBER_STRUCT) {
        return NULL;
    }
    if (dump_die_has(shape.element, DW_AT_byte_size)) {
        return try_definition(dwarf, shape.element, chooser);
    }
    const char *name = dump_die_name(shape.element);
    if (!name || strcmp(name, tag->name) == 0) {
        return NULL;
    }
    tag->name = name;
    return choose(dwarf, *tag, chooser);
}

static const struct dump_struct *choose(struct module_dwarf *dwarf, struct type_query query,
                                        struct chooser chooser) {
    struct type_query tag = {query.name, .is_in_function = query.is_in_function};
    const struct dump_struct *chosen = NULL;
    AUTO_DIE type = {0};
    while (!chosen) {
        AUTO_DIE previous = type;
        type = dump_dwarf_named_type(dwarf, query, previous);
        if (!type.handle) {
            break;
        }
        chosen = query.is_typedef ? try_typedef(dwarf, type, &tag, chooser)
                                  : try_definition(dwarf, type, chooser);
    }
    return chosen;
}

static const struct dump_struct *choose_in(const struct dump *dump, struct module *module,
                                           const char *name, struct chooser chooser) {
    const struct type_query queries[] = {
        {.name = name},
        {name, .is_typedef = true},
        {name, .is_in_function = true},
        {name, .is_typedef = true, .is_in_function = true},
    };
    struct module_dwarf *dwarf = dump_dwarf_of(dump, module);
    const struct dump_struct *chosen = NULL;
    for (size_t i = 0; dwarf && !chosen && i < COUNT_OF(queries); i++) {
        chosen = choose(dwarf, queries[i], chooser);
        if (!chosen && dwarf->supplement) {
            chosen = choose(dwarf->supplement, queries[i], chooser);
        }
    }
    return chosen;
}

const struct dump_struct *dump_struct_choose(const struct dump *dump, const char *name,
                                             dump_struct_test *fits, const void *context) {
    if (text_starts_with(name, "struct ")) {
        name += strlen("struct ");
    }
    struct chooser chooser = {fits, context};
    const struct dump_struct *found =
        choose_in(dump, dump_module_of(dump, dump_main_module(dump)), name, chooser);
    for (size_t i = 0; !found && i < dump->modules.count; i++) {
        struct module *module = &dump->modules.items[i];
        const struct elf_file *file = dump_module_file(dump, module);
        if (!module->public.is_executable && file && dump_elf_has_dwarf(file)) {
            found = choose_in(dump, module, name, chooser);
        }
    }
    return found;
}

const struct dump_struct *dump_struct_find(const struct dump *dump, const char *name) {
    return dump_struct_choose(dump, name, NULL, NULL);
}

/* The first member of `type` that holds `*offset`, which becomes relative to it. */
static struct die member_at(struct die type, uint64_t *offset) {
    FOR_EACH_CHILD (child, type) {
        if (!is_data_member(child)) {
            continue;
        }
        AUTO_SHAPE shape = shape_of(child);
        uint64_t start = offset_of(child, &shape);
        if (*offset - start < element_count(&shape, 0) * shape.element_size) {
            *offset -= start;
            return take_die(&child);
        }
    }
    return (struct die){0};
}

/* Appends subscripts and members, and returns the bytes that they do not account for. */
static uint64_t append_path(struct die typed, uint64_t offset, int depth, char *name, size_t size) {
    AUTO_SHAPE shape = shape_of(typed);
    for (size_t i = 0; i < shape.rank; i++) {
        uint64_t stride = element_count(&shape, i + 1) * shape.element_size;
        if (stride == 0) {
            return offset;
        }
        text_append_within(name, size, "[%" PRIu64 "]", offset / stride);
        offset %= stride;
    }
    AUTO_DIE member =
        depth < DWARF_DEPTH_LIMIT ? member_at(shape.element, &offset) : (struct die){0};
    if (!member.handle) {
        return offset;
    }
    const char *member_name = dump_die_name(member);
    if (member_name) {
        text_append_within(name, size, ".%s", member_name);
    }
    return append_path(member, offset, depth + 1, name, size);
}

bool dump_name_global(const struct dump *dump, heap_addr address, char *name, size_t size) {
    struct dump_symbol symbol;
    if (size == 0 || !dump_symbol_at(dump, address, &symbol) ||
        symbol.kind == DUMP_SYMBOL_FUNCTION || symbol.size == 0) {
        return false;
    }
    uint64_t offset = address.raw - symbol.address.raw;
    struct module_dwarf *dwarf = dump_dwarf_of(dump, dump_module_of(dump, symbol.module));
    /* Compilers put a dot in the symbol of a function's static variable. */
    AUTO_DIE variable = dwarf ? dump_dwarf_variable(dwarf, symbol.address.raw - symbol.module->bias,
                                                    strchr(symbol.name, '.') != NULL)
                              : (struct die){0};
    name[0] = '\0';
    if (variable.handle) {
        text_append_within(name, size, "%s", dump_die_name(variable) ?: symbol.name);
        offset = append_path(variable, offset, 0, name, size);
    } else {
        text_append_within(name, size, "%s", symbol.name);
    }
    if (offset != 0) {
        text_append_within(name, size, "+%" PRIu64, offset);
    }
    return true;
}
