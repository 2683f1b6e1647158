/* Where the runtime's C structures keep what we read. */
#ifndef OCAML_LAYOUT_H
#define OCAML_LAYOUT_H

#include <dump/dump.h>

/* A version without its patch level: 4.14.2 is 414. */
enum {
    OCAML_4_11 = 411,
    OCAML_4_12 = 412,
    OCAML_4_13 = 413,
    OCAML_4_14 = 414,
    OCAML_5_0 = 500,
    OCAML_5_2 = 502,
    OCAML_5_3 = 503,
};

/* Each stands for a member's offset or, if it ends in SIZE, for the size of a structure. */
enum ocaml_member {
    STATE_YOUNG_POINTER,
    STATE_YOUNG_START,
    STATE_YOUNG_END,
    STATE_REGISTERS,
    STATE_LOCAL_ROOTS,
    STATE_REMEMBERED,
    STATE_LAST_EXCEPTION,
    STATE_STACK,
    THREAD_NEXT,
    THREAD_PREVIOUS,
    THREAD_STACK,
    THREAD_REGISTERS,
    THREAD_LOCAL_ROOTS,
    THREAD_LAST_EXCEPTION,
    TABLE_NEXT_FREE,

    /* OCaml 4 only. */
    STATE_COLLECTING,
    STATE_RETURN_ADDRESS,
    STATE_MINOR_COLLECTIONS,
    THREAD_RETURN_ADDRESS,
    CHUNK_HEAD_SIZE,
    CHUNK_BYTES,
    CHUNK_NEXT,

    /* OCaml 5 only. */
    STATE_C_STACK,
    STATE_EPHEMERONS,
    STATE_FINALISERS,
    STATE_HEAP,
    STATE_ID,
    STATE_DOMAIN_STORAGE,
    THREAD_C_STACK,
    THREAD_TABLE_SIZE,
    DOMAIN_SIZE,
    DOMAIN_STATE,
    HEAP_FIRST_POOLS,
    HEAP_SWEPT_LARGE,
    HEAP_UNSWEPT_LARGE,
    POOL_HEADER_SIZE,
    POOL_OWNER,
    POOL_CLASS,
    LARGE_HEADER_SIZE,
    LARGE_NEXT,
    STATISTICS_SIZE,
    FIBER_HANDLER,
    HANDLER_PARENT,
    FINALISERS_LAST,
    FINALISERS_PENDING,
    FINALISERS_NEXT,

    OCAML_MEMBER_COUNT,
};

struct ocaml_layout {
    uint32_t at[OCAML_MEMBER_COUNT];
};

/* False unless `series` is one of those that we test. */
bool ocaml_layout_built_in(unsigned series, struct ocaml_layout *layout);

/* Returns NULL, or the name of a structure that the DWARF lacks or that has changed too much. */
const char *ocaml_layout_from_dwarf(const struct dump *dump, unsigned series, bool has_threads,
                                    struct ocaml_layout *layout);

#endif
