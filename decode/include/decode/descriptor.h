/*
 * How a libhrt heap describes itself in memory. A process has at most one descriptor, exported as
 * DECODE_DESCRIPTOR_SYMBOL and recognisable without symbols by its magic and its own address.
 * It, its tables and their strings all lie in written memory, so every kind of core holds them.
 *
 * Records are laid out alike on every machine, in the target's byte order. What changes while the
 * program runs is a decode_cell, which the runtime updates with one store. The rule throughout is
 * to fill in, then publish, so that the heap can be read after any instruction:
 *
 *  - A table's entry is complete before `count` covers it. A table that grows is copied, and its
 *    `address` changes before its `count` does.
 *  - `phase` leaves DECODE_PHASE_RUNNING before a collection changes anything, and returns to it
 *    after the last change. `epoch` counts the collections begun.
 *  - descriptor_spaces.h says where objects are, and descriptor_roots.h what holds them.
 *
 * A heap is quiescent when its phase is RUNNING and no mutator is in DECODE_MUTATOR_RUNNING. While
 * one is, it may hold references in registers, and an object that nothing refers to yet may have
 * fields that are not filled in. Reachable objects and roots are always sound.
 */
#ifndef DECODE_DESCRIPTOR_H
#define DECODE_DESCRIPTOR_H

#include <decode/descriptor_cell.h>
#include <decode/descriptor_roots.h>
#include <decode/descriptor_spaces.h>
#include <decode/descriptor_types.h>

#define DECODE_DESCRIPTOR_SYMBOL "hrt_descriptor"

/* Stored as a 64-bit number, last of all, and erased first at shutdown. */
#define DECODE_DESCRIPTOR_MAGIC UINT64_C(0x8968727468656170)

enum {
    DECODE_DESCRIPTOR_VERSION = 1
};

/* A snapshot has a note whose contents are the descriptor's address, as a 64-bit number. */
#define DECODE_NOTE_OWNER "HRT"
enum {
    DECODE_NOTE_DESCRIPTOR = 0x48525401
};

/*
 * Under the options `trap` and `trap_shutdown`, a thread queues this signal to itself, with one of
 * the values below, so that a tracer can look at the heap. An untraced process ignores it.
 */
#define DECODE_TRAP_SIGNAL SIGURG

enum decode_trap {
    DECODE_TRAP_BEFORE_COLLECTION = 0x68727401,
    DECODE_TRAP_AFTER_COLLECTION,
    DECODE_TRAP_SHUTDOWN,
};

/* Freed memory is filled with this byte under DECODE_OPTION_POISON. */
enum {
    DECODE_FREED_BYTE = 0xdc
};

enum decode_phase {
    DECODE_PHASE_RUNNING,
    DECODE_PHASE_MARKING,  /* objects may be forwarded; line marks are being rebuilt */
    DECODE_PHASE_SWEEPING, /* nothing live is forwarded; tables are being rebuilt */
};

enum decode_option {
    DECODE_OPTION_GENERATIONAL = 1 << 0, /* without it, no store is remembered */
    DECODE_OPTION_POISON = 1 << 1,
    DECODE_OPTION_SITES = 1 << 2,
    DECODE_OPTION_STRESS = 1 << 3,
};

/* Plain 64-bit numbers, which only a collection changes. */
struct decode_statistics {
    uint64_t minor_collections;
    uint64_t major_collections;
    uint64_t allocated_bytes; /* up to the last collection */
    uint64_t survivor_bytes;  /* of the objects whose start bit is set */
    uint64_t evacuated_bytes;
    uint64_t nursery_bytes; /* what may be allocated between two collections */
    uint64_t limit_bytes;   /* what the heap may occupy at present */
    uint64_t total_pause_ns;
    uint64_t longest_pause_ns;
};

struct decode_descriptor {
    uint64_t magic;
    uint64_t self; /* this structure's address */
    uint32_t version;
    uint32_t size; /* of this structure */
    uint8_t word_size;
    uint8_t big_endian;
    uint8_t codec; /* enum decode_codec */
    uint8_t padding;
    uint32_t options; /* enum decode_option */
    char runtime_version[16];

    decode_cell phase;
    decode_cell epoch;
    decode_cell mutators; /* the first struct decode_mutator, or 0 */
    struct decode_spaces spaces;

    struct decode_table schemes; /* struct decode_scheme; 0 is the plain pointer */
    struct decode_table types;   /* struct decode_type_record, by decode_tag_type; 0 is no type */
    struct decode_table roots;   /* struct decode_root */
    struct decode_table pins;    /* struct decode_pin */
    struct decode_table finalizers; /* struct decode_finalizer, whose objects are held weakly */
    struct decode_table finalizing; /* the same, due to run; these objects are roots */
    struct decode_table sites;      /* decode_cell: a return address; 0 is the unknown site */

    /* Not 0 if some stores were not remembered, so that the next collection must be a major one. */
    decode_cell remembered_incomplete;
    struct decode_statistics statistics;
};

static_assert(sizeof(struct decode_descriptor) == 376, "the layout is the same on every machine");

#endif
