/*
 * One address space, from a core file or a process. Nothing here knows about heaps.
 *
 * Pointers that these functions return belong to the dump and last until dump_close.
 * dump_span and dump_read may be called from several threads at once; nothing else may.
 */
#ifndef DUMP_DUMP_H
#define DUMP_DUMP_H

#include <decode/address.h>
#include <decode/error.h>
#include <decode/word.h>

#include <stddef.h>
#include <sys/types.h>

struct dump;

struct dump_options {
    const char *executable; /* used in place of the one that the dump names; a wrong one fails */
    const char *sysroot;    /* tried before / when looking for files */
    /* Called now and then while a file is unpacked; false cancels the opening. May be NULL. */
    bool (*progress)(void *context, const char *activity, uint64_t done, uint64_t total);
    void *progress_context;
};

enum dump_kind {
    DUMP_CORE,
    DUMP_PROCESS,
    DUMP_SELF,
};

struct dump_info {
    enum dump_kind kind;
    struct decode_machine machine;
    uint16_t elf_machine; /* EM_X86_64 and so on */
    pid_t pid;
    const char *command;            /* "" if unknown */
    const char *executable;         /* the file in use, or NULL */
    const char *executable_problem; /* if there is none: the build ID, paths tried, flag to pass */
    int signal;                     /* that ended the program, or 0 */
    int signal_code;                /* its si_code */
    bool has_fault_address;
    heap_addr fault_address;
    uint64_t truncated_bytes; /* promised by the headers and absent from the file */
    uint64_t pause_nanoseconds;
};

struct dump_segment {
    struct heap_range range;
    bool writable;
    bool executable;
    const char *path; /* of the mapped file, or NULL */
};

struct dump_span {
    const uint8_t *bytes;
    uint64_t size;
};

/* Each returns NULL on failure. */
struct dump *dump_open_file(const char *path, const struct dump_options *options,
                            struct heap_error *error);
/* `bytes` is a core file's contents, borrowed until dump_close. */
struct dump *dump_open_buffer(const void *bytes, size_t size, const struct dump_options *options,
                              struct heap_error *error);
/* Does not stop the process. Until dump_freeze there are no spans, only dump_read and symbols. */
struct dump *dump_open_process(pid_t pid, const struct dump_options *options,
                               struct heap_error *error);
/* Spans are this process's own memory, which must hold still while it is read. */
struct dump *dump_open_self(struct heap_error *error);

/* Accepts NULL. */
void dump_close(struct dump *dump);

/* Asked while every thread is stopped. It may use dump_read, symbols and threads. */
typedef bool dump_settled_test(struct dump *dump, void *context);

/*
 * Stops a process, copies its memory and lets it go. While `is_settled` says no, the process runs
 * on briefly and is stopped again; after a bounded number of tries it is copied as it is. A dump
 * that already holds still is left alone.
 */
bool dump_freeze(struct dump *dump, dump_settled_test *is_settled, void *context,
                 struct heap_error *error);

/*
 * Writes a frozen process as a core file of mode 0600, but never over a file that the process has
 * mapped. A failure leaves no file.
 */
bool dump_save(struct dump *dump, const char *path, struct heap_error *error);

const struct dump_info *dump_info(const struct dump *dump);

/* The target's mappings by address, saved or not. */
const struct dump_segment *dump_segments(const struct dump *dump, size_t *count);

/* NULL if nothing is mapped there. */
const struct dump_segment *dump_segment_at(const struct dump *dump, heap_addr address);

/*
 * The saved bytes from `address` on, as far as they lie together in our memory. Memory that was
 * not saved has size 0. Neighbouring mappings may be separate spans.
 */
struct dump_span dump_span(const struct dump *dump, heap_addr address);

/* Copies, across spans if need be. False if any byte is missing. */
bool dump_read(const struct dump *dump, heap_addr address, void *out, size_t size);
bool dump_read_word(const struct dump *dump, heap_addr address, uint64_t *word);

/* Copies a C string, cut to fit `size`. False if it is missing. */
bool dump_read_string(const struct dump *dump, heap_addr address, char *out, size_t size);

/* The contents of the first note with this owner and type; size 0 if there is none. */
struct dump_span dump_note(const struct dump *dump, const char *owner, uint32_t type);

/*
 * Symbols and DWARF are loaded on demand, so a look-up can find nothing for want of memory. This
 * says whether any has; ask before trusting that something is absent.
 */
bool dump_ran_out_of_memory(const struct dump *dump);

#endif
