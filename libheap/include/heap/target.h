/*
 * Opening a heap.
 *
 * A `struct heap` is a view that never changes, of a dump or of a copy taken from a process. Each
 * analysis runs when first needed and is kept. Use one heap from one thread at a time. Strings
 * that the library returns belong to the heap and last until heap_close; they may hold any bytes
 * that the target did, so escape them for display.
 */
#ifndef HEAP_TARGET_H
#define HEAP_TARGET_H

#include <decode/address.h>
#include <decode/api.h>
#include <decode/error.h>

#include <stddef.h>
#include <sys/types.h>

HEAP_API_BEGIN

struct heap;

/*
 * Called now and then during long work, on the thread that asked for it. `total` is 0 if unknown.
 * Returning false makes that call fail with HEAP_ERROR_CANCELLED; it can be made again later.
 * Once the heap is open, the callback may read its memory, objects, fields and roots, but must not
 * ask for an analysis that has yet to end.
 */
typedef bool heap_progress(void *context, const char *activity, uint64_t done, uint64_t total);

/* Any member may be zero, and NULL stands for all of them. */
struct heap_options {
    const char *executable; /* when it has moved; a wrong one is an error */
    const char *sysroot;    /* tried before / when looking for files */
    heap_progress *progress;
    void *progress_context;
};

enum heap_state {
    HEAP_QUIESCENT,  /* nothing was half done */
    HEAP_MUTATING,   /* the program was running, perhaps in the middle of an allocation */
    HEAP_COLLECTING, /* the collector was at work */
    HEAP_TORN,       /* parts are missing or contradict each other */
};

enum heap_source {
    HEAP_SOURCE_FILE,
    HEAP_SOURCE_PROCESS,
    HEAP_SOURCE_SELF,
};

struct heap_info {
    const char *runtime; /* "hrt" or "ocaml" */
    const char *version;
    enum heap_state state;
    const char *phase; /* the collector's, such as "idle" or "marking"; may be NULL */
    enum heap_source source;
    const char *command;
    const char *executable; /* NULL if it was not found */
    pid_t pid;
    int signal; /* that ended the program, or 0 */
    unsigned word_size;
    uint64_t collections;
    uint64_t pause_nanoseconds; /* for which a process was stopped */
    uint64_t truncated_bytes;   /* cut from the end of the file */
    uint64_t missing_bytes;     /* of the heap, and not in the dump */
    bool is_partial; /* objects or roots may be hidden, so what looks like garbage may be alive */
    const char *const *notes; /* sentences on what limits this view */
    size_t note_count;
};

/* Each returns NULL on failure. Close the result with heap_close. */
struct heap *heap_open_file(const char *path, const struct heap_options *options,
                            struct heap_error *error);
/* Stops the process just long enough to copy it, and never writes to it. */
struct heap *heap_open_process(pid_t pid, const struct heap_options *options,
                               struct heap_error *error);
/* The caller's own heap, read in place: it must hold still until heap_close. */
struct heap *heap_open_self(const struct heap_options *options, struct heap_error *error);

/* Accepts NULL. */
void heap_close(struct heap *heap);

/* Saves a process's heap as a core file of mode 0600. A failure leaves no file. */
bool heap_save(struct heap *heap, const char *path, struct heap_error *error);

struct heap_info heap_info(const struct heap *heap);
const char *heap_state_name(enum heap_state state);
void heap_set_progress(struct heap *heap, heap_progress *progress, void *context);

/* Copies the target's memory. False if any of it was not saved. */
bool heap_read(const struct heap *heap, heap_addr address, void *out, size_t size);
bool heap_read_word(const struct heap *heap, heap_addr address, uint64_t *word);

HEAP_API_END

#endif
