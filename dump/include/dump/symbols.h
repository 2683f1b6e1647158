/*
 * The executable and libraries in a dump, and their symbols (.symtab, a debug file's, or .dynsym).
 * Files are opened and indexed on first use. What is returned lasts until dump_close.
 */
#ifndef DUMP_SYMBOLS_H
#define DUMP_SYMBOLS_H

#include <dump/dump.h>

struct dump_module {
    const char *path; /* as the target knew it */
    struct heap_range range;
    uint64_t bias;        /* a link-time address plus this is a target address */
    const char *build_id; /* in hexadecimal; "" if there is none */
    bool is_executable;
};

/* By address. */
size_t dump_module_count(const struct dump *dump);
const struct dump_module *dump_module(const struct dump *dump, size_t index);

/* Each gives NULL if there is none. */
const struct dump_module *dump_main_module(const struct dump *dump);
const struct dump_module *dump_module_at(const struct dump *dump, heap_addr address);

/* The most that can be had for a module; each level includes those before it. */
enum dump_names {
    DUMP_NAMES_NONE,     /* its file was not found */
    DUMP_NAMES_EXPORTED, /* stripped: .dynsym only */
    DUMP_NAMES_SYMBOLS,
    DUMP_NAMES_DWARF,
};

enum dump_names dump_module_names(const struct dump *dump, const struct dump_module *module);

enum dump_symbol_kind {
    DUMP_SYMBOL_FUNCTION,
    DUMP_SYMBOL_DATA,
    DUMP_SYMBOL_UNTYPED, /* a label in assembly */
    DUMP_SYMBOL_TLS,     /* its address is an offset: see dump_thread_local in threads.h */
};

struct dump_symbol {
    const char *name;
    heap_addr address;
    uint64_t size; /* 0 if unknown */
    enum dump_symbol_kind kind;
    bool is_global;
    const struct dump_module *module;
};

/* Tries the executable, then the libraries; within a module a global wins over a static. */
bool dump_symbol_find(const struct dump *dump, const char *name, struct dump_symbol *symbol);

/* The same in one module. A name that may well be absent is cheaper to seek this way. */
bool dump_symbol_find_in(const struct dump *dump, const struct dump_module *module,
                         const char *name, struct dump_symbol *symbol);

/*
 * The symbol that contains `address`. One of unknown size reaches to the next symbol or the end of
 * its section. Of several at one address, a sized one wins, then a typed one, then a global.
 */
bool dump_symbol_at(const struct dump *dump, heap_addr address, struct dump_symbol *symbol);

/* A module's defined symbols, in no particular order. `*cursor` starts at 0; false at the end. */
bool dump_symbol_next(const struct dump *dump, const struct dump_module *module, size_t *cursor,
                      struct dump_symbol *symbol);

#endif
