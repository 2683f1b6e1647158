/* An executable or library in the target, and the files of this machine that describe it. */
#ifndef DUMP_ELF_MODULE_H
#define DUMP_ELF_MODULE_H

#include "file.h"
#include "internal.h"

/* What is known of a module's place before its file is found. */
enum module_anchor {
    ANCHOR_BIAS,
    ANCHOR_HEADER, /* its range starts with its ELF header, which was not saved */
    ANCHOR_ENTRY,  /* only the program's entry point */
};

struct module {
    struct heap_range range; /* first, for dump_search; the same as in `public` */
    struct dump_module public;
    enum module_anchor anchor;
    bool is_vdso;
    bool sought_file; /* atomic: dump_span may ask from any thread */
    bool sought_debug_file;
    struct elf_file *file;
    struct elf_file *debug_file;
    struct elf_file *supplement;
    struct symbol_table *symbols;
    struct module_dwarf *dwarf;
};

/* modules.c */

/* Lists the modules and finds the executable. Only a wrong `options->executable` is a failure. */
bool dump_modules_find(struct dump *dump, const struct dump_options *options,
                       struct heap_error *error);
void dump_modules_release(struct dump *dump);

struct module *dump_module_of(const struct dump *dump, const struct dump_module *module);
struct module *dump_module_containing(const struct dump *dump, heap_addr address);

/* Bytes of a module's file, for addresses that the program cannot have changed. */
struct dump_span dump_module_read_only_span(const struct dump *dump, heap_addr address);

/* identity.c */

/* Takes the bias, extent and build ID from the ELF header at `header`, if one was saved there. */
bool dump_module_read_header(const struct dump *dump, heap_addr header, struct module *module);

/* If `file` is the one that was loaded, the module takes it. Otherwise `error` says why not. */
bool dump_module_accept(const struct dump *dump, struct module *module, struct elf_file *file,
                        struct heap_error *error);

/* search.c */

/* Sets the dump's `executable` or `executable_problem`. `chosen` may be NULL. */
bool dump_find_executable(struct dump *dump, struct module *module, const char *chosen,
                          struct heap_error *error);

/* Each searches on first use, and gives NULL if there is none. */
const struct elf_file *dump_module_file(const struct dump *dump, struct module *module);
const struct elf_file *dump_module_debug_file(const struct dump *dump, struct module *module);

/* The file to which dwz moved part of the DWARF in `owner`, or NULL. Ask once. */
const struct elf_file *dump_module_supplement(const struct dump *dump, struct module *module,
                                              const struct elf_file *owner);

/* symbols.c */

void dump_symbols_release(struct symbol_table *table);

#endif
