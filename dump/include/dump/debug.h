/*
 * Names from DWARF, in the module itself or in a debug file found by build ID or debuglink. Only
 * the units that are asked about are read. What is returned lasts until dump_close.
 */
#ifndef DUMP_DEBUG_H
#define DUMP_DEBUG_H

#include <dump/dump.h>

struct dump_location {
    const char *function; /* from the symbol table if DWARF has none; NULL if unknown */
    const char *file;     /* with its directory; NULL if unknown */
    uint32_t line;        /* 0 if unknown */
};

/*
 * The source of the instruction at `address`: the innermost inlined function first, the function
 * that really has a frame last. Returns how many were written, 0 if nothing is known. With too
 * little `capacity` the outer ones are left out. For a return address, pass the address minus 1.
 */
size_t dump_locate(const struct dump *dump, heap_addr address, struct dump_location *locations,
                   size_t capacity);

/*
 * Names an address inside a C global, as in "server.queues[2].head", or "server+24" if only the
 * symbol is known. The name is cut to fit `size`. False if it lies in no known variable.
 */
bool dump_name_global(const struct dump *dump, heap_addr address, char *name, size_t size);

enum dump_member_kind {
    DUMP_MEMBER_POINTER, /* to data */
    DUMP_MEMBER_FUNCTION_POINTER,
    DUMP_MEMBER_INTEGER, /* also characters, booleans, enumerations and bit-fields */
    DUMP_MEMBER_FLOAT,
    DUMP_MEMBER_STRUCT,
    DUMP_MEMBER_UNION,
    DUMP_MEMBER_OTHER,
};

/* For an array, `size`, `kind` and `type_name` describe one element. */
struct dump_member {
    const char *name;
    const char *type_name;    /* the typedef, tag or base type as declared; "" if it has none */
    const char *pointee_name; /* the tag of the struct that a pointer leads to; otherwise "" */
    uint64_t offset;
    uint64_t size;
    uint64_t count; /* 1, or an array's elements in all dimensions: 0 if it is flexible */
    bool is_array;
    enum dump_member_kind kind;
};

struct dump_struct {
    uint64_t size;
    const struct dump_member *members; /* as declared; an anonymous struct's are listed in place */
    size_t member_count;
};

/*
 * The struct with this tag or typedef name ("struct " in front is allowed), in the executable or
 * in a library that carries its own DWARF. NULL if there is none.
 */
const struct dump_struct *dump_struct_find(const struct dump *dump, const char *name);

/* Several files may each have a struct of one name. This gives the first that `fits`. */
typedef bool dump_struct_test(const struct dump_struct *layout, const void *context);
const struct dump_struct *dump_struct_choose(const struct dump *dump, const char *name,
                                             dump_struct_test *fits, const void *context);

#endif
