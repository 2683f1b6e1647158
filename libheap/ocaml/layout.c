#include "layout.h"

#include <dump/debug.h>
#include <support/cleanup.h>

#define STATE "caml_domain_state"
#define THREAD "caml_thread_struct"

struct source {
    enum ocaml_member member;
    uint32_t built_in; /* in 4.14 or 5.3 */
    const char *structure;
    const char *name; /* NULL for the structure's size */
};

static const struct source sources_4[] = {
    {STATE_YOUNG_POINTER, 8, STATE, "young_ptr"},
    {STATE_YOUNG_START, 48, STATE, "young_alloc_start"},
    {STATE_YOUNG_END, 56, STATE, "young_alloc_end"},
    {STATE_COLLECTING, 88, STATE, "in_minor_collection"},
    {STATE_REMEMBERED, 104, STATE, "ref_table"},
    {STATE_STACK, 208, STATE, "bottom_of_stack"},
    {STATE_RETURN_ADDRESS, 216, STATE, "last_return_address"},
    {STATE_REGISTERS, 224, STATE, "gc_regs"},
    {STATE_LAST_EXCEPTION, 256, STATE, "backtrace_last_exn"},
    {STATE_LOCAL_ROOTS, 288, STATE, "local_roots"},
    {STATE_MINOR_COLLECTIONS, 320, STATE, "stat_minor_collections"},
    {THREAD_NEXT, 8, THREAD, "next"},
    {THREAD_PREVIOUS, 16, THREAD, "prev"},
    {THREAD_STACK, 32, THREAD, "bottom_of_stack"},
    {THREAD_RETURN_ADDRESS, 40, THREAD, "last_retaddr"},
    {THREAD_REGISTERS, 48, THREAD, "gc_regs"},
    {THREAD_LOCAL_ROOTS, 64, THREAD, "local_roots"},
    {THREAD_LAST_EXCEPTION, 96, THREAD, "backtrace_last_exn"},
    {TABLE_NEXT_FREE, 24, "caml_ref_table", "ptr"},
    {CHUNK_HEAD_SIZE, 56, "heap_chunk_head", NULL},
    {CHUNK_BYTES, 16, "heap_chunk_head", "size"},
    {CHUNK_NEXT, 24, "heap_chunk_head", "next"},
};

static const struct source sources_5[] = {
    {STATE_YOUNG_POINTER, 8, STATE, "young_ptr"},
    {STATE_YOUNG_START, 16, STATE, "young_start"},
    {STATE_YOUNG_END, 24, STATE, "young_end"},
    {STATE_STACK, 40, STATE, "current_stack"},
    {STATE_C_STACK, 64, STATE, "c_stack"},
    {STATE_REGISTERS, 88, STATE, "gc_regs"},
    {STATE_REMEMBERED, 96, STATE, "minor_tables"},
    {STATE_LOCAL_ROOTS, 160, STATE, "local_roots"},
    {STATE_EPHEMERONS, 168, STATE, "ephe_info"},
    {STATE_FINALISERS, 176, STATE, "final_info"},
    {STATE_LAST_EXCEPTION, 208, STATE, "backtrace_last_exn"},
    {STATE_HEAP, 280, STATE, "shared_heap"},
    {STATE_ID, 288, STATE, "id"},
    {STATE_DOMAIN_STORAGE, 304, STATE, "dls_root"},
    {THREAD_NEXT, 8, THREAD, "next"},
    {THREAD_PREVIOUS, 16, THREAD, "prev"},
    {THREAD_STACK, 32, THREAD, "current_stack"},
    {THREAD_C_STACK, 40, THREAD, "c_stack"},
    {THREAD_LOCAL_ROOTS, 48, THREAD, "local_roots"},
    {THREAD_LAST_EXCEPTION, 72, THREAD, "backtrace_last_exn"},
    {THREAD_REGISTERS, 80, THREAD, "gc_regs"},
    {THREAD_TABLE_SIZE, 144, "caml_thread_table", NULL},
    {TABLE_NEXT_FREE, 24, "caml_ref_table", "ptr"},
    {DOMAIN_SIZE, 264, "dom_internal", NULL},
    {DOMAIN_STATE, 8, "dom_internal", "state"},
    {HEAP_FIRST_POOLS, 0, "caml_heap_state", "avail_pools"},
    {HEAP_SWEPT_LARGE, 1024, "caml_heap_state", "swept_large"},
    {HEAP_UNSWEPT_LARGE, 1032, "caml_heap_state", "unswept_large"},
    {POOL_HEADER_SIZE, 32, "pool", NULL},
    {POOL_OWNER, 16, "pool", "owner"},
    {POOL_CLASS, 24, "pool", "sz"},
    {LARGE_HEADER_SIZE, 16, "large_alloc", NULL},
    {LARGE_NEXT, 8, "large_alloc", "next"},
    {STATISTICS_SIZE, 64, "heap_stats", NULL},
    {FIBER_HANDLER, 16, "stack_info", "handler"},
    {HANDLER_PARENT, 24, "stack_handler", "parent"},
    {FINALISERS_LAST, 40, "caml_final_info", "last"},
    {FINALISERS_PENDING, 80, "caml_final_info", "todo_head"},
    {FINALISERS_NEXT, 104, "caml_final_info", "next"},
};

static const struct source *sources_of(unsigned series, size_t *count) {
    *count = series < OCAML_5_0 ? COUNT_OF(sources_4) : COUNT_OF(sources_5);
    return series < OCAML_5_0 ? sources_4 : sources_5;
}

bool ocaml_layout_built_in(unsigned series, struct ocaml_layout *layout) {
    if (series != OCAML_4_13 && series != OCAML_4_14 && series != OCAML_5_3) {
        return false;
    }
    size_t count;
    const struct source *sources = sources_of(series, &count);
    for (size_t i = 0; i < count; i++) {
        layout->at[sources[i].member] = sources[i].built_in;
    }
    if (series == OCAML_4_13) {
        layout->at[CHUNK_HEAD_SIZE] = 48;
    }
    return true;
}

static bool look_up(const struct dump *dump, const struct source *source, uint32_t *value) {
    const struct dump_struct *structure = dump_struct_find(dump, source->structure);
    if (!structure) {
        return false;
    }
    if (!source->name) {
        *value = (uint32_t)structure->size;
        return structure->size > 0 && structure->size % 8 == 0 && structure->size <= 4096;
    }
    for (size_t i = 0; i < structure->member_count; i++) {
        /* In OCaml 4 the members of the domain state may start with an underscore. */
        const char *name = structure->members[i].name;
        if (strcmp(name + (name[0] == '_'), source->name) == 0) {
            *value = (uint32_t)structure->members[i].offset;
            return true;
        }
    }
    return false;
}

const char *ocaml_layout_from_dwarf(const struct dump *dump, unsigned series, bool has_threads,
                                    struct ocaml_layout *layout) {
    static const char thread_prefix[] = "caml_thread_";
    size_t count;
    const struct source *sources = sources_of(series, &count);
    for (size_t i = 0; i < count; i++) {
        const struct source *source = &sources[i];
        bool is_needed =
            has_threads || strncmp(source->structure, thread_prefix, sizeof thread_prefix - 1) != 0;
        if (is_needed && !look_up(dump, source, &layout->at[source->member])) {
            return source->structure;
        }
    }
    return NULL;
}
