/* What every source of a dump fills in, and the steps that they share. */
#ifndef DUMP_INTERNAL_H
#define DUMP_INTERNAL_H

#include "elf/format.h"

#include <dump/ranges.h>
#include <dump/threads.h>
#include <support/string_pool.h>
#include <support/vector.h>

#include <pthread.h>

/* The smallest page of any machine. */
enum {
    DUMP_PAGE = 4096
};

static inline uint64_t dump_min(uint64_t left, uint64_t right) {
    return left < right ? left : right;
}

static inline uint64_t dump_max(uint64_t left, uint64_t right) {
    return left > right ? left : right;
}

/* Saved target memory, and where it lies in ours. */
struct saved_range {
    struct heap_range range;
    const uint8_t *bytes;
};

struct file_mapping {
    struct heap_range range;
    uint64_t offset;
    const char *path;
};

/* What the kernel told the program about itself; 0 where it is unknown. */
struct auxiliary {
    heap_addr entry;
    heap_addr program_headers;
    heap_addr executable_name;
    heap_addr vdso;
};

/* The part of a dump that look-ups change. */
struct dump_cache {
    pthread_mutex_t lock; /* held while a module's file is being found */
    bool out_of_memory;
    struct string_pool strings;
};

struct dump {
    struct dump_info info;
    const char *sysroot;   /* or NULL */
    const char *directory; /* that holds the core file, or NULL */
    struct auxiliary auxiliary;
    VECTOR(struct dump_segment) segments;
    VECTOR(struct saved_range) saved;
    VECTOR(struct file_mapping) file_mappings;
    VECTOR(struct elf_note) notes;
    VECTOR(struct dump_thread) threads;
    VECTOR(struct module) modules;
    void *mapped_file;
    size_t mapped_size;
    void *expanded; /* a core's sparse segments, one after the other */
    size_t expanded_size;
    struct process *process; /* NULL for a core */
    struct dump_cache *cache;
};

/* dump.c */

struct dump *dump_create(enum dump_kind kind, const struct dump_options *options,
                         struct heap_error *error);

/* A copy that lasts until dump_close. Running out of memory gives NULL, and is noted. */
const char *dump_keep_string(const struct dump *dump, const char *text);

/* Notes that memory ran out, and returns false. */
static inline bool dump_note_no_memory(const struct dump *dump) {
    dump->cache->out_of_memory = true;
    return false;
}

void dump_read_auxiliary(struct dump *dump, struct dump_span vector);

/* Records si_code and si_addr, once the signal itself is known. */
void dump_set_signal_details(struct dump *dump, int code, uint64_t address);

/* memory.c */

/* Sorts them, cuts overlaps and joins those that lie together. */
void dump_order_saved_ranges(struct dump *dump);

/* As dump_span and dump_read, but never from a module's file. */
struct dump_span dump_saved_span(const struct dump *dump, heap_addr address);
bool dump_read_saved(const struct dump *dump, heap_addr address, void *out, size_t size);

/* threads.c */

/* Where the kernel's struct elf_prstatus keeps what we use. */
enum {
    PRSTATUS_SIGNAL_OFFSET = 12
};

static inline size_t prstatus_thread_offset(struct decode_machine machine) {
    return machine.word_size == 8 ? 32 : 24;
}

static inline size_t prstatus_registers_offset(struct decode_machine machine) {
    return machine.word_size == 8 ? 112 : 72;
}

/* `registers` is the kernel's general register set. False when out of memory. */
bool dump_add_thread(struct dump *dump, pid_t id, struct dump_span registers);

struct register_layout {
    const char *const *names;
    const uint8_t *slots;  /* by DWARF number, in the kernel's set; NULL if they are the same */
    uint32_t callee_saved; /* a bit for each DWARF number */
    uint16_t elf_machine;
    uint16_t red_zone;
    uint8_t word_size;
    uint8_t count; /* of general registers */
    uint8_t pc_slot;
    uint8_t thread_pointer_slot; /* 0 if it is not in the set */
    uint8_t stack_pointer;       /* this and the next are DWARF numbers */
    uint8_t return_column;
};

/* NULL for a machine that we do not know. */
const struct register_layout *dump_register_layout(const struct dump *dump);

#endif
