/* The back end's picture of a native OCaml program on x86-64. Each part names who fills it in. */
#ifndef OCAML_RUNTIME_H
#define OCAML_RUNTIME_H

#include "layout.h"

#include "core/model.h"

#include <decode/ocaml.h>
#include <dump/threads.h>

enum {
    WORD = 8,
    OCAML_MAX_YOUNG_WORDS = 257, /* of one allocation in the minor heap, headers included */
    OCAML_SIZE_CLASSES = 32,
    OCAML_MAX_FLAWS = 16,
};

enum ocaml_space {
    OCAML_MAJOR,
    OCAML_MINOR,
    OCAML_STATIC,
    OCAML_SPACE_COUNT,
};

struct ocaml_call {
    heap_addr return_address;
    heap_addr descriptor;
};

/* A compilation unit, linked in or loaded by Dynlink. */
struct ocaml_unit {
    const char *symbol; /* "camlStdlib__List.data_begin" */
    size_t stem_length; /* of "camlStdlib__List" */
    struct heap_range code;
    struct heap_range data;
    heap_addr frame_table;
    const struct dump_module *module;
    heap_addr block;   /* the module's own */
    heap_addr globals; /* a null-terminated array of blocks whose fields are roots */

    /* On first use. */
    VECTOR(struct ocaml_call) calls; /* from the highest address down, as the compiler lists them */
    bool has_calls;
    bool has_global_names;
};

/* OCaml 4 has exactly one. */
struct ocaml_domain {
    heap_addr state;
    unsigned id;
    struct heap_range minor_heap;
    heap_addr young;    /* the lowest header in use */
    bool is_collecting; /* its minor heap */
    bool is_passing;    /* starting or ending, so its state may point to what has been freed */
    bool is_allocating; /* the lowest blocks may not be filled in yet */
    bool is_vacated;    /* it has reset `young`, but others still promote its blocks */

    /* Set if the domain's own record of its stack is stale, as it is while OCaml code runs. */
    const struct dump_thread *runner;
    struct dump_frame frame; /* the runner's innermost frame of OCaml code */
};

/* Something wrong with the runtime's own structures, or absent from the dump. */
struct ocaml_flaw {
    heap_addr address;
    const char *what; /* "a list of pools" */
    bool is_missing;
};

/* A value in a stack. */
struct ocaml_slot {
    heap_addr address;
    uint64_t value;
    heap_addr code; /* the frame's return address; 0 for an effect handler */
    bool is_conservative;
};

typedef VECTOR(struct ocaml_slot) ocaml_slots;
typedef VECTOR(heap_addr) ocaml_addresses;

struct ocaml_runtime {
    const struct dump *dump;
    bool out_of_memory; /* set by ocaml_push and ocaml_put, and checked when a stage ends */
    struct ocaml_flaw flaws[OCAML_MAX_FLAWS];
    size_t flaw_count;

    /* recognize.c */
    const struct dump_module *module; /* the one with the runtime's C code */
    unsigned series;
    char version[64];
    bool is_untested;
    bool has_threads;
    struct ocaml_layout layout;

    /* units.c, frames.c */
    VECTOR(struct ocaml_unit) units; /* by the address of their code */
    struct heap_range glue;          /* the assembly code between OCaml and C */
    bool has_frame_pointers;

    /* domains.c, stop.c */
    VECTOR(struct ocaml_domain) domains;
    struct heap_range young; /* spans every minor heap */
    bool is_collecting;
    bool is_compacting; /* so headers and references are half rewritten */
    bool is_mutating;
    const char *doubt;       /* why errors may be only work in progress, or NULL */
    ocaml_addresses in_hand; /* words in the registers and frames of running C code */

    /* The files behind spaces.h. */
    uint64_t garbage_color; /* of unswept blocks that the collector knows are dead */
    heap_addr garbage_from; /* below this address the color means nothing */
    uint8_t slot_words[OCAML_SIZE_CLASSES];
    bool has_lost_areas;
    struct map originals; /* of promoted blocks, by their copy, which may be unfinished */
    ocaml_addresses continuations;
    ocaml_addresses large_customs; /* custom blocks large enough to be Bigarrays */

    /* The files behind roots.h. */
    ocaml_slots suspended;    /* the stacks of continuations */
    struct map suspended_run; /* by continuation: its first slot << 32 | their number */
    struct map ephemerons;    /* a set */
    heap_addr no_value;       /* what an ephemeron's empty slots hold */

    /* The files behind names.h, on first use. */
    struct ocaml_names *names;
};

static inline struct ocaml_runtime *ocaml_of(const struct heap *heap) {
    return heap->state;
}

static inline bool ocaml_is_5(const struct ocaml_runtime *runtime) {
    return runtime->series >= OCAML_5_0;
}

static inline uint64_t ocaml_word(const uint8_t *bytes) {
    return decode_u64((struct decode_machine){.word_size = WORD}, bytes);
}

static inline int64_t ocaml_signed_32(const uint8_t *bytes) {
    return (int32_t)decode_u32((struct decode_machine){.word_size = WORD}, bytes);
}

#define ocaml_push(runtime, vector, ...)                                                           \
    ((void)(vector_push(vector, __VA_ARGS__) || ((runtime)->out_of_memory = true)))

void ocaml_put(struct ocaml_runtime *runtime, struct map *map, uint64_t key, uint64_t value);

/* Records that `what` is broken or was not saved at `address`. */
void ocaml_add_flaw(struct ocaml_runtime *runtime, heap_addr address, const char *what,
                    bool is_missing);

/* Whether the target had `address` mapped, and the dump leaves it out. */
bool ocaml_is_unsaved(const struct ocaml_runtime *runtime, heap_addr address);

/* Whether the target had anything at `address`, saved or not. */
bool ocaml_is_mapped(const struct ocaml_runtime *runtime, heap_addr address);

/* The usable size of an allocation as glibc's malloc recorded it, or 0 if that is absurd. */
uint64_t ocaml_malloc_size(const struct ocaml_runtime *runtime, heap_addr allocation);

/*
 * A word that the runtime relies on. If it cannot be read, that is recorded as a flaw in `what`
 * and the result is 0, which ends any list. Use dump_read_word for a mere guess.
 */
uint64_t ocaml_load(struct ocaml_runtime *runtime, heap_addr address, const char *what);

static inline heap_addr ocaml_follow(struct ocaml_runtime *runtime, heap_addr base, uint64_t offset,
                                     const char *what) {
    return heap_addr_of(ocaml_load(runtime, heap_addr_plus(base, offset), what));
}

static inline heap_addr ocaml_member_at(const struct ocaml_runtime *runtime, heap_addr base,
                                        enum ocaml_member member) {
    return heap_addr_plus(base, runtime->layout.at[member]);
}

static inline heap_addr ocaml_member(struct ocaml_runtime *runtime, heap_addr base,
                                     enum ocaml_member member, const char *what) {
    return ocaml_follow(runtime, base, runtime->layout.at[member], what);
}

/* Follows a linked list that may be damaged. Set `what`, and leave the rest zero. */
struct ocaml_walk {
    const char *what;
    heap_addr landmark;
    uint64_t steps;
};

/* False at the end of the list, or with a flaw once it has come round in a circle. */
bool ocaml_walk_visits(struct ocaml_runtime *runtime, struct ocaml_walk *walk, heap_addr node);

#endif
