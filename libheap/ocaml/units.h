/* Compilation units, and the frame tables that describe their stacks. */
#ifndef OCAML_UNITS_H
#define OCAML_UNITS_H

#include "runtime.h"

/* Adds the units of one executable or plugin, from its symbols. */
void ocaml_find_units(struct ocaml_runtime *runtime, const struct dump_module *module);

/* One of a unit's own symbols, such as "entry"; or with NULL, that of its block. */
bool ocaml_unit_symbol(const struct ocaml_runtime *runtime, const struct ocaml_unit *unit,
                       const char *part, struct dump_symbol *out);

/* Each gives NULL if there is none. */
struct ocaml_unit *ocaml_unit_with_code(const struct ocaml_runtime *runtime, heap_addr address);
const struct ocaml_unit *ocaml_unit_named(const struct ocaml_runtime *runtime, const char *stem);

/* Whether `address` lies in a library whose file is gone. It may be a plugin, under any name. */
bool ocaml_may_be_in_lost_unit(const struct ocaml_runtime *runtime, heap_addr address);

/* A call from OCaml code at which the collector may run. */
struct ocaml_descriptor {
    heap_addr return_address;
    bool returns_to_c;
    uint64_t frame_bytes;
    size_t live_count;
    const uint8_t *live; /* 16 bits each: an offset in the frame or, if odd, a register */
    bool allocates;
    size_t record_count; /* one for a call; for an allocation, one a block, and the last first */
    heap_addr records;
};

/* 0 if the compiler left that one out. */
heap_addr ocaml_debug_record(const struct ocaml_runtime *runtime,
                             const struct ocaml_descriptor *descriptor, size_t index);

bool ocaml_find_descriptor(struct ocaml_runtime *runtime, heap_addr return_address,
                           struct ocaml_descriptor *out);

/* The first whose return address lies above `code`, in the same unit. */
bool ocaml_next_descriptor(struct ocaml_runtime *runtime, heap_addr code,
                           struct ocaml_descriptor *out);

struct ocaml_location {
    char function[HEAP_NAME_SIZE]; /* "Server.handle.(fun)" */
    char file[HEAP_NAME_SIZE];
    uint32_t line;
};

/* Decodes a debug record. For inlined code, it gives the function that the code now lies in. */
bool ocaml_read_location(const struct ocaml_runtime *runtime, heap_addr record,
                         struct ocaml_location *out);

#endif
