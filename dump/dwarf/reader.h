/* libdwarf, from 20210528 to 2.x, over files that libelf has mapped. */
#ifndef DUMP_DWARF_READER_H
#define DUMP_DWARF_READER_H

#include "elf/module.h"

#include <dump/debug.h>

#if __has_include(<libdwarf.h>)
#include <dwarf.h>
#include <libdwarf.h>
#else
#include <libdwarf/dwarf.h>
#include <libdwarf/libdwarf.h>
#endif

#ifndef DW_LIBDWARF_VERSION_MAJOR
#define dwarf_dealloc_fde_cie_list dwarf_fde_cie_list_dealloc
#define dwarf_dealloc_ranges dwarf_ranges_dealloc
#endif

/* Bounds every walk through DWARF, which may be damaged. */
enum {
    DWARF_DEPTH_LIMIT = 64
};

struct dwarf_reader {
    const struct dump *dump;
    Dwarf_Debug debug;
    struct dwarf_reader *supplement; /* of the file to which dwz moved what programs share */
};

/*
 * Whether a libdwarf function succeeds, given all but its last argument. A want of memory is noted.
 * That argument may be NULL by the manual, but libdwarf 20210528 then crashes on split DWARF.
 */
#define DWARF_CALL(reader, function, ...)                                                          \
    __extension__({                                                                                \
        Dwarf_Error failure = NULL;                                                                \
        int outcome = function(__VA_ARGS__, &failure);                                             \
        if (outcome == DW_DLV_ERROR) {                                                             \
            dump_dwarf_note_error(reader, failure);                                                \
        }                                                                                          \
        outcome == DW_DLV_OK;                                                                      \
    })

/* The link-time addresses of a unit or a function. */
struct die_range {
    struct heap_range range;
    Dwarf_Off die;
};
typedef VECTOR(struct die_range) die_range_list;

struct dwarf_unit {
    Dwarf_Off die;
    Dwarf_Off end;
    Dwarf_Off strings;   /* its table in .debug_str_offsets, or 0 */
    Dwarf_Off addresses; /* its table in .debug_addr, or 0 */
};

/* Variables and types, gathered a unit at a time until the one that is sought turns up. */
struct name_index {
    struct map units;     /* the DIE offsets of those that have been gathered */
    struct map variables; /* link-time address to DIE offset */
    struct map types;     /* hash of the name to the offset of the first such DIE */
    struct map namesakes; /* a type's DIE offset to that of another with its name */
    struct map exhausted; /* the keys that no further unit has */
    bool has_main_unit;
    size_t first_pending; /* the units before it have all been gathered */
    size_t patterns_sought;
};

/* Every part is filled in on first use. */
struct module_dwarf {
    const struct module *module;
    bool sought_reader;
    struct dwarf_reader *reader;
    struct module_dwarf *supplement; /* the same for the reader's, with no module; or NULL */
    bool has_listed_units;
    VECTOR(struct dwarf_unit) listed_units;

    bool has_aranges;
    bool has_all_unit_ranges;
    die_range_list unit_ranges;
    struct map units; /* DIE offset to struct unit_code */

    struct name_index file_scope;
    struct name_index function_scope;
    struct map structs; /* DIE offset to struct dump_struct, with its members */

    struct map frame_tables; /* to struct frame_table */
    struct map rules;        /* link-time address to struct frame_rules */
};

/* reader.c */

enum dwarf_sections {
    SECTIONS_INFO,
    SECTIONS_EH_FRAME,
    SECTIONS_DEBUG_FRAME,
};

/* NULL if `file` is, or has no such sections. */
struct dwarf_reader *dump_dwarf_open(const struct dump *dump, const struct elf_file *file,
                                     enum dwarf_sections sections);
/* The same for an .eh_frame made to lie at `place`. Takes over `bytes`, from pages_allocate. */
struct dwarf_reader *dump_dwarf_open_eh_frame(const struct dump *dump, const struct elf_file *file,
                                              void *bytes, struct heap_range place);
void dump_dwarf_close(struct dwarf_reader *reader);

/* libdwarf keeps `error`, which may be NULL, and frees it at the end. */
void dump_dwarf_note_error(const struct dwarf_reader *reader, Dwarf_Error error);

/* Uncompressed. Empty if there is no such section, or `reader` is NULL. */
struct dump_span dump_dwarf_section(struct dwarf_reader *reader, const char *name);

/* state.c */

/* NULL when out of memory. */
struct module_dwarf *dump_dwarf_state(const struct dump *dump, struct module *module);

/* The same with its reader open; NULL if the module has no DWARF. */
struct module_dwarf *dump_dwarf_of(const struct dump *dump, struct module *module);

/* The record under `key` in one of its maps, zeroed if it is new. NULL for key 0, or no memory. */
void *dump_dwarf_kept(const struct dump *dump, struct map *map, uint64_t key, size_t size,
                      bool *is_new);

/* Accepts NULL. */
void dump_dwarf_release(struct module_dwarf *dwarf);

/* Reads no further than need be. NULL past the last; the pointer lasts until the next call. */
const struct dwarf_unit *dump_dwarf_unit(struct module_dwarf *dwarf, size_t index);

/* frames.c */

void dump_frame_table_release(void *record);

struct frame_entry {
    const struct dwarf_reader *reader;
    Dwarf_Fde fde; /* NULL if there is none */
};

/* The entry of .eh_frame or .debug_frame that covers a link-time address. */
struct frame_entry dump_dwarf_frame_entry(const struct dump *dump, struct module *module,
                                          uint64_t linked);

/* locate.c */

/* The offset of the DIE of the unit whose code is at a link-time address, or 0. */
Dwarf_Off dump_dwarf_unit_containing(struct module_dwarf *dwarf, heap_addr address);

void dump_unit_code_release(void *record);

/* die.c. A DIE that is returned belongs to the caller. Each accepts and may return none. */

struct die {
    struct dwarf_reader *reader;
    Dwarf_Die handle; /* NULL for none */
};

static inline void cleanup_die(struct die *die) {
    if (die->handle) {
        dwarf_dealloc_die(die->handle);
    }
}
#define AUTO_DIE CLEANUP(cleanup_die) struct die

static inline struct die take_die(struct die *die) {
    return (struct die){die->reader, TAKE(die->handle)};
}

/* DWARF_CALL for a function whose first argument is a DIE. */
#define DIE_CALL(die, function, ...)                                                               \
    ((die).handle && DWARF_CALL((die).reader, function, (die).handle, __VA_ARGS__))

static inline void cleanup_attribute(Dwarf_Attribute *attribute) {
    if (*attribute) {
        dwarf_dealloc_attribute(*attribute);
    }
}
#define AUTO_ATTRIBUTE CLEANUP(cleanup_attribute) Dwarf_Attribute

#define FOR_EACH_CHILD(child, parent)                                                              \
    for (AUTO_DIE child = dump_die_child(parent); (child).handle; dump_die_advance(&(child)))

/* None if `reader` is NULL or `offset` is 0. */
struct die dump_die_at(struct dwarf_reader *reader, Dwarf_Off offset);
struct die dump_die_child(struct die die);
void dump_die_advance(struct die *die);
Dwarf_Off dump_die_offset(struct die die);
Dwarf_Half dump_die_tag(struct die die);
bool dump_die_has(struct die die, Dwarf_Half name);

/* NULL, with a form of 0, if there is none. */
Dwarf_Attribute dump_die_attribute(struct die die, Dwarf_Half name, Dwarf_Half *form);

/* Leaves `value` alone if there is no such constant. */
bool dump_die_number(struct die die, Dwarf_Half name, uint64_t *value);

/* An offset into another section, or 0. */
Dwarf_Off dump_die_section_offset(struct die die, Dwarf_Half name);

/* NULL if there is none. */
const char *dump_die_text(struct die die, Dwarf_Half name);

/* These two also look in the declaration or abstract instance that `die` completes. */
const char *dump_die_name(struct die die);
struct die dump_die_type(struct die die);

/* Appends the addresses of its code. `base` is the unit's DW_AT_low_pc. */
void dump_die_ranges(struct die die, uint64_t base, die_range_list *ranges);

/* names.c. Looking inside functions as well takes several times as long. */

struct die dump_dwarf_variable(struct module_dwarf *dwarf, uint64_t linked_address,
                               bool is_in_function);

struct type_query {
    const char *name;
    bool is_typedef; /* rather than the definition of a struct or union */
    bool is_in_function;
};

/* The first such type if `previous` is none, and otherwise the next. */
struct die dump_dwarf_named_type(struct module_dwarf *dwarf, struct type_query query,
                                 struct die previous);

/* sieve.c */

enum {
    SIEVE_PATTERN_LIMIT = 16
};

/* The bytes by which a unit can refer to a name or an address. */
struct sieve {
    struct dump_span info;
    struct dump_span tables; /* .debug_str_offsets or .debug_addr */
    struct decode_machine machine;
    const char *name; /* NULL for an address */
    uint8_t patterns[SIEVE_PATTERN_LIMIT][sizeof(uint32_t)];
    size_t count;
    bool passes_all;
};

struct sieve dump_sieve_for_name(struct dwarf_reader *reader, const char *name);
struct sieve dump_sieve_for_address(struct dwarf_reader *reader, uint64_t address);

/* False only if no DIE of the unit can have the name or address. */
bool dump_sieve_passes(const struct sieve *sieve, const struct dwarf_unit *unit);

/* expression.c */

uint64_t dump_take_leb128(struct elf_cursor *cursor, bool is_signed);

/* Evaluates an expression of call frame information. `initial` may be NULL. */
bool dump_evaluate(const struct dump *dump, struct dump_span code,
                   const struct dump_registers *registers, const uint64_t *initial,
                   uint64_t *result);

#endif
